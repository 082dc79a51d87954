// What a caller is told of a run that has ended. Many clients show a model only this text, so it says everything in words.

import { excerpt } from '../agent/calls/results.ts';
import { learnSecrets } from '../agent/index.ts';
import { EXPIRED } from '../approval/expiry.ts';
import { forPeople } from '../chat/cards/text.ts';
import { yieldIfBusy } from '../common/event-loop.ts';
import type { Secrets } from '../config/secrets/index.ts';
import { hasUnknownWrite } from '../runtime/run-rows.ts';
import type { Execution } from '../session/agents.ts';
import { editedInput, isRunbook } from '../session/changes.ts';
import { type Args, type Ending, type EventOf, isSuccess, MAIN, type StoredResult } from '../session/events.ts';
import { resultOf as stepResult } from '../session/execution.ts';
import { fold } from '../session/fold.ts';
import { describeChanges, describeLeft } from '../session/report.ts';
import { mainAgent, newState, type State } from '../session/state.ts';
import { begunSteps, labelOf } from '../session/step-tree.ts';
import { getBlob } from '../store/blobs.ts';
import type { StoredRun } from '../store/runs.ts';
import { readEvents } from '../store/threads.ts';
import type { ApiContext } from './context.ts';

const MAX_TEXT_CHARS = 100_000;

const WORDS: Record<Ending, string> = {
  finished: 'It has finished.',
  passed: 'It has finished, and its checks passed.',
  check_failed: 'A check failed.',
  failed: 'It failed.',
  denied: 'It was denied. Do not try it another way.',
  stopped: 'It was stopped.',
};

const UNKNOWN_OUTCOME =
  'The outcome is unknown: a write was sent, and no result came. It may or may not have taken effect. Check before you try it again.';

/** Masked as it is for a model. A long one loses its middle. */
export const forCaller = async (secrets: Secrets, text: string): Promise<string> =>
  excerpt(await secrets.maskLong(text), MAX_TEXT_CHARS);

export async function resultOf(api: ApiContext, run: StoredRun): Promise<{ text: string; outputs?: Args }> {
  const { database, secrets } = api;
  const state = newState();
  const shown: string[] = [];
  const overruled: string[] = [];
  let end: EventOf<'run_ended'> | undefined;
  for (const event of run.run ? await readEvents(database.db, run.thread_id) : []) {
    await yieldIfBusy();
    fold(state, event);
    if (event.run !== run.run) continue;
    if (event.type === 'step_ended' && event.shown?.text.trim() && (event.agent ?? MAIN) === MAIN)
      shown.push(`${labelOf(mainAgent(state).execution, event)}: ${forPeople(event.shown.text)}`);
    if (event.type === 'call_finished') overruled.push(...overruledIn(state, event));
    if (event.type !== 'run_ended') continue;
    end = event;
    break;
  }
  if (!end) return { text: `It never began, and nothing was run. ${run.reason ?? ''}`.trim() };
  learnSecrets(secrets, state);

  const { execution } = mainAgent(state);
  const succeeded = isSuccess(end.otherwise ?? (end.ending as Ending));
  const [only] = run.tool && succeeded ? execution.steps : [];
  const parts = only
    ? [...editsIn(execution), await wholeText(api, run, stepResult(only))]
    : [
        ...endingOf(end, state),
        ...editsIn(execution),
        ...overruled,
        ...changesOf(execution, succeeded),
        ...shown,
        ...answerIn(state),
      ];
  const text = await forCaller(secrets, parts.filter(Boolean).join('\n'));
  const outputs = execution.outputs ?? mainAgent(state).output?.value;
  return { text: text || WORDS.finished, outputs: succeeded ? secrets.maskData(outputs as Args) : undefined };
}

function endingOf({ ending, otherwise, reason = '' }: EventOf<'run_ended'>, state: State): string[] {
  const own = otherwise ?? (ending as Ending);
  const isUnknown = state.lastRun && hasUnknownWrite(state, state.lastRun);
  const what = isUnknown
    ? UNKNOWN_OUTCOME
    : own === 'denied' && reason.endsWith(EXPIRED)
      ? 'It expired: nobody approved it in time.'
      : WORDS[own];
  return [
    ...(otherwise ? ['It needs attention: it has not cleaned up after itself, and people have been told.'] : []),
    `${what} ${forPeople(reason)}`.trim(),
  ];
}

const editsIn = (execution: Execution): string[] =>
  [...begunSteps(execution.steps)].flatMap(({ step, address }) => {
    const [input, editor] = [editedInput(step), step.call?.edits.at(-1)?.by.name ?? 'Someone'];
    return input ? `${editor} edited the arguments of ${labelOf(execution, address)} to ${input}` : [];
  });

/** A model goes on after an edit or a denial of its call, and its answer need not mention that. */
function overruledIn({ calls }: State, { call: id, tool, outcome, reason, text }: EventOf<'call_finished'>): string[] {
  const call = calls[id];
  if (call?.kind !== 'model') return [];
  if (outcome === 'denied') return [`A call of ${tool} was denied. ${forPeople(reason ?? text)}`];
  const edit = call.edits.at(-1);
  return edit ? [`${edit.by.name} edited the arguments of ${tool} to ${call.input}`] : [];
}

const changesOf = (execution: Execution, succeeded: boolean): string[] =>
  isRunbook(execution) ? [...describeChanges(execution, { succeeded }), ...describeLeft(execution)] : [];

function answerIn(state: State): string[] {
  const { history, modelTurns } = mainAgent(state);
  const last = history.at(-1);
  return modelTurns > 0 && last?.kind === 'reply'
    ? last.parts.flatMap((part) => (part.type === 'text' ? part.text : []))
    : [];
}

async function wholeText({ database }: ApiContext, run: StoredRun, { text, blob, data, dataBlob }: StoredResult) {
  const read = async (id: string) => (await getBlob(database.db, run.thread_id, id)).toString();
  const said = blob ? await read(blob) : text;
  if (said.trim()) return said;
  return dataBlob ? read(dataBlob) : data === undefined || data === null ? '' : JSON.stringify(data);
}
