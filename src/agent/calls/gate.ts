import { toolOnCard } from '../../approval/binding.ts';
import { EXPIRED, hasExpired, hasUnansweredQuestion } from '../../approval/expiry.ts';
import { requestersOf } from '../../approval/requesters.ts';
import { postponement } from '../../approval/review.ts';
import { isMet } from '../../approval/tally.ts';
import { isWrite } from '../../approval/verdict.ts';
import { untilAborted } from '../../common/abort.ts';
import { withoutMarks } from '../../common/secret-references.ts';
import { InputError, messageOf } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { Call, ToolCall } from '../../session/calls.ts';
import { addressOf, awaitsApproval } from '../../session/calls.ts';
import type { Draft, DraftOf } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import { missedOnCard, windowFor } from '../../session/windows.ts';
import type { MoveContext } from '../context.ts';
import { abortedResult } from '../endings.ts';
import { mayMove } from '../runbooks/holds.ts';
import { gatePlan } from '../runbooks/plan.ts';
import { agentAt } from '../runbooks/scope.ts';
import { missed } from '../runbooks/too-late.ts';
import {
  activeExtensions,
  CHECK_TOOL,
  checkExtensions,
  configuredToolName,
  whyReplaced,
} from '../tools/active-extensions.ts';
import { openTools } from '../tools/open.ts';
import { WaitingForSignIn } from '../tools/sign-in.ts';
import { parseToolArguments } from './arguments.ts';
import { decide } from './decide.ts';
import { dispatch, resumeTask } from './dispatch.ts';
import { resolveIn } from './examine.ts';
import { directoryFor, LookUpError, patiently } from './look-ups.ts';
import { answerOf, UNANSWERED } from './questions.ts';
import { secretInTheClear } from './secret-arguments.ts';
import { secretSourceOf } from './secret-results.ts';

/** An unattended run must not hold its lock for ever. */
const STALL_MS = 3_600_000;

const INTERRUPTED = 'Skein stopped while this call was running.';

/**
 * The one way to a tool: resolve, check, decide, and only then send. Every call passes all of it each time it is
 * looked at, so the rules and the schema that count are those of the moment it runs.
 */
export async function gate(context: MoveContext, call: Call): Promise<void> {
  const { session, signal, draining, log, settings, config } = context;
  const seen = call.seq;
  // A vote, an edit, a denial, a Stop, a shutdown or new settings that land while the gate is looking void what it concluded.
  const isCurrent = (state: State) =>
    call.seq === seen &&
    settings.current === config &&
    !signal.aborted &&
    !draining.aborted &&
    !context.hasUnreadVeto() &&
    mayMove(state, call);
  const record = (...drafts: Draft[]) => session.append((state) => (isCurrent(state) ? drafts : []));
  try {
    await advance(context, call, record);
  } catch (error) {
    if (signal.aborted || error instanceof WaitingForSignIn || error instanceof CallChanged) return;
    if (error instanceof LookUpError && call.phase !== 'started')
      return void (await record(stall(context, call, error)));
    if (!(error instanceof InputError))
      log.error({ session: session.thread.id, call: call.id, err: error }, 'the gate failed');
    const reason = error instanceof InputError ? error.message : `Skein failed: ${messageOf(error)}`;
    await session.append(() => (call.phase === 'done' ? [] : [abortedResult(call, reason)]));
  }
}

/** The call waits for Try again: on its card if that has its votes, and else on a card of its own. */
function stall({ session: { state }, clock }: MoveContext, call: Call, { message: reason }: Error): Draft {
  const { needs = [], votes = [] } = call.approval ?? {};
  const isApproved = needs.every((need) => isMet(need, votes, requestersOf(state, call)));
  const postponed = isApproved && postponement(call, reason);
  return postponed || { type: 'call_stalled', call: call.id, reason, expiresAt: clock.now() + STALL_MS };
}

/** New rules never start a call that was waiting: its card asks for one more press. */
function awaitPress(call: Call, configHash: string): Draft | undefined {
  const { id, needsPress, pressedUnder = configHash } = call;
  if (!awaitsApproval(call) || !call.approval.hash || (!needsPress && pressedUnder === configHash)) return undefined;
  const { needs, votes, noEdit, ready: again } = call.approval;
  return { type: 'approval_pending', call: id, needs, votes, noEdit, ready: true, again };
}

/** The call was voted on, edited or denied, or Skein began to shut down, so the gate must begin again. */
class CallChanged extends Error {}

/** Does the work that comes before a call is sent, which can be slow, and cancels it once it is no longer wanted. */
async function whileUnchanged<T>(
  context: MoveContext,
  call: Call,
  work: (context: MoveContext) => Promise<T>,
): Promise<T> {
  const { session, signal, draining } = context;
  const seen = call.seq;
  const changed = new AbortController();
  const abort = () => changed.abort(new CallChanged());
  for (const one of [signal, draining]) one.addEventListener('abort', abort);
  void session
    .until(() => call.seq !== seen || signal.aborted || draining.aborted || undefined, changed.signal)
    .then(abort, () => {});
  const own = { ...context, signal: changed.signal };
  try {
    return await untilAborted(
      patiently(own, () => work({ ...own, directory: directoryFor(own, call) })),
      changed.signal,
    );
  } finally {
    for (const one of [signal, draining]) one.removeEventListener('abort', abort);
    abort();
  }
}

