import { votingGroups } from '../../approval/tally.ts';
import { voteRefusal } from '../../approval/votes.ts';
import { awaitsApproval } from '../../session/calls.ts';
import type { Person } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import { readState, readThread, runningThreads, toThread } from '../../store/threads.ts';
import { argumentSummary } from '../cards/arguments.ts';
import { oneLine, plural } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';

const MAX_LISTED = 20;
const VERBS = ['approve', 'approveBlind', 'why', 'glass'] as const;
const NOTES = {
  approve: '',
  approveBlind: 'whose preview failed',
  why: 'waiting for your reason',
  glass: 'where you can only break the glass',
};

/** The approval cards on this platform that a person could act on now, each with a link to its thread. */
export async function waitingFor(
  { adapter, database: { db }, directory, clock, secrets }: ChatContext,
  here: Session,
  by: Person,
) {
  const lookUps = new Map<string, ReturnType<typeof directory.accessOf>>();
  const items: NonNullable<Notice['items']> = [];
  let count = 0;
  for (const { id } of await runningThreads(db, adapter.platform)) {
    const row = await readThread(db, id);
    if (!row?.thread) continue;
    const { state } = await readState(db, row);
    for (const { approval } of Object.values(state.calls).filter(awaitsApproval)) {
      const { call, revision, hash, needs, expiresAt } = approval;
      const groups = votingGroups(needs);
      if (!lookUps.has(`${groups}`))
        lookUps.set(`${groups}`, directory.accessOf(by.id, here.thread, groups, { fresh: false, forPress: true }));
      const access = await lookUps.get(`${groups}`);
      const card = { session: id, subject: call, version: revision, tag: hash };
      const verb = VERBS.find((verb) => access && !voteRefusal(state, { ...card, verb }, access, needs, clock.now()));
      if (!verb || ++count > MAX_LISTED) continue;
      const { args = {}, where } =
        approval.kind === 'call' ? secrets.maskData({ args: approval.args, where: approval.where }) : {};
      const { title } = state.agents[state.calls[call]?.agent ?? '']?.execution.recipe ?? {};
      const text = [
        [
          approval.kind === 'plan' ? `${plural(approval.plan.length, 'call')} of ${title}` : approval.tool,
          where && `(${oneLine(where, 60)})`,
          argumentSummary(args, needs),
        ]
          .filter(Boolean)
          .join(' '),
        `asked by ${state.run?.requester.name}`,
        NOTES[verb],
      ]
        .filter(Boolean)
        .join(', ');
      const { channel } = toThread(row);
      items.push({
        text,
        until: expiresAt,
        link: await adapter.permalink?.({ channel, thread: row.thread }).catch(() => undefined),
      });
    }
  }
  const [unknown] = (await Promise.all(lookUps.values())).flatMap((access) => access.unknown);
  const doubt = unknown ? `There may be more. ${unknown.message}\n` : '';
  if (count === 0)
    return {
      text: unknown ? `I found no approval that waits for you. ${unknown.message}` : 'No approval waits for you.',
    };
  return {
    title: `${plural(count, 'approval')} for you`,
    text: doubt + (count > MAX_LISTED ? `The first ${MAX_LISTED}:` : ''),
    items,
  };
}
