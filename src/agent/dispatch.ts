import { postponement } from '../approval/review.ts';
import { isWrite } from '../approval/verdict.ts';
import { InputError } from '../config/errors.ts';
import type { Draft } from '../session/events.ts';
import type { MoveContext, PermittedCall } from './context.ts';
import { abortedResult, UNKNOWN_ADVICE } from './endings.ts';
import { answerers, elicit, questionOf } from './questions.ts';
import { storeResult } from './results.ts';
import { startSubagent } from './subagents.ts';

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
  const { session, signal } = context;
  const { call, table, tool, args, readOnly } = permitted;
  // Only once, in case the call is what brings the process down.
  const repeatable = call.phase !== 'started' && readOnly;
  const write = isWrite(context, tool, args);
  const reached = write && tool.destination ? { ...tool.destination, extension: tool.extension } : undefined;
  if (!(await start({ type: 'call_started', call: call.id, tool: tool.name, args, repeatable, write, reached })))
    return;

  const result = await table.call(tool, args, {
    id: call.id,
    signal,
    onProgress: (progress) => session.show({ type: 'progress', call: call.id, ...progress }),
    onLog: (line) => session.show({ type: 'log', call: call.id, line }),
    elicit: (request, cancelled) => elicit(context, permitted, request, cancelled),
  });
  const { outcome } = result;
  const postponed = result.unreachable && postponement(call, result.text);
  if (postponed) return void (await session.append([postponed]));
  // Cut off by a shutdown. It stays started, so the next worker sends it again, as after a crash.
  if (repeatable && outcome === 'unknown' && signal.aborted && !session.state.run?.stoppedBy) return;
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
