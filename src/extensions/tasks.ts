import type { Task } from '../session/events.ts';
import type { CallContext } from './types.ts';

/** How a call that its server runs as a task outlives the process that sent it. */
export interface TaskKeeper {
  /** The task that an earlier process began. The call is then not sent, and only its result is waited for. */
  begun?: Task;
  keep(task: Task): Promise<unknown>;
  /** Whether the call was cut off by a shutdown, so that its task must run on for the next process. */
  isHandedOver(): boolean;
}

export interface TaskCallContext extends CallContext {
  tasks?: TaskKeeper;
}
