import { setTimeout as delay } from 'node:timers/promises';
import {
  type CallToolRequestOptions,
  type CallToolRequestParams,
  type CallToolResult,
  type ElicitRequestParams,
  type ElicitResult,
  type InputRequest,
  isInputRequiredResult,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/client';
import { withDeadline } from '../../common/abort.ts';
import { messageOf } from '../../config/errors.ts';
import type { Task } from '../../session/events.ts';
import { type CallTimer, NEVER_MS, startCallTimer } from '../call-timer.ts';
import { failure, unknownOutcome, unreachable, wasUnreachable } from '../results.ts';
import { checkValue } from '../schemas/check.ts';
import type { Timeouts } from '../timeouts.ts';
import type { Arguments, CallContext, ToolResult } from '../types.ts';
import { type Connection, describeConnectionError, type ListedTool, rootsOf } from './connection.ts';
import { ask } from './elicit.ts';
import { isExpiredSession, STREAM_ENDED, wasNotTaken } from './http.ts';
import { exactContentOf, heldResult } from './incoming.ts';
import { GAVE_UP, TaskLost } from './task-polls.ts';
import { type CallAnswer, cancelTask, followTask, isModern, offersTasks, requestTask, requiresTask } from './tasks.ts';
import { isRefusedResult, withoutValidatorDump } from './validator-text.ts';

const MAX_ROUNDS = 20;
const POLL_MS = 250;

const DECLINED =
  'The server asked a question while it also served another thread, so it was declined. ' +
  'Try again, or set `isolate: true` on the extension.';

export interface McpCall {
  tool: ListedTool;
  args: Arguments;
  context: CallContext;
  session: string;
  timeouts: Timeouts;
  elicitMs: number;
  /** Prepares the session's folder, and returns its path. */
  folder(): Promise<string>;
  /** Sent in the call's `_meta`. */
  meta?: Record<string, unknown>;
  read(answer: CallToolResult): ToolResult;
}

interface ActiveCall extends McpCall {
  connection: Connection;
  timer: CallTimer;
  /** What the host did on the session's behalf, added to the result. */
  notes: Set<string>;
  /** The server has answered a round, so it has seen the call. */
  answered?: boolean;
  task?: Task;
}

/**
 * Sends one call, or waits for the task that it has begun already. Throws only when another connection can safely go on:
 * the server's session had expired, so it did not take the call, or the call is a task.
 */
export async function send(connection: Connection, call: McpCall): Promise<ToolResult> {
  const active: ActiveCall = {
    ...call,
    connection,
    timer: startCallTimer(call.timeouts, call.context.signal),
    notes: new Set(),
    task: call.context.tasks?.begun,
  };
  const caller = {
    session: call.session,
    log: (line: string) => call.context.onLog(line),
    taskId: () => active.task?.id,
    ended: () => active.timer.ended.aborted,
    elicit: (params: ElicitRequestParams, signal: AbortSignal) => elicit(active, params, signal),
    onDeclined: () => active.notes.add(DECLINED),
  };
  try {
    const result = await connection.callers
      .during(caller, () => resultOf(active))
      .then((answer) => checked(answer, call))
      .catch((error) => failed(error, active));
    return { ...result, text: [result.text, ...active.notes].join('\n\n') };
  } finally {
    active.timer.end();
  }
}

async function resultOf(active: ActiveCall): Promise<CallToolResult> {
  const { connection, tool, args, context } = active;
  if (!active.task) {
    const asksForTask = requiresTask(tool) && offersTasks(connection);
    const answered = await (asksForTask
      ? requestTask(active, { name: tool.name, arguments: args })
      : callWithInputRounds(active));
    if ('result' in answered) return answered.result;
    active.task = answered.task;
    await context.tasks?.keep(answered.task);
  }
  connection.keepsSession = true;
  const result = await followTask(active, active.task, (request) => answer(active, request));
  connection.keepsSession = false;
  return result;
}

/** No result came of a call that the server has as a task. */
async function taskFailed(
  error: unknown,
  { connection, timer, context, session }: ActiveCall,
  task: Task,
): Promise<ToolResult> {
  if (context.tasks?.isHandedOver()) return unknownOutcome('Skein stopped while this call was running.');
  connection.keepsSession = false;
  if (timer.signal.aborted) {
    connection.callers.abandonedBy(session);
    const fate = (await cancelTask(connection, task))
      ? 'The server was told to cancel its task.'
      : 'Its task could not be cancelled, and may still be running.';
    return unknownOutcome(`${messageOf(timer.signal.reason)} ${fate}`);
  }
  if (error instanceof TaskLost) return unknownOutcome(error.message);
  connection.broken = true;
  throw error;
}

/** A 2026 server asks its questions by answering `input_required`, and goes on when it is called with the answers. */
async function callWithInputRounds(active: ActiveCall): Promise<CallAnswer> {
  const { connection, tool, args, meta, context, timer } = active;
  const modern = isModern(connection);
  const _meta = { ...meta, ...(modern && { [LOG_LEVEL_META_KEY]: 'info' }) };
  const first: CallToolRequestParams = { name: tool.name, arguments: args, _meta };

  let params = first;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const options: CallToolRequestOptions = {
      signal: timer.signal,
      timeout: NEVER_MS,
      // Answered here and not by the SDK's handlers, which cannot tell whose call is asking.
      allowInputRequired: true,
      // The SDK would report a result of the wrong shape as if the call had been refused.
      toolDefinition: { ...tool.definition, outputSchema: undefined },
      onprogress({ progress, total, message }) {
        timer.renew();
        context.onProgress({ progress, total, message });
      },
    };
    const outcome = modern
      ? await connection.tasks.callTool(params, options)
      : { result: await connection.client.callTool(params, options) };
    if ('task' in outcome) return { task: { id: outcome.task.taskId, createdAt: outcome.task.createdAt } };
    const result: unknown = outcome.result;
    if (!isInputRequiredResult(result)) return { result: heldResult(result as CallToolResult) };
    active.answered = true;

    const answers = [];
    for (const [key, request] of Object.entries(result.inputRequests ?? {})) {
      answers.push([key, await answer(active, request)]);
    }
    if (answers.length === 0) await delay(POLL_MS, undefined, { signal: timer.signal });
    const inputResponses = answers.length > 0 ? Object.fromEntries(answers) : undefined;
    params = Object.assign({ inputResponses, requestState: result.requestState }, first);
  }
  throw new ProtocolError(0, `The server still wanted more input after ${MAX_ROUNDS} rounds.`);
}

