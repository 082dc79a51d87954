// The tasks of MCP 2025-11-25: the server answers a call with a task, which is polled until it has a result.
import { setTimeout as delay } from 'node:timers/promises';
import { type CallToolRequestParams, type CallToolResult, ProtocolError } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { untilAborted } from '../../common/abort.ts';
import type { Task } from '../../session/events.ts';
import { type CallTimer, NEVER_MS } from '../call-timer.ts';
import type { Timeouts } from '../timeouts.ts';
import type { CallContext } from '../types.ts';
import type { Connection, ListedTool } from './connection.ts';
import { isExpiredSession, STREAM_ENDED } from './http.ts';
import { heldResult } from './incoming.ts';

const POLL_MS = { least: 100, usual: 1000, most: 30_000 };
const CANCEL_MS = 2000;
/** How long after the call's own limit the server is asked to keep the result, for a Skein that was down. */
const KEEP_MS = 3_600_000;

const optionalText = z.string().optional().catch(undefined);
const statusSchema = z.object({
  taskId: z.string(),
  status: z.string(),
  statusMessage: optionalText,
  createdAt: optionalText,
  lastUpdatedAt: optionalText,
  pollInterval: z.number().optional().catch(undefined),
});
type Status = z.infer<typeof statusSchema>;

/** `mendResult` has given a tool's result its form already. */
const anyResult = z.looseObject({});

/** The server cannot say what became of the task. */
export class TaskLost extends Error {}

export interface TaskWatch {
  connection: Connection;
  timer: CallTimer;
  timeouts: Timeouts;
  context: CallContext;
}

export const requiresTask = ({ definition }: ListedTool): boolean => definition.execution?.taskSupport === 'required';

export const offersTasks = ({ client }: Connection): boolean =>
  Boolean(client.getServerCapabilities()?.tasks?.requests?.tools?.call);

/** A server may refuse the call with a result, before there is any task. */
export async function createTask(
  { connection: { client, transport }, timer, timeouts }: TaskWatch,
  call: CallToolRequestParams,
): Promise<{ task: Task } | { result: CallToolResult }> {
  const params = { ...call, task: { ttl: Math.ceil(timeouts.max_timeout * 1000) + KEEP_MS } };
  const options = { signal: timer.signal, timeout: NEVER_MS };
  const answer = await client.request({ method: 'tools/call', params }, anyResult, options);
  if (answer.task === undefined) return { result: toolResultOf(answer) };
  const { data } = statusSchema.safeParse(answer.task);
  if (!data) throw new TaskLost('The server began a task, and gave no id or status for it.');
  return { task: { id: data.taskId, createdAt: data.createdAt, mcpSession: transport.sessionId } };
}

const toolResultOf = (answer: object) => heldResult({ content: [], ...answer });

const isRefusal = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.code !== STREAM_ENDED;

/** Resolves with the task's result. Rejects as a plain call would, or with `TaskLost`. */
export async function followTask(watch: TaskWatch, task: Task): Promise<CallToolResult> {
  const { connection, timer, timeouts, context } = watch;
  const send = (method: string, signal = timer.signal) =>
    connection.client.request({ method, params: { taskId: task.id } }, anyResult, { signal, timeout: NEVER_MS });
  let pendingResult: Promise<object> | undefined;
  let last: Status | undefined;
  let changes = 0;

  /** The server sends the task's questions while this request is open. */
  function requestResult(): Promise<object> {
    pendingResult ??= send('tasks/result', timer.ended);
    pendingResult.catch(() => {
      pendingResult = undefined;
    });
    return pendingResult;
  }

  function report(now: Status): void {
    const isNews = now.status !== last?.status || now.statusMessage !== last.statusMessage;
    if (isNews || now.lastUpdatedAt !== last?.lastUpdatedAt) timer.renew();
    if (isNews) context.onProgress({ progress: ++changes, message: now.statusMessage ?? now.status });
    last = now;
  }

  async function poll(): Promise<CallToolResult | undefined> {
    const now = statusSchema.parse(await send('tasks/get').catch(asLost));
    if (isAnotherTask(task, now)) throw new TaskLost('The server no longer has its task.');
    report(now);
    const { status, statusMessage = '' } = now;
    if (status === 'cancelled') throw new TaskLost(`The server cancelled its task. ${statusMessage}`.trim());
    if (status === 'input_required') void requestResult();
    if (status !== 'completed' && status !== 'failed') return undefined;
    const result = await untilAborted(requestResult(), timer.signal).then(toolResultOf, (error) => {
      if (status === 'completed' || !isRefusal(error)) return asLost(error);
      const text = [...new Set([statusMessage, error.message])].join('\n').trim();
      return { content: [{ type: 'text' as const, text }] };
    });
    return status === 'failed' ? { ...result, isError: true } : result;
  }

  for (;;) {
    try {
      const result = await poll();
      if (result) return result;
    } catch (error) {
      // A poll that got no answer says nothing of the task, so polling goes on until the call's time is up.
      const isOver = timer.signal.aborted || connection.broken || isExpiredSession(error, connection.transport);
      if (isOver || error instanceof TaskLost) throw error;
    }
    const longest = Math.min(POLL_MS.most, timeouts.timeout * 500);
    const wait = Math.max(POLL_MS.least, Math.min(last?.pollInterval ?? POLL_MS.usual, longest));
    await delay(wait, undefined, { signal: timer.signal });
  }
}

function asLost(error: unknown): never {
  throw isRefusal(error) ? new TaskLost(`The server no longer has its task: ${error.message}`) : error;
}

/** A server that counts its tasks gives the same ids out again after a restart. */
const isAnotherTask = (task: Task, { createdAt = '' }: Status): boolean =>
  Math.abs(Date.parse(createdAt) - Date.parse(task.createdAt ?? '')) > 1000;

/** Resolves with whether the server has said that the task is cancelled. */
export function cancelTask({ client }: Connection, { id: taskId }: Task): Promise<boolean> {
  return client.request({ method: 'tasks/cancel', params: { taskId } }, anyResult, { timeout: CANCEL_MS }).then(
    ({ status }) => status === 'cancelled',
    () => false,
  );
}
