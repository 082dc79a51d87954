// A server may answer a call with a task, which is then polled until it has a result.
import { setTimeout as delay } from 'node:timers/promises';
import type { CallToolRequestParams, CallToolResult, InputRequest } from '@modelcontextprotocol/client';
import type { Task } from '../../session/events.ts';
import { type CallTimer, NEVER_MS } from '../call-timer.ts';
import type { Timeouts } from '../timeouts.ts';
import type { CallContext } from '../types.ts';
import type { Connection, ListedTool } from './connection.ts';
import { isExpiredSession } from './http.ts';
import { anyResult, legacyPoll, modernPoll, type Status, statusSchema, TaskLost, toolResultOf } from './task-polls.ts';

const POLL_MS = { least: 100, usual: 1000, most: 30_000 };
const CANCEL_MS = 2000;
/** How long after the call's own limit the server is asked to keep the result, for a Skein that was down. */
const KEEP_MS = 3_600_000;

export interface TaskWatch {
  connection: Connection;
  timer: CallTimer;
  timeouts: Timeouts;
  context: CallContext;
}

export type CallAnswer = { task: Task } | { result: CallToolResult };

export const isModern = ({ client }: Connection): boolean => client.getProtocolEra() === 'modern';

/** A 2025 server must be asked for a task. A 2026 server decides for itself. */
export const requiresTask = ({ definition }: ListedTool): boolean => definition.execution?.taskSupport === 'required';

export const offersTasks = (connection: Connection): boolean =>
  !isModern(connection) && Boolean(connection.client.getServerCapabilities()?.tasks?.requests?.tools?.call);

/** A server may refuse the call with a result, before there is any task. */
export async function requestTask(
  { connection: { client, transport }, timer, timeouts }: TaskWatch,
  call: CallToolRequestParams,
): Promise<CallAnswer> {
  const params = { ...call, task: { ttl: Math.ceil(timeouts.max_timeout * 1000) + KEEP_MS } };
  const options = { signal: timer.signal, timeout: NEVER_MS };
  const answer = await client.request({ method: 'tools/call', params }, anyResult, options);
  if (answer.task === undefined) return { result: toolResultOf(answer) };
  const { data } = statusSchema.safeParse(answer.task);
  if (!data) throw new TaskLost('The server began a task, and gave no id or status for it.');
  return { task: { id: data.taskId, createdAt: data.createdAt, mcpSession: transport.sessionId } };
}

/** Resolves with the task's result. Rejects with `TaskLost`, or when the call's time or its connection has ended. */
export async function followTask(
  { connection, timer, timeouts, context }: TaskWatch,
  task: Task,
  answer: (request: InputRequest) => Promise<object>,
): Promise<CallToolResult> {
  const poll = isModern(connection)
    ? modernPoll(connection, timer, task.id, answer)
    : legacyPoll(connection, timer, task.id);
  let last: Status | undefined;
  let changes = 0;

  function report(now: Status): void {
    const isNews = now.status !== last?.status || now.statusMessage !== last.statusMessage;
    if (isNews || now.lastUpdatedAt !== last?.lastUpdatedAt) timer.renew();
    if (isNews) context.onProgress({ progress: ++changes, message: now.statusMessage ?? now.status });
    last = now;
  }

  for (;;) {
    try {
      const { status, act } = await poll();
      if (isAnotherTask(task, status)) throw new TaskLost('The server no longer has its task.');
      if (status.status === 'cancelled')
        throw new TaskLost(`The server cancelled its task. ${status.statusMessage ?? ''}`.trim());
      report(status);
      const result = await act();
      if (result) return result;
    } catch (error) {
      // A poll that got no answer says nothing of the task, so polling goes on until the call's time is up.
      const isOver = timer.signal.aborted || connection.broken || isExpiredSession(error, connection.transport);
      if (isOver || error instanceof TaskLost) throw error;
    }
    // Twice within `timeout`, so that a task that moves is not taken for silent.
    const longest = Math.min(POLL_MS.most, (timeouts.timeout * 1000) / 2);
    const wait = Math.max(POLL_MS.least, Math.min(last?.pollInterval ?? POLL_MS.usual, longest));
    await delay(wait, undefined, { signal: timer.signal });
  }
}

/** A server that counts its tasks gives the same ids out again after a restart. */
const isAnotherTask = (task: Task, { createdAt = '' }: Status): boolean =>
  Math.abs(Date.parse(createdAt) - Date.parse(task.createdAt ?? '')) > 1000;

/** Resolves with whether the server took the request, which does not prove that the work has stopped. */
export function cancelTask({ client }: Connection, { id: taskId }: Task): Promise<boolean> {
  return client.request({ method: 'tasks/cancel', params: { taskId } }, anyResult, { timeout: CANCEL_MS }).then(
    () => true,
    () => false,
  );
}