async function answer(active: ActiveCall, request: InputRequest): Promise<object> {
  if (request.method === 'elicitation/create') return elicit(active, request.params);
  if (request.method === 'roots/list') return rootsOf(await active.folder());
  throw new ProtocolError(0, `The server asked for ${request.method}, which Skein does not offer.`);
}

async function elicit(
  active: ActiveCall,
  params: ElicitRequestParams,
  ...signals: AbortSignal[]
): Promise<ElicitResult> {
  const { timer, context, elicitMs, notes } = active;
  try {
    return await timer.paused(() =>
      withDeadline(elicitMs, [timer.ended, ...signals], (signal) => ask(params, context, elicitMs, signal)),
    );
  } catch (error) {
    notes.add(`The server's question got no answer. ${messageOf(error)}`);
    return { action: 'cancel' };
  }
}

/** The server has carried the call out, so a result of the wrong shape is only worth a warning. */
async function checked(answer: CallToolResult, { tool: { outputSchema }, read }: McpCall): Promise<ToolResult> {
  const result = read(answer);
  if (answer.isError)
    return isRefusedResult(result.text)
      ? lostResult(result.text)
      : { ...result, text: withoutValidatorDump(result.text) };
  if (!outputSchema) return result;
  const { problem, unchecked } = await checkValue(outputSchema, answer.structuredContent ?? exactContentOf(answer));
  if (problem)
    return { ...result, warning: `The tool ran, but its result does not match its output schema: ${problem}` };
  if (!unchecked) return result;
  return { ...result, warning: `The tool ran, but part of its output schema cannot be read: ${unchecked.join(', ')}` };
}

const lostResult = (cause: string): ToolResult => ({
  outcome: 'ok',
  text: '',
  warning: `The tool ran, but its server could not send its result: ${withoutValidatorDump(cause)}`,
});

async function failed(error: unknown, active: ActiveCall): Promise<ToolResult> {
  const { connection, timer, task } = active;
  if (task) return taskFailed(error, active, task);
  if (error instanceof TaskLost) return unknownOutcome(error.message);
  if (timer.signal.aborted) {
    connection.callers.abandonedBy(active.session);
    return unknownOutcome(messageOf(timer.signal.reason));
  }
  if (error instanceof UrlElicitationRequiredError) {
    for (const params of error.elicitations) {
      const { action } = await elicit(active, params);
      if (action !== 'accept')
        return failure(`The server needs a step in the browser, which was not taken: ${params.message}`);
    }
    return failure('The server needed a step in the browser first, and the person took it. Call the tool again.');
  }
  if (error instanceof ProtocolError && error.code !== STREAM_ENDED) {
    if (isRefusedResult(error.message)) return lostResult(error.message);
    return GAVE_UP.test(error.message)
      ? unknownOutcome(`The server said: ${error.message}`)
      : failure(withoutValidatorDump(error.message));
  }

  connection.broken = true;
  if (isExpiredSession(error, connection.transport)) throw error;
  const cause = describeConnectionError(error, connection.transport);
  if (wasUnreachable(error) && !active.answered) return unreachable(`The call was not taken: ${cause}`);
  return wasNotTaken(error) || wasUnreachable(error)
    ? failure(`The call was not taken: ${cause}`)
    : unknownOutcome(`No result came: ${cause}`);
}
