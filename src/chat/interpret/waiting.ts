import type { UserAccess } from '../../approval/context.ts';
import { responsibleFor } from '../../approval/requesters.ts';
import { votingGroups } from '../../approval/tally.ts';
import { offeredVerbs, voteRefusal } from '../../approval/votes.ts';
import { awaitsApproval, type Call, nameOf } from '../../session/calls.ts';
import type { Person } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import { readState, readThread, runningThreads, toThread } from '../../store/threads.ts';
import { argumentSummary } from '../cards/arguments.ts';
import { oneLine, plural } from '../cards/text.ts';
import type { ChatContext } from '../context.ts';
import type { Notice } from '../draw/card-writer.ts';

const MAX_LISTED = 20;
const VERBS = ['approve', 'approveBlind', 'giveReason', 'resend', 'glass'] as const;
const NOTES = {
  approve: '',
  approveBlind: 'whose preview failed',
  giveReason: 'waiting for your reason',
  resend: 'waiting for Try again',
  glass: 'where you can only break the glass',
};

type LookUp = (groups: string[]) => Promise<UserAccess>;
type Waiting = { what: string; note: string; until?: number };

/** The cards on this platform that hold up a call and that a person could act on now, each with a link to its thread. */
export async function waitingFor(chat: ChatContext, here: Session, by: Person) {
  const { adapter, database, directory } = chat;
  const lookUps = new Map<string, Promise<UserAccess>>();
  const lookUp: LookUp = (groups) => {
    const access =
      lookUps.get(`${groups}`) ?? directory.accessOf(by.id, here.thread, groups, { fresh: false, lenient: true });
    lookUps.set(`${groups}`, access);
    return access;
  };
  const items: NonNullable<Notice['items']> = [];
  let count = 0;
  for (const { id } of await runningThreads(database.db, adapter.platform)) {
    const row = await readThread(database.db, id);
    if (!row?.thread) continue;
    const { state } = await readState(database.db, row);
    for (const call of Object.values(state.calls)) {
      const waiting = (await asApproval(chat, id, state, call, lookUp)) ?? (await asStalled(state, call, lookUp));
      if (!waiting || ++count > MAX_LISTED) continue;
      const { channel } = toThread(row);
      items.push({
        text: [waiting.what, `asked by ${state.run?.requester.name}`, waiting.note].filter(Boolean).join(', '),
        until: waiting.until,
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

async function asApproval(
  { clock, secrets }: ChatContext,
  session: string,
  state: State,
  call: Call,
  lookUp: LookUp,
): Promise<Waiting | undefined> {
  if (!awaitsApproval(call)) return undefined;
  const { approval } = call;
  const { revision, hash, needs, expiresAt } = approval;
  const access = await lookUp(votingGroups(needs));
  const card = { session, subject: call.id, version: revision, tag: hash };
  const offered = offeredVerbs(state, approval);
  const verb = VERBS.find(
    (verb) => offered.includes(verb) && !voteRefusal(state, { ...card, verb }, access, needs, clock.now()),
  );
  if (!verb) return undefined;
  const { args = {}, where } =
    approval.kind === 'call' ? secrets.maskData({ args: approval.args, where: approval.where }) : {};
  const { title } = state.agents[call.agent]?.execution.recipe ?? {};
  const parts = [
    approval.kind === 'plan' ? `${plural(approval.plan.length, 'call')} of ${title}` : approval.tool,
    where && `(${oneLine(where, 60)})`,
    argumentSummary(args, needs),
  ];
  return { what: parts.filter(Boolean).join(' '), note: NOTES[verb], until: expiresAt };
}

/** Anyone in its thread could press its button, but it is listed only for those whom its card notifies. */
async function asStalled(state: State, call: Call, lookUp: LookUp): Promise<Waiting | undefined> {
  if (!call.stalled || state.run?.stoppedBy) return undefined;
  const { unattended, trigger } = state.run ?? {};
  const named = [...responsibleFor(state), ...(unattended && trigger?.owner ? [trigger.owner] : [])];
  const { person, groups } = await lookUp(unattended ? named : []);
  const isNamed = named.includes(person.id) || groups.length > 0;
  return isNamed ? { what: nameOf(call), note: NOTES.resend, until: call.stalled.expiresAt } : undefined;
}
