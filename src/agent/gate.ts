import type { ReviewedTool } from '../approval/binding.ts';
import { toolOnCard } from '../approval/binding.ts';
import { EXPIRED, hasExpired, hasUnansweredQuestion } from '../approval/expiry.ts';
import { freezesOn } from '../approval/freezes.ts';
import type { Review } from '../approval/review.ts';
import { type Proposal, reviewCall } from '../approval/review.ts';
import { untilAborted } from '../common/abort.ts';
import { InputError, messageOf } from '../config/errors.ts';
import type { Tool } from '../extensions/index.ts';
import type { Call, ToolCall } from '../session/calls.ts';
import { awaitsApproval } from '../session/calls.ts';
import type { Draft, DraftOf } from '../session/events.ts';
import type { Agent } from '../session/state.ts';
import { CHECK_TOOL, checkExtensions, configuredToolName, whyReplaced } from './active-extensions.ts';
import type { MoveContext } from './context.ts';
import { dispatch } from './dispatch.ts';
import { abortedResult } from './endings.ts';
import { examine } from './examine.ts';
import { type PreviewSource, previewFor, takePreview } from './previews.ts';
import { answerOf, UNANSWERED } from './questions.ts';
import { gatePlan } from './runbooks/plan.ts';
import { WaitingForSignIn } from './sign-in.ts';
import { openTools } from './tools.ts';

const INTERRUPTED = 'Skein stopped while this call was running.';

/**
 * The one way to a tool: resolve, check, decide, and only then send. Every call passes all of it each time it is
 * looked at, so the rules and the schema that count are those of the moment it runs.
 */
export async function gate(context: MoveContext, call: Call): Promise<void> {
  const { session, signal, log, settings, config } = context;
  const seen = call.seq;
  // A vote, an edit, a denial, a Stop or new settings that land while the gate is looking void what it concluded.
  const isCurrent = () =>
    call.seq === seen && settings.current === config && !signal.aborted && !context.hasUnreadVeto();
  const record = (...drafts: Draft[]) =>
    session.append((state) => (isCurrent() && !state.run?.stoppedBy ? drafts : []));
  try {
    await advance(context, call, record);
  } catch (error) {
    if (signal.aborted || error instanceof WaitingForSignIn || error instanceof CallChanged) return;
    if (!(error instanceof InputError))
      log.error({ session: session.thread.id, call: call.id, err: error }, 'the gate failed');
    const reason = error instanceof InputError ? error.message : `Skein failed: ${messageOf(error)}`;
    await session.append(() => (call.phase === 'done' ? [] : [abortedResult(call, reason)]));
  }
}

/** New rules never start a call that was waiting: its card asks for one more press. */
function awaitPress(call: Call, configHash: string): Draft | undefined {
  const { id, needsPress, pressedUnder = configHash } = call;
  if (!awaitsApproval(call) || !call.approval.hash || (!needsPress && pressedUnder === configHash)) return undefined;
  const { needs, votes, ready: again } = call.approval;
  return { type: 'approval_pending', call: id, needs, votes, ready: true, again };
}

/** The call was voted on, edited or denied while Skein looked at its target, so the gate must begin again. */
class CallChanged extends Error {}

/** Runs slow work for a call, and cancels it once the call has changed. */
async function whileUnchanged<T>(
  context: MoveContext,
  call: Call,
  work: (context: MoveContext) => Promise<T>,
): Promise<T> {
  const seen = call.seq;
  const changed = new AbortController();
  const abort = () => changed.abort(new CallChanged());
  context.signal.addEventListener('abort', abort);
  void context.session
    .until(() => call.seq !== seen || context.signal.aborted || undefined, changed.signal)
    .then(abort, () => {});
  return work({ ...context, signal: changed.signal }).finally(abort);
}

/** Appends, unless the call has changed since the gate took it up. */
type Recorder = (...drafts: Draft[]) => Promise<boolean>;

