import type { Clock } from '../common/clock.ts';
import type { Config, ConfigHolder } from '../config/load.ts';
import type { Log } from '../config/log.ts';
import type { Secrets } from '../config/secrets.ts';
import type { ExtensionManager, Tool, ToolTable } from '../extensions/index.ts';
import type { Models } from '../models/index.ts';
import type { FrozenRecipe } from '../recipes/index.ts';
import { type Args, MAIN, type Person } from '../session/events.ts';
import type { Session, Thread } from '../session/session.ts';
import type { Agent, Call, State } from '../session/state.ts';
import type { Database } from '../store/database.ts';

export interface ScheduleRequest {
  action: 'list' | 'create' | 'pause' | 'unpause' | 'delete' | 'run_now';
  job_id?: string;
  recipe?: string;
  parameters?: Record<string, unknown>;
  cron_expression?: string;
  timezone?: string;
}

/** Returns what to tell the model. Throws an InputError when the request is wrong, or not this person's to make. */
export type ManageSchedules = (request: ScheduleRequest, by: Person, thread: Thread) => Promise<string>;

/** What every agent in the process shares. */
export interface Services {
  settings: ConfigHolder;
  clock: Clock;
  models: Models;
  extensions: ExtensionManager;
  secrets: Secrets;
  log: Log;
  database: Database;
  manageSchedules: ManageSchedules;
  /** Bytes in the biggest file that can be posted to the thread. */
  uploadLimit(thread: Thread): number | undefined;
  /** Those of `groups` that the user is in at this moment. Rejects when that cannot be known. */
  groupsOf(user: string, thread: Thread, groups: string[]): Promise<string[]>;
}

/** What one move works with. `signal` aborts on Stop and on shutdown. */
export interface Context extends Services {
  /** The settings as they were when the move began, so that it never mixes two versions. */
  config: Config;
  session: Session;
  signal: AbortSignal;
}

export const createContext = (
  services: Services,
  session: Session,
  signal = new AbortController().signal,
): Context => ({
  ...services,
  config: services.settings.current,
  session,
  signal,
});

/** A call that the gate has let through. */
export interface PermittedCall {
  agent: Agent;
  call: Call;
  table: ToolTable;
  tool: Tool;
  args: Args;
}

/** The log keeps the whole frozen recipe, under a type that names only what the fold needs. */
export const recipeOf = (agent: Agent | undefined): FrozenRecipe | undefined =>
  agent?.recipe as FrozenRecipe | undefined;

/** The recipe that an agent is running now, as opposed to one that its thread ran before. */
export const runningRecipe = (state: State, agent: Agent): FrozenRecipe | undefined =>
  agent.id !== MAIN || state.run?.recipe ? recipeOf(agent) : undefined;

/** Makes sure that what this session's recipes take from the environment is masked. */
export function learnSecrets(secrets: Secrets, { agents, queue }: State): void {
  for (const holder of [...Object.values(agents), ...queue]) {
    if ('recipe' in holder) secrets.learn((holder.recipe as FrozenRecipe | undefined)?.extensions);
  }
}
