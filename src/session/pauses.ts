// What a run waits for when that is not a person: a time, its next poll or try, or a lock.

import type { Execution } from './agents.ts';
import { pausedSteps } from './execution.ts';
import { type State, waitingCards } from './state.ts';

const executionsOf = ({ run, agents }: State): Execution[] =>
  run ? Object.values(agents).map(({ execution }) => execution) : [];

export const pausedExecutions = (state: State): Execution[] =>
  executionsOf(state).filter((execution) => execution.queues?.length || pausedSteps(execution).length > 0);

export const isPaused = (state: State): boolean => pausedExecutions(state).length > 0;

/** Whether a message is answered beside the run, since that may not get to it for a long time. */
export const takesAsides = (state: State): boolean => waitingCards(state).length > 0 || isPaused(state);
