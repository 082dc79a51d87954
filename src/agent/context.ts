import type { Directory } from '../approval/context.ts';
import type { Clock } from '../common/clock.ts';
import type { Cipher } from '../config/cipher.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import type { Secrets } from '../config/secrets/index.ts';
import type { ExtensionManager, Tool, ToolTable } from '../extensions/index.ts';
import type { Models } from '../models/index.ts';
import type { ResolvedRecipe } from '../recipes/index.ts';
import { recipesWithin } from '../recipes/index.ts';
import type { Agent } from '../session/agents.ts';
import type { ToolCall } from '../session/calls.ts';
import type { Args, Person, Source } from '../session/events.ts';
import type { Session, Thread } from '../session/session.ts';
import type { State } from '../session/state.ts';
import type { Database } from '../store/database.ts';
import type { SecretSource } from './calls/secret-results.ts';
import type { AgentAt } from './runbooks/scope.ts';

export interface ScheduleRequest {
  action: 'list' | 'create' | 'pause' | 'unpause' | 'delete' | 'run_now' | 'take' | 'trial';
  job_id?: string;
  recipe?: string;
  parameters?: Record<string, unknown>;
  cron_expression?: string;
  timezone?: string;
}

/** `by` lends their rights. `requesters` are all who had a hand in the request. */
export interface Askers {
  by: Person;
  requesters: Person[];
  /** What their thread has read, which a schedule's values may carry on. */
  sources?: Source[];
  /** Being its owner is not enough. */
  adminsOnly?: boolean;
}

/** Returns what to tell the model. Throws an InputError when the request is wrong, or not this person's to make. */
export type ManageSchedules = (request: ScheduleRequest, asked: Askers, thread: Thread) => Promise<string>;

/** What every agent in the process shares. */
export interface Services {
  settings: ConfigHolder;
  clock: Clock;
  models: Models;
  extensions: ExtensionManager;
  secrets: Secrets;
  /** For secret values. */
  cipher: Cipher;
  log: Log;
  database: Database;
  manageSchedules: ManageSchedules;
  /** Bytes in the biggest file that can be posted to the thread. */
  uploadLimit(thread: Thread): number | undefined;
  directory: Directory;
}

/** What one move works with. `signal` aborts on Stop and on shutdown. */
export interface MoveContext extends Services {
  /** The settings as they were when the move began, so that it never mixes two versions. */
  config: Config;
  session: Session;
  signal: AbortSignal;
  /** A Stop, a denial or an edit has come in, and whether it counts is still being looked up. */
  hasUnreadVeto(): boolean;
  /** Aborts when Skein begins to shut down. A call that has not been sent by then is left to the next process. */
  draining: AbortSignal;
}

export const createMoveContext = (
  services: Services,
  session: Session,
  signal = new AbortController().signal,
  hasUnreadVeto = () => false,
  draining = signal,
): MoveContext => ({
  ...services,
  config: services.settings.current,
  session,
  signal,
  hasUnreadVeto,
  draining,
});

/** A call that the gate has let through. */
export interface PermittedCall {
  agent: Agent;
  call: ToolCall;
  table: ToolTable;
  tool: Tool;
  args: Args;
  /** The same with the values of its secrets, for the tool alone. */
  revealed: Args;
  /** Set where its result is a secret. */
  secret?: SecretSource;
  /** It counts as a call that only reads. */
  readOnly: boolean;
}

/** The log keeps the whole resolved recipe, under a type that names only what the fold needs. */
export const recipeOf = (agent: AgentAt | undefined): ResolvedRecipe | undefined =>
  agent?.called?.at(-1) ?? (agent?.recipe as ResolvedRecipe | undefined);

/** The recipe that an agent is running now, as opposed to one that its thread ran before. */
export const runningRecipe = ({ run }: State, { execution }: Agent): ResolvedRecipe | undefined =>
  run && (execution.recipe as ResolvedRecipe | undefined);

/** Makes sure that what this session's recipes take from the environment is masked. */
export function learnSecrets(secrets: Secrets, { agents, queue }: State): void {
  const recipes = [...Object.values(agents), ...queue.map(({ execution }) => execution)].map(({ recipe }) => recipe);
  for (const recipe of recipes as (ResolvedRecipe | undefined)[])
    for (const { extensions } of recipe ? [recipe, ...recipesWithin(recipe)] : []) secrets.learn(extensions);
}
