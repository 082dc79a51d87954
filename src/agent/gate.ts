import { toolOnCard, traitsFor } from '../approval/binding.ts';
import { EXPIRED, hasExpired, hasUnansweredQuestion } from '../approval/expiry.ts';
import { type Proposal, reviewCall } from '../approval/review.ts';
import { untilAborted } from '../common/abort.ts';
import { InputError, messageOf } from '../config/errors.ts';
import type { Tool } from '../extensions/index.ts';
import { isTrustedReadOnly } from '../policy/decide.ts';
import type { Draft, DraftOf } from '../session/events.ts';
import { type Agent, awaitsApproval, type Call } from '../session/state.ts';
import { CHECK_TOOL, checkExtensions, configuredToolName, whyReplaced } from './active-extensions.ts';
import { readArguments } from './arguments.ts';
import type { MoveContext } from './context.ts';
import { dispatch } from './dispatch.ts';
import { abortedResult } from './endings.ts';
import { gatePlan } from './plan.ts';
import { type PreviewSource, previewFor, takePreview } from './previews.ts';
import { answerOf, UNANSWERED } from './questions.ts';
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
    await checkAndDispatch(context, call, record);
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

/** The call was voted on, edited or denied while its preview was taken, so the gate must begin again. */
class CallChanged extends Error {}

/** Reviews again once the preview is there, since rules and people may have changed while it was taken. */
async function reviewWithPreview(context: MoveContext, agent: Agent, proposal: Proposal) {
  const { config, session } = context;
  const { call, tool } = proposal;
  const seen = call.seq;
  const source = call.undo ? undefined : previewFor(config, session.state, agent, tool.name);
  let review = await reviewCall(context, session, { ...proposal, preview: source && 'due' });
  while (review.kind === 'preview') {
    const changed = new AbortController();
    const abort = () => changed.abort(new CallChanged());
    context.signal.addEventListener('abort', abort);
    void session
      .until(() => call.seq !== seen || context.signal.aborted || undefined, changed.signal)
      .then(abort, () => {});
    const taking = takePreview(
      { ...context, signal: changed.signal },
      agent,
      source as PreviewSource,
      review.args,
      call,
    );
    review = await reviewCall(context, session, { ...proposal, preview: await taking.finally(abort) });
  }
  return review;
}

/** Appends, unless the call has changed since the gate took it up. */
type Recorder = (...drafts: Draft[]) => Promise<boolean>;

async function checkAndDispatch(context: MoveContext, call: Call, record: Recorder): Promise<unknown> {
  const { config, session, clock, signal } = context;
  const { approval } = call;
  const resent = call.phase === 'started';
  const refuse = (reason: string, more?: Partial<DraftOf<'call_finished'>>) =>
    record({ ...abortedResult(call, reason), ...(!resent && more) });

  if (resent && !call.repeatable) return refuse(INTERRUPTED);
  const answer = call.phase === 'new' && call.questions[0]?.answer;
  if (answer) return record(answerOf(call, answer));
  if (hasUnansweredQuestion(call, clock.now())) return refuse(UNANSWERED, { outcome: 'denied', text: UNANSWERED });
  if (!resent && approval && hasExpired(approval, clock.now())) return refuse(EXPIRED, { outcome: 'denied' });

  const agent = session.state.agents[call.agent] as Agent;
  const unpressed = awaitPress(call, config.hash);
  if (call.own === 'plan') {
    const events = await untilAborted(gatePlan(context, agent, call), signal);
    return unpressed && events[0]?.type === 'call_permitted' ? record(unpressed) : record(...events);
  }
  const name = call.attempt ? CHECK_TOOL : configuredToolName(config, session.state, agent, call.tool);
  const table = await openTools(context, agent, call.attempt ? { only: checkExtensions(config) } : 'run', {
    fresh: Boolean(approval),
    toCall: [name],
  });
  const found = table.resolve(name);
  // While its server is away, a card goes on taking votes for the tool as it was.
  const disconnected = table.extensions.find(({ key, error }) => error && key === approval?.extension);
  const outage = disconnected && `${disconnected.key} is not connected: ${disconnected.error}`;
  const tool = approval && disconnected ? toolOnCard(approval, disconnected.serverHash) : found;
  if ('error' in tool) return refuse(whyReplaced(config, session.state, agent, name) ?? tool.error);
  if (call.schemaHash && call.schemaHash !== tool.schemaHash) {
    const since = approval ? 'approval was asked for' : 'the model saw it';
    return refuse(`The schema of ${tool.name} changed after ${since}, so the old arguments were not sent.`);
  }
  const readOnly = isTrustedReadOnly(config, tool.extension, traitsFor(call, tool).readOnly);
  if (resent && !readOnly) return refuse(INTERRUPTED);
  const isInPolledSubagent = session.state.calls[call.agent]?.polls && !tool.threadOnly && !tool.harmless;
  if ((call.polls || isInPolledSubagent) && !readOnly)
    return refuse(`"until" calls a tool again and again, and ${tool.name} is not read-only.`);
  const checked = await readArguments(call.input, tool, !call.step && !tool.threadOnly);
  if ('problem' in checked)
    return refuse(`The arguments do not fit ${tool.name}: ${checked.problem}`, { tool: tool.name });

  const review = await untilAborted(
    reviewWithPreview(context, agent, { call, tool, args: checked.args, outage }),
    signal,
  );
  switch (review.kind) {
    case 'deny': {
      const { reason, rule, ruleName, frozen, args } = review;
      const text = rule && `Denied by policy: ${reason} Do not try it another way.`;
      return refuse(reason, {
        outcome: 'denied',
        tool: tool.name,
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
      return resent ? refuse(INTERRUPTED) : record(...review.events);
    case 'permit': {
      if (unpressed) return record(unpressed);
      const permitted: Draft = {
        type: 'call_permitted',
        call: call.id,
        tool: tool.name,
        args: review.args,
        why: review.why,
        ruleName: review.ruleName,
        unchecked: checked.unchecked,
        previewChecked: review.previewChecked,
        planned: review.planned,
      };
      // A review permits nothing during an outage, so this is the live tool.
      const live = { agent, call, table, tool: found as Tool, args: checked.args, readOnly };
      return dispatch(context, live, (draft) => record(permitted, draft));
    }
  }
}
