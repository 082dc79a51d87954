import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { sessionFolder } from '../../agent/tools/folder.ts';
import { assemble } from '../../app/assemble.ts';
import type { Input } from '../../chat/interpret/input.ts';
import { formatDuration } from '../../config/duration.ts';
import type { Config } from '../../config/load.ts';
import { prepareFolder, writeInside } from '../../extensions/index.ts';
import type { Event } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { enqueue } from '../../store/inbox.ts';
import { enrol, unseenTerminal, withOwnData } from '../rehearsal.ts';
import { answersTo, type Move, REQUESTER } from './answers.ts';
import type { Case } from './cases.ts';
import { scoreFiles } from './commands.ts';
import { scoreLog } from './score.ts';

const WHERE = { channel: 'local', thread: 'eval' };

/** One run of one case. It passed if it has no failures. */
export interface Trial {
  case: Case;
  events: Event[];
  failures: string[];
  /** What was asked that the case had no answer to. */
  notes: string[];
}

/** Runs a case in a data folder of its own, scores it, and removes the folder. */
export const runTrial = (config: Config, one: Case, interrupt: AbortSignal): Promise<Trial> =>
  withOwnData({ ...config, workspaces: one.workspace ? {} : config.workspaces }, (own) => play(own, one, interrupt));

async function play(config: Config, one: Case, interrupt: AbortSignal): Promise<Trial> {
  const events: Event[] = [];
  const notes: string[] = [];
  const over = new AbortController();
  const terminal = unseenTerminal(config);
  const thread = { platform: terminal.platform, ...WHERE, private: true };

  function onStored(event: Event, state: State) {
    events.push(event);
    if (event.type === 'run_ended') over.abort();
    const { moves, note } = answersTo(event, state, one);
    if (note) notes.push(note);
    for (const move of moves) press(move).catch((error) => app.log.error({ err: error }, 'could not store an answer'));
  }

  function press({ groups, target, ...move }: Move) {
    enrol(config, move.user, groups);
    const input: Input = { kind: 'press', ...move, where: WHERE, target: { ...target, session: '' } };
    return app.runtime.submit(thread, randomUUID(), input);
  }

  enrol(config, REQUESTER, one.requester_in);
  const app = await assemble(config, [terminal], { logLevel: 'error', onStored });
  try {
    // Stored with no wake, so that the session has its id, and so its folder, before the run starts.
    const request: Input = { kind: 'resolved', from: { id: REQUESTER, name: 'requester' }, recipe: one.recipe };
    const id = (await enqueue(app.database, thread, randomUUID(), request)) as string;
    const folder = await prepareFolder({ folder: sessionFolder(config, id), workspace: one.workspace }, config.env);
    for (const [path, text] of Object.entries(one.files)) await writeInside(folder, path, text);

    app.runtime.serve(terminal.platform);
    await firstAbort([over.signal, interrupt], one.timeout);
    const scope = { id, folder, channel: `${terminal.platform}:${WHERE.channel}`, private: true };
    const failures = over.signal.aborted
      ? [...(await scoreLog(events, one.expect)), ...(await scoreFiles(app, scope, one.expect.commands, interrupt))]
      : [`It did not end within ${formatDuration(one.timeout)}.`];
    return { case: one, ...app.secrets.maskData({ events, failures, notes }) };
  } finally {
    await app.close(0);
  }
}

/** Resolves when one of `signals` has aborted, or after `ms`. */
function firstAbort(signals: AbortSignal[], ms: number): Promise<void> {
  return pause(ms, undefined, { signal: AbortSignal.any(signals) }).catch(() => {});
}
