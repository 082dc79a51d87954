// One look at a task, in each protocol. In 2025 its result and its questions come through a request of their own, and
// in 2026 with its status.
import {
  type CallToolResult,
  type InputRequest,
  type InputResponses,
  ProtocolError,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import { untilAborted } from '../../common/abort.ts';
import { type CallTimer, NEVER_MS } from '../call-timer.ts';
import type { Connection } from './connection.ts';
import { STREAM_ENDED } from './http.ts';
import { heldResult } from './incoming.ts';

const optionalText = z.string().optional().catch(undefined);
export const statusSchema = z.object({
  taskId: z.string(),
  status: z.string(),
  statusMessage: optionalText,
  createdAt: optionalText,
  lastUpdatedAt: optionalText,
  pollInterval: z.number().optional().catch(undefined),
});
export type Status = z.infer<typeof statusSchema>;

/** `mendResult` has given a tool's result its form already. */
export const anyResult = z.looseObject({});

export const toolResultOf = (answer: object): CallToolResult => heldResult({ content: [], ...answer });

/** How a proxy says that it stopped waiting for the server behind it, which may still carry the call out. */
export const GAVE_UP = /\b(request timed out|connection closed)\b/i;

/** The server cannot say what became of the task. */
export class TaskLost extends Error {}

/** Fetches the status. `act` then deals with it, and resolves with the result once there is one. */
export type Poll = () => Promise<{ status: Status; act(): Promise<CallToolResult | undefined> }>;

const isRefusal = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.code !== STREAM_ENDED;

function asLost(error: unknown): never {
  throw isRefusal(error) ? new TaskLost(`The server no longer has its task: ${error.message}`) : error;
}

function failedWith(...causes: (string | undefined)[]): CallToolResult {
  const text = [...new Set(causes)].join('\n').trim();
  if (GAVE_UP.test(text)) throw new TaskLost(`The server said: ${text}`);
  return { content: [{ type: 'text', text }], isError: true };
}

export function legacyPoll({ client }: Connection, timer: CallTimer, taskId: string): Poll {
  const send = (method: string, signal: AbortSignal) =>
    client.request({ method, params: { taskId } }, anyResult, { signal, timeout: NEVER_MS });
  let pendingResult: Promise<object> | undefined;

  /** The server sends the task's questions while this request is open. */
  function requestResult(): Promise<object> {
    pendingResult ??= send('tasks/result', timer.ended);
    pendingResult.catch(() => {
      pendingResult = undefined;
    });
    return pendingResult;
  }

  async function act({ status, statusMessage }: Status): Promise<CallToolResult | undefined> {
    if (status === 'input_required') void requestResult();
    if (status !== 'completed' && status !== 'failed') return undefined;
    const result = await untilAborted(requestResult(), timer.signal).then(toolResultOf, (error) =>
      status === 'failed' && isRefusal(error) ? failedWith(statusMessage, error.message) : asLost(error),
    );
    return status === 'failed' ? { ...result, isError: true } : result;
  }

  return async () => {
    const status = statusSchema.parse(await send('tasks/get', timer.signal).catch(asLost));
    return { status, act: () => act(status) };
  };
}

export function modernPoll(
  { tasks }: Connection,
  timer: CallTimer,
  taskId: string,
  answer: (request: InputRequest) => Promise<object>,
): Poll {
  const options = { signal: timer.signal, timeout: NEVER_MS };
  /** A server may list a question for a while after its answer, and nobody is to be asked twice. */
  const answers = new Map<string, object>();

  async function answerAll(requests: Record<string, InputRequest>): Promise<void> {
    for (const [key, request] of Object.entries(requests)) {
      answers.set(key, answers.get(key) ?? (await answer(request)));
      await tasks.update(taskId, { [key]: answers.get(key) } as InputResponses, options);
    }
  }

  return async () => {
    const task = await tasks.get(taskId, options).catch(asLost);
    return {
      status: { ...task, pollInterval: task.pollIntervalMs },
      async act() {
        if (task.status === 'input_required') await answerAll(task.inputRequests as Record<string, InputRequest>);
        if (task.status === 'failed') return failedWith(task.statusMessage, task.error.message);
        return task.status === 'completed' ? toolResultOf(task.result) : undefined;
      },
    };
  };
}