/** Appends, unless the call has changed since the gate took it up. */
type Recorder = (...drafts: Draft[]) => Promise<boolean>;

async function advance(context: MoveContext, call: Call, record: Recorder): Promise<unknown> {
  const { config, session, clock } = context;
  const answer = call.phase === 'new' && call.questions[0]?.answer;
  const expire = (reason: string) => record({ ...abortedResult(call, reason), outcome: 'denied' });
  if (answer) return record(...answerOf(call, answer));
  if (hasUnansweredQuestion(call, clock.now()))
    return record({ ...abortedResult(call, UNANSWERED), outcome: 'denied', text: UNANSWERED });
  const closed = missedOnCard(session.state, call, clock.now());
  if (closed) return record(abortedResult(call, missed(closed)));
  if (awaitsApproval(call) && hasExpired(call.approval, clock.now())) return expire(EXPIRED);
  if (call.stalled && clock.now() >= call.stalled.expiresAt) return record(abortedResult(call, call.stalled.reason));

  const agent = agentAt(session.state.agents[call.agent] as Agent, addressOf(call));
  switch (call.kind) {
    case 'model':
    case 'step':
    case 'undo':
    case 'check':
      return gateToolCall(context, agent, call, record);
    case 'plan': {
      const events = await whileUnchanged(context, call, (own) => gatePlan(own, agent, call));
      const unpressed = events[0]?.type === 'call_permitted' && awaitPress(call, config.hash);
      return unpressed ? record(unpressed) : record(...events);
    }
    case 'ask':
    case 'offer':
    case 'revisit':
      throw new Error(`${call.id} came to the gate while it waits`);
    default:
      return call satisfies never;
  }
}

async function gateToolCall(context: MoveContext, agent: Agent, call: ToolCall, record: Recorder): Promise<unknown> {
  const { config, session } = context;
  const { approval } = call;
  const isResent = call.phase === 'started';
  const refuse = (reason: string, more?: Partial<DraftOf<'call_finished'>>) =>
    record({ ...abortedResult(call, reason), ...(!isResent && more) });
  if (isResent && !call.repeatable && !call.running) return refuse(INTERRUPTED);

  const name = call.kind === 'check' ? CHECK_TOOL : configuredToolName(config, session.state, agent, call.tool);
  const table = await openTools(context, agent, call.kind === 'check' ? { only: checkExtensions(config) } : 'run', {
    fresh: Boolean(approval),
    toCall: [approval?.tool ?? name],
  });
  const { found: live, readFiles } = resolveIn(table, name);
  const step = call.kind === 'step' ? { agent, address: call.address, isEdited: call.edits.length > 0 } : undefined;
  const secret = 'error' in live ? undefined : secretSourceOf(live, step);
  if (secret) session.vault.assertUsable();
  if (secret && !('error' in live) && (live.startsSubagent || live.frontend))
    return refuse(`${live.name} answers in the thread, so its result cannot be a secret.`);
  if (isResent && call.running) {
    // Fetching a result changes nothing, so no rule is asked.
    const sent = { agent, call, table, args: call.sent ?? {}, revealed: {}, secret, readOnly: Boolean(call.readOnly) };
    if (!('error' in live) && (await resumeTask(context, { ...sent, tool: live }))) return;
    if (!call.repeatable) return refuse(INTERRUPTED);
  }
  // While its server is away, a card goes on taking votes for the tool as it was.
  const disconnected = table.extensions.find(({ key, error }) => error && key === approval?.extension);
  const outage = disconnected && `${disconnected.key} is not connected: ${disconnected.error}`;
  const found = approval && disconnected ? toolOnCard(approval, disconnected.serverHash) : live;
  if ('error' in found) return refuse(whyReplaced(config, session.state, agent, name) ?? found.error);

  const given = parseToolArguments(call.kind === 'model' ? withoutMarks(call.input) : call.input);
  const exposed = secretInTheClear(activeExtensions(config, session.state, agent), found, given);
  if (exposed) return refuse(exposed, { tool: found.name });

  const decision = await whileUnchanged(context, call, (own) => decide(own, agent, call, { found, readFiles }, outage));
  if ('problem' in decision) return refuse(decision.problem, { tool: found.name });
  const { review, examined, undo, standing } = decision;
  if (isResent && (!examined.readOnly || review.kind === 'wait')) return refuse(INTERRUPTED);
  const window = isWrite(context, examined.tool, examined.args) && windowFor(session.state, call);
  if (window && context.clock.now() >= window.until && review.kind !== 'deny') return refuse(missed(window));
  // It gets its card once the loop has stopped.
  if (review.kind === 'wait' && call.kind === 'undo' && !agent.execution.closing) return refuse('It has to ask first.');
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
      const { args, revealed, readOnly, unchecked } = examined;
      if (!revealed) return refuse('It refers to a secret that no step has given.');
      const permitted: Draft = {
        type: 'call_permitted',
        call: call.id,
        tool: found.name,
        ...permit,
        unchecked,
        undo,
        standing,
      };
      // A review permits nothing during an outage, so this is the live tool.
      const sent = { agent, call, table, tool: live as Tool, args, revealed, secret, readOnly };
      return dispatch(context, sent, (draft) => record(permitted, draft));
    }
  }
}
