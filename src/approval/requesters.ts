// Who counts as having asked for a call.

import type { Call } from '../session/calls.ts';
import { editsOf } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Person } from '../session/events.ts';
import { distinctPeople } from '../session/execution.ts';
import { mainAgent, type State } from '../session/state.ts';
import { allSteps, isPast } from '../session/step-tree.ts';
import type { ApprovalContext, SessionView } from './context.ts';

export interface Requesters {
  /** The one whose rights and accounts the run uses, and who approves where a rule names nobody. */
  current: string;
  /** That one, and everyone else who asked for the run, retried it or edited the call. */
  all: string[];
  /** Those, and whoever gave the run a value. None of them may approve under `requester: false`. */
  involved: string[];
}

export function requestersOf(state: State, call?: Call): Requesters {
  const current = state.run?.requester.id ?? '';
  const people = [...requestersAndEditors(state, call), ...earlierRequesters(state, call)];
  const all = [...new Set([current, ...people.map(({ id }) => id)])];
  const { informants = [] } = mainAgent(state).execution;
  return { current, all, involved: [...all, ...informants.map(({ id }) => id)] };
}

/** The requester or, with none, the trigger's `by`. */
export const responsibleFor = (state: State): string[] =>
  state.run?.unattended ? (mainAgent(state).execution.approvers ?? []) : [state.run?.requester.id ?? ''];

/** Oldest first. Whoever edited a subagent's task has had a hand in each of its calls. */
export const editorsOf = (state: State, call: Call): Person[] =>
  [...editsOf(state.calls[call.agent]), ...editsOf(call)].map(({ by }) => by);

export const requestersAndEditors = (state: State, call?: Call): Person[] =>
  distinctPeople([...mainAgent(state).execution.requesters, ...(call ? editorsOf(state, call) : [])]);

/** "Try again", after a recipe has failed, has the model make that recipe's calls. Who asked for those still did. */
function earlierRequesters({ failed }: State, call: Call | undefined): Person[] {
  if (call?.kind !== 'model') return [];
  const ownName = (tool: string) => tool.split('__').at(-1);
  return failed.flatMap(({ execution: { recipe, steps, requesters } }) => {
    const left = recipe?.steps.filter(
      ({ id }) => !steps.some((step) => step.id === id && isPast(step) && !step.undo && !step.block),
    );
    return allSteps({ steps: left ?? [] }).some(({ tool = '' }) => ownName(tool) === ownName(call.tool))
      ? requesters
      : [];
  });
}

/** Looks everyone behind a call up afresh, and says why it may no longer run for them. */
export async function requesterProblem(
  { directory }: ApprovalContext,
  { state, thread }: SessionView,
  call: Call,
): Promise<string | undefined> {
  // Clean-up belongs to the run, and goes on when those who asked for that have left.
  const people = cleanUpOf(state, call) ? editorsOf(state, call) : requestersAndEditors(state, call);
  const problems = await Promise.all(
    people.map(async ({ id, name }) => {
      const { active, admitted } = await directory.accessOf(id, thread, [], { fresh: true });
      if (!active) return `${name}, who asked for this, no longer has an active account.`;
      const lostAccess = !admitted && id === state.run?.requester.id;
      return lostAccess ? `${name}, who asked for this, no longer has access to Skein here.` : undefined;
    }),
  );
  return problems.find(Boolean);
}
