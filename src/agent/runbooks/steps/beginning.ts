import type { ResolvedRecipe, RunVariables } from '../../../recipes/index.ts';
import type { StepState } from '../../../session/agents.ts';
import type { Draft, StepAddress } from '../../../session/events.ts';
import type { State } from '../../../session/state.ts';
import type { MoveContext } from '../../context.ts';
import type { AgentAt } from '../scope.ts';

/** What the file for each kind of step is handed, when a step of that kind is about to begin. */
export interface Beginning {
  context: MoveContext;
  agent: AgentAt;
  /** The one that the step is written in. */
  recipe: ResolvedRecipe;
  /** Set where the step has been tried before, or is pausing. */
  begun?: StepState;
  /** Gives `use` the variables that the step's templates see. */
  render<T>(use: (variables: RunVariables) => T): Promise<T>;
  /** It goes in each of the step's events. */
  about: StepAddress & { agent: string; title?: string };
}

/** The events that begin the step, from the state in which they are appended. */
export type StepEvents = (state: State) => Draft[];