async function advance(context: MoveContext, call: Call, record: Recorder): Promise<unknown> {
  const { config, session, clock, signal } = context;
  const answer = call.phase === 'new' && call.questions[0]?.answer;
  const expire = (reason: string) => record({ ...abortedResult(call, reason), outcome: 'denied' });
  if (answer) return record(...answerOf(call, answer));
  if (hasUnansweredQuestion(call, clock.now()))
    return record({ ...abortedResult(call, UNANSWERED), outcome: 'denied', text: UNANSWERED });
  if (awaitsApproval(call) && hasExpired(call.approval, clock.now())) return expire(EXPIRED);

  const agent = session.state.agents[call.agent] as Agent;
  switch (call.kind) {
    case 'model':
    case 'step':
    case 'undo':
    case 'check':
      return gateToolCall(context, agent, call, record);
    case 'plan': {
      const events = await untilAborted(gatePlan(context, agent, call), signal);
      const unpressed = events[0]?.type === 'call_permitted' && awaitPress(call, config.hash);
      return unpressed ? record(unpressed) : record(...events);
    }
    case 'ask':
    case 'offer':
      throw new Error(`the question of ${call.id} has no answer, and has not expired`);
    default:
      return call satisfies never;
  }
}

async function gateToolCall(context: MoveContext, agent: Agent, call: ToolCall, record: Recorder): Promise<unknown> {
  const { config, session, signal } = context;
  const { approval } = call;
  const isResent = call.phase === 'started';
  const refuse = (reason: string, more?: Partial<DraftOf<'call_finished'>>) =>
    record({ ...abortedResult(call, reason), ...(!isResent && more) });
  if (isResent && !call.repeatable) return refuse(INTERRUPTED);

  const name = call.kind === 'check' ? CHECK_TOOL : configuredToolName(config, session.state, agent, call.tool);
  const table = await openTools(context, agent, call.kind === 'check' ? { only: checkExtensions(config) } : 'run', {
    fresh: Boolean(approval),
    toCall: [name],
  });
  const live = table.resolve(name);
  // While its server is away, a card goes on taking votes for the tool as it was.
  const disconnected = table.extensions.find(({ key, error }) => error && key === approval?.extension);
  const outage = disconnected && `${disconnected.key} is not connected: ${disconnected.error}`;
  const found = approval && disconnected ? toolOnCard(approval, disconnected.serverHash) : live;
  if ('error' in found) return refuse(whyReplaced(config, session.state, agent, name) ?? found.error);

  const decision = await untilAborted(decide(context, agent, call, found, outage), signal);
  if ('problem' in decision) return refuse(decision.problem, { tool: found.name });
  const { review, examined } = decision;
  if (isResent && (!examined.readOnly || review.kind === 'wait')) return refuse(INTERRUPTED);
  switch (review.kind) {
    case 'deny': {
      const { reason, rule, ruleName, frozen, args } = review;
      const text = rule && `Denied by policy: ${reason} Do not try it another way.`;
      return refuse(reason, {
        outcome: 'denied',
        tool: found.name,
        rule,
        ruleName,
        frozen,
        args,
        ...(text && { text }),
      });
    }
    case 'refuse':
      return refuse(review.reason);
    case 'wait':
      return record(...review.events);
    case 'permit': {
      const unpressed = awaitPress(call, config.hash);
      if (unpressed) return record(unpressed);
      const { kind: _kind, ...permit } = review;
      const { args, readOnly, unchecked } = examined;
      const permitted: Draft = { type: 'call_permitted', call: call.id, tool: found.name, ...permit, unchecked };
      // A review permits nothing during an outage, so this is the live tool.
      const sent = { agent, call, table, tool: live as Tool, args, readOnly };
      return dispatch(context, sent, (draft) => record(permitted, draft));
    }
  }
}

/** Examines and reviews a call, and does both afresh after anything that took time: a preview, or looking people up. */
async function decide(
  context: MoveContext,
  agent: Agent,
  call: ToolCall,
  tool: ReviewedTool,
  outage: string | undefined,
) {
  const { config, session } = context;
  const source = call.kind === 'undo' ? undefined : previewFor(config, session.state, agent, tool.name);
  const freezes = async () => `${await freezesOn(context, session.state, call)}`;
  let preview: Proposal['preview'] = source && 'due';
  for (;;) {
    const before = await freezes();
    const examined = await examine(context, call, tool);
    if ('problem' in examined) return examined;
    const review: Review = await reviewCall(context, session, { ...examined, call, outage, preview });
    if (review.kind === 'preview')
      preview = await whileUnchanged(context, call, (own) =>
        takePreview(own, agent, source as PreviewSource, examined.shown, call),
      );
    else if (review.kind !== 'permit' || before === (await freezes())) return { review, examined };
  }
}
