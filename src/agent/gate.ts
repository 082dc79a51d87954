import { InputError, messageOf } from '../config/errors.ts';
import { checkArguments } from '../extensions/index.ts';
import { isTrustedReadOnly } from '../policy/decide.ts';
import type { Draft, DraftOf } from '../session/events.ts';
import type { Agent, Call } from '../session/state.ts';
import { ownName } from './active-extensions.ts';
import { EXPIRED, reviewApproval } from './approvals.ts';
import type { Context } from './context.ts';
import { dispatch } from './dispatch.ts';
import { cutShort } from './endings.ts';
import { judgeCall } from './judge.ts';
import { parseArguments } from './messages.ts';
import { answerOf } from './questions.ts';
import { Postponed } from './sign-in.ts';
import { openTools } from './tools.ts';

/**
 * The one way to a tool: resolve, check, decide, and only then send. Every call passes all of it each time it is
 * looked at, so the rules and the schema that count are those of the moment it runs.
 */
export async function gate(context: Context, call: Call): Promise<void> {
  const { session, signal, log } = context;
  const seen = call.seq;
  // A vote, an edit or a Stop that lands while the gate is looking voids what it concluded, and it looks again.
  const record = (...drafts: Draft[]) =>
    session.append((state) => (call.seq === seen && !state.run?.stoppedBy && !signal.aborted ? drafts : []));
  try {
    await pass(context, call, record);
  } catch (error) {
    if (signal.aborted || error instanceof Postponed) return;
    if (!(error instanceof InputError))
      log.error({ session: session.thread.id, call: call.id, err: error }, 'the gate failed');
    const reason = error instanceof InputError ? error.message : `Skein failed: ${messageOf(error)}`;
    await session.append(() => (call.phase === 'done' ? [] : [cutShort(call, reason)]));
  }
}

/** Appends, unless the call has changed since the gate took it up. */
type Recorder = (...drafts: Draft[]) => Promise<boolean>;

async function pass(context: Context, call: Call, record: Recorder): Promise<unknown> {
  const { session } = context;
  const resent = call.phase === 'started';
  const refuse = (reason: string, more?: Partial<DraftOf<'call_finished'>>) =>
    record({ ...cutShort(call, reason), ...(!resent && more) });

  if (resent && !call.repeatable) return refuse('Skein stopped while this call was running.');
  const answer = call.phase === 'new' && call.questions[0]?.answer;
  if (answer) return record(answerOf(call, answer));
  if (!resent && context.clock.now() >= (call.approval?.expiresAt ?? Infinity)) {
    return refuse(EXPIRED, { outcome: 'denied' });
  }

  const agent = session.state.agents[call.agent] as Agent;
  const table = await openTools(context, agent, call.attempt ? 'checks' : 'run');
  const tool = table.resolve(ownName(context.config, session.state, agent, call.tool));
  if ('error' in tool) return refuse(tool.error);
  if (call.schemaHash && call.schemaHash !== tool.schemaHash) {
    const since = call.approval ? 'approval was asked for' : 'the model saw it';
    return refuse(`The schema of ${tool.name} changed after ${since}, so the old arguments were not sent.`);
  }
  if (call.polls && !isTrustedReadOnly(context.config, tool.extension, tool.readOnly)) {
    return refuse(`"until" calls a tool again and again, and ${tool.name} is not read-only.`);
  }
  const args = parseArguments(call.input);
  const problem = args ? await checkArguments(tool.inputSchema, args) : 'they must be one JSON object';
  if (!args || problem) return refuse(`The arguments do not fit ${tool.name}: ${problem}`, { tool: tool.name });

  const verdict = await judgeCall(context, session, call, tool, args);
  if (verdict.kind === 'deny') {
    const text = `Denied by policy: ${verdict.reason} Do not try it another way.`;
    return refuse(verdict.reason, { outcome: 'denied', tool: tool.name, rule: verdict.why, args, text });
  }
  const review = verdict.kind === 'ask' ? await reviewApproval(context, call, tool, args, verdict) : verdict;
  if ('wait' in review) return resent ? refuse('Skein stopped while this call was running.') : record(...review.wait);

  const permitted: Draft = { type: 'call_permitted', call: call.id, tool: tool.name, args, why: review.why };
  return dispatch(context, { agent, call, table, tool, args }, (draft) => record(permitted, draft));
}
