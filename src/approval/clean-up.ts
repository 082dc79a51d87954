// Clean-up belongs to the run, and not to its requester: who is asked about it, and who may call it off.

import { platformOf } from '../config/ids.ts';
import type { Config } from '../config/load.ts';
import type { Verdict } from '../policy/decide.ts';
import type { Execution } from '../session/agents.ts';
import type { Call } from '../session/calls.ts';
import { cleanUpOf, hasCleanUp } from '../session/clean-up.ts';
import type { Standing, Trigger } from '../session/events.ts';
import { mainAgent } from '../session/state.ts';
import type { ApprovalContext, SessionView, UserAccess } from './context.ts';
import { groupsIn } from './context.ts';

/** How long a clean-up waits for people, or for a lock. */
export const CLEAN_UP_WAIT_MS = 3_600_000;

const approvingGroups = ({ approved }: Execution): string[] => [
  ...new Set(approved?.needs.flatMap(({ by = [] }) => by)),
];

/** Every group and id that can make someone answer for a run. */
export const answeringGroups = (
  { admins }: Pick<Config, 'admins'>,
  execution: Execution,
  trigger?: Trigger,
): string[] => [admins, approvingGroups(execution), execution.approvers ?? [], trigger?.owner ?? []].flat();

/**
 * Admins answer for a run, and so do those whose vote would have counted for its writes. Whoever asked for it does only
 * if it needed nobody else. `access` must say which of `answeringGroups` the person is in.
 */
export function answersFor(
  config: Pick<Config, 'admins'>,
  execution: Execution,
  trigger: Trigger | undefined,
  access: UserAccess,
): boolean {
  const { id } = access.person;
  const isIn = (groups: string[] = []) => groups.some((one) => access.groups.includes(one));
  if (!access.active) return false;
  // Whoever has the terminal has skein.yaml too.
  if (isIn(config.admins) || platformOf(id) === 'terminal') return true;
  const { needs = [], voters = [] } = execution.approved ?? {};
  // An approver who has since retried the run is still an approver.
  if (voters.includes(id) && id !== execution.started?.by.id && isIn(approvingGroups(execution))) return true;
  if ([...execution.requesters, ...(execution.informants ?? [])].some((one) => one.id === id))
    return (
      access.admitted &&
      (needs.some(({ by }) => by) || execution.requesters.some((one) => one.id === id)) &&
      needs.every(({ by, count, requester }) => !by || (requester && count === 1 && isIn(by)))
    );
  return isIn(answeringGroups(config, execution, trigger));
}

/** Whether a run names nobody who could answer for it. Anyone with access then does, or it could never be settled. */
export async function hasNobodyToAnswer(
  { config, directory }: ApprovalContext,
  { thread }: SessionView,
  execution: Execution,
  trigger: Trigger | undefined,
): Promise<boolean> {
  if (answeringGroups(config, execution, trigger).length > 0) return false;
  const people = await Promise.all(
    execution.requesters.map(({ id }) => directory.accessOf(id, thread, [], { fresh: true })),
  );
  return !people.some(({ active, admitted }) => active && admitted);
}

/** Who is asked in place of a requester who has left. Nothing while the requester is still there. */
export async function standIns(
  { config, directory }: ApprovalContext,
  { state, thread }: SessionView,
): Promise<string[] | undefined> {
  const { run } = state;
  if (!run || run.unattended) return undefined;
  const { active, admitted } = await directory.accessOf(run.requester.id, thread, [], { fresh: true });
  // Whoever has the clean-up tried again is there to answer, while its requester may be asleep.
  const presser = run.cleansUp && run.cleansUp.by.id !== run.requester.id ? [run.cleansUp.by.id] : [];
  if (active && admitted) return presser.length > 0 ? [run.requester.id, ...presser] : undefined;
  const groups = approvingGroups(mainAgent(state).execution);
  return [...(groups.length > 0 ? groups : config.admins), ...presser];
}

/** A clean-up's card does not wait for ever, and not for someone who has left. */
export async function forCleanUp(context: ApprovalContext, session: SessionView, verdict: Verdict): Promise<Verdict> {
  if (verdict.kind !== 'ask') return verdict;
  const others = verdict.needs.some(({ by }) => !by) ? await standIns(context, session) : undefined;
  if (others?.length === 0)
    return {
      kind: 'deny',
      why: 'confirmation',
      reason: 'It needs a word from its requester, who has left, and there is nobody else to ask.',
    };
  const needs = verdict.needs.map(({ by = others, expiresMs = CLEAN_UP_WAIT_MS, ...need }) => ({
    ...need,
    by,
    expiresMs: Math.min(expiresMs, CLEAN_UP_WAIT_MS),
  }));
  return { ...verdict, needs };
}

/** A requester's groups as they were at the run's first write. Only what was not noted then is looked up. */
export async function groupsAtFirstWrite(
  { standing }: Execution,
  user: string,
  groups: string[],
  lookUp: (groups: string[]) => Promise<string[]>,
): Promise<string[]> {
  const held = standing?.people[user];
  if (!held) return lookUp(groups);
  return [...held, ...(await lookUp(groups.filter((one) => !standing.asked.includes(one))))];
}

/** What to note with a write, where the run has clean-up and has not noted it for each of its requesters yet. */
export async function standingToNote(
  { config, directory }: ApprovalContext,
  { state, thread }: SessionView,
  call: Call,
): Promise<Standing | undefined> {
  const { execution } = mainAgent(state);
  const { standing, requesters } = execution;
  const own = state.agents[call.agent]?.execution ?? execution;
  const unnoted = requesters.filter(({ id }) => !standing?.people[id]);
  if (unnoted.length === 0 || ![execution, own].some(hasCleanUp) || cleanUpOf(state, call)) return undefined;
  const limits = [
    ...Object.values(config.extensions).map(({ access }) => access),
    ...Object.values(config.access.recipes),
  ];
  const named = [...config.rules.flatMap((rule) => rule.requesters ?? []), ...groupsIn(limits)];
  const asked = standing?.asked ?? [...new Set(named)];
  const people = { ...standing?.people };
  for (const { id } of unnoted) people[id] = await directory.groupsOf(id, thread, asked);
  return { asked, people };
}
