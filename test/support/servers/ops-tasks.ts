// The tasks of the `ops` server. They outlast their sessions, so a Skein that was restarted can fetch their results.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  CancelTaskRequestSchema,
  ErrorCode,
  GetTaskPayloadRequestSchema,
  GetTaskRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';

/** Spread into a tool, this makes each call of it a task. */
export const AS_TASK = { execution: { taskSupport: 'required' } };

export const TASKS_CAPABILITY = { tasks: { cancel: {}, requests: { tools: { call: {} } } } };

export function createTasks() {
  const tasks = new Map();

  function taskOf({ params: { taskId } }) {
    if (!tasks.has(taskId)) throw new McpError(ErrorCode.InvalidParams, 'There is no such task.');
    return tasks.get(taskId);
  }

  return {
    /** `run` gets a `signal`, and `polled`, which resolves when the client first asks about the task. */
    begin(run) {
      const now = new Date().toISOString();
      const times = { createdAt: now, lastUpdatedAt: now, ttl: null, pollInterval: 100 };
      const about = { taskId: randomUUID(), status: 'working', ...times };
      const task = { about, cancel: new AbortController() };
      const polled = new Promise((onPoll) => Object.assign(task, { onPoll }));
      const result = Promise.resolve(run({ signal: task.cancel.signal, polled }));
      tasks.set(about.taskId, Object.assign(task, { result }));
      void result.then(({ isError }) => {
        if (about.status === 'working') about.status = isError ? 'failed' : 'completed';
      });
      return { task: { ...about } };
    },

    serve(server) {
      server.setRequestHandler(GetTaskRequestSchema, async (request) => {
        taskOf(request).onPoll();
        // A task that waited only for this is done by then, which saves the client a pause between two polls.
        await nextTurn();
        return taskOf(request).about;
      });
      server.setRequestHandler(GetTaskPayloadRequestSchema, (request) => taskOf(request).result);
      server.setRequestHandler(CancelTaskRequestSchema, (request) => {
        const { about, cancel } = taskOf(request);
        if (about.status !== 'working') throw new McpError(ErrorCode.InvalidParams, 'The task has ended.');
        cancel.abort();
        return Object.assign(about, { status: 'cancelled' });
      });
    },
  };
}
