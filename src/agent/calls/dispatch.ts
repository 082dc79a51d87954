import { postponement } from '../../approval/review.ts';
import { isWrite } from '../../approval/verdict.ts';
import { InputError } from '../../config/errors.ts';
import type { CallContext, ToolResult } from '../../extensions/index.ts';
import { awaitsAnswer } from '../../session/calls.ts';
import type { Draft } from '../../session/events.ts';
import type { MoveContext, PermittedCall } from '../context.ts';
import { abortedResult, UNKNOWN_ADVICE } from '../endings.ts';
import { startSubagent } from '../subagents.ts';
import { commandVariables } from './command-variables.ts';
import { answerers, elicit, questionOf } from './questions.ts';
import { storeResult } from './results.ts';
import { withoutSecrets } from './secret-results.ts';

/** Sends a permitted call where it belongs. `start` stores the event that begins it, and says whether it could. */
export async function dispatch(
  context: MoveContext,
  permitted: PermittedCall,
  start: (draft: Draft) => Promise<boolean>,
) {
  const { call, tool, args } = permitted;
  if (tool.frontend)
    return start({
      type: 'question_asked',
      call: call.id,
      question: { ...questionOf(tool, args), askedOf: answerers(context, permitted) },
    });
  if (!tool.startsSubagent) return execute(context, permitted, start);
  try {
    return await start(await startSubagent(context, permitted));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return start(abortedResult(call, error.message));
  }
}

async function execute(context: MoveContext, permitted: PermittedCall, start: (draft: Draft) => Promise<boolean>) {
  const { session } = context;
  const { call, tool, args, readOnly } = permitted;
  // Only once, in case the call is what brings the process down.
  const repeatable = call.phase !== 'started' && readOnly;
  const write = isWrite(context, tool, args);
  const reached = write && tool.destination ? { ...tool.destination, extension: tool.extension } : undefined;
  if (!(await start({ type: 'call_started', call: call.id, tool: tool.name, args, repeatable, write, reached })))
    return;

  const result = await send(context, permitted);
  // A step with `tries` needs no person to try again.
  const postponed = result.unreachable && !call.approval?.tries && postponement(call, result.text);
  if (postponed) return void (await session.append([postponed]));
  await finishCall(context, permitted, result);
}

/**
 * Waits for the result of a task that an earlier worker began, and sends nothing. Resolves with false where only
 * sending the call again could give a result.
 */
export async function resumeTask(context: MoveContext, sent: PermittedCall): Promise<boolean> {
  const { call, tool } = sent;
  const { server, account } = call.running?.destination ?? {};
  if (server !== tool.destination.server || account?.id !== tool.destination.account?.id) return false;
  // Their answers could only go to the connection that asked.
  await context.session.append(() =>
    call.questions.flatMap((_, index) =>
      awaitsAnswer(call, index) ? { type: 'question_withdrawn', call: call.id, index } : [],
    ),
  );
  if (context.signal.aborted) return true;
  const result = await send(context, sent);
  if (result.outcome === 'unknown' && call.repeatable) return false;
  await finishCall(context, sent, result);
  return true;
}

async function send(context: MoveContext, permitted: PermittedCall): Promise<ToolResult> {
  const { table, tool, revealed, secret } = permitted;
  const result = await table.call({ ...tool, givesSecret: Boolean(secret) }, revealed, callContext(context, permitted));
  return withoutSecrets(context.session, result, secret);
}

const isCutByShutdown = ({ signal, session }: MoveContext) => signal.aborted && !session.state.run?.stoppedBy;

function callContext(context: MoveContext, permitted: PermittedCall): CallContext {
  const { session, signal } = context;
  const { call, tool, secret } = permitted;
  const { mask } = session.vault;
  return {
    id: call.id,
    variables: commandVariables(session, call.original ?? call.id),
    signal,
    onProgress: ({ message, ...progress }) =>
      secret || session.show({ type: 'progress', call: call.id, ...progress, message: message && mask(message) }),
    onLog: (line) => secret || session.show({ type: 'log', call: call.id, line: mask(line) }),
    elicit: async (request, cancelled) => elicit(context, permitted, await session.vault.conceal(request), cancelled),
    tasks: {
      begun: call.running?.task,
      keep: (task) => session.append([{ type: 'task_started', call: call.id, task, destination: tool.destination }]),
      // A call is also cut when an aside ends, and no later worker comes for that task.
      isHandedOver: () => context.draining.aborted && isCutByShutdown(context),
    },
  };
}

async function finishCall(context: MoveContext, { call, tool }: PermittedCall, result: ToolResult) {
  const { session } = context;
  const { outcome } = result;
  // It stays started, as after a crash, so the next worker sends it again or fetches its task's result.
  if ((call.repeatable || call.running) && outcome === 'unknown' && isCutByShutdown(context)) return;
  const said = (call.kind !== 'model' && result.textWithoutData) || result.text;
  const printed = result.output ? `\n\nIts output so far:\n${result.output}` : '';
  const text = outcome === 'unknown' ? `Outcome unknown. ${said} ${UNKNOWN_ADVICE}${printed}` : said;
  const stored = await storeResult(context, call, { ...result, text }, outcome !== 'ok');
  await session.append([
    {
      type: 'call_finished',
      call: call.id,
      tool: tool.name,
      outcome,
      sources: result.sources,
      found: result.found,
      ...stored,
    },
  ]);
}
