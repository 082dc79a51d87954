import type { Execution } from './agents.ts';
import type { Call } from './calls.ts';
import { isToolCall, nameOf, previewsOn } from './calls.ts';
import { cleanUpOf } from './clean-up.ts';
import {
  type Args,
  type CallCard,
  type Event,
  FAILED_PREVIEW,
  MAIN,
  type Person,
  type PlanCard,
  type PlanVotes,
  type Preview,
  type Requirement,
} from './events.ts';
import { unknownWrite } from './execution.ts';
import { innerEvent } from './fold-asides.ts';
import { channelOf, type Thread } from './session.ts';
import { executionOf, mainAgent, type State } from './state.ts';

/** Of a preview the audit keeps this much of each end, since a plan's summary comes last. */
const PREVIEW_START_CHARS = 6000;
const PREVIEW_END_CHARS = 2000;

/** One line of the audit. It stands alone, because it outlives its session. */
export interface AuditRecord {
  time: string;
  event: string;
  /** Who did this. */
  actor: string;
  /** Who asked for the run. */
  requester?: string;
  /** The token that asked, and whose work an unattended run is. */
  token?: string;
  onBehalfOf?: string;
  channel: string;
  session: string;
  run?: string;
  recipe?: string;
  recipeHash?: string;
  call?: string;
  tool?: string;
  revision?: number;
  args?: Args;
  rule?: string;
  outcome?: string;
  reason?: string;
  /** The names of the rules in `rule`, of those that have one. */
  ruleName?: string;
  /** Why the run was asked for. */
  requestReason?: string;
  /** Of the preview on the call's card, or `failed`. */
  previewHash?: string;
  /** Why that preview failed, or that it was not taken again before the call. */
  previewNote?: string;
  /** On `call_permitted`: that preview, without its middle if it is long. */
  previewText?: string;
  /** Of skein.yaml, when it was loaded. */
  configHash?: string;
  /** On `vote_cast`: the groups whose tools named the voter. */
  onShift?: string[];
  /** On `call_permitted`: whose votes counted. */
  approvers?: (Person & { breakGlass?: string })[];
  /** The rest are on `call_started`. `write`: it may change something outside its thread and its sandbox. */
  write?: boolean;
  /** `clean-up` is a step of `finally`, and `check` a command of `retry`. */
  kind?: 'step' | 'undo' | 'clean-up' | 'model' | 'check';
  requesterName?: string;
  recipeCommit?: string;
  link?: string;
}

/** What the audit keeps of an event, if anything. `state` is as it was before the event. */
export function auditRecord(event: Event, state: State, thread: Thread): AuditRecord | undefined {
  if (event.type === 'aside')
    return state.aside && auditRecord(innerEvent(event, state.aside.state), state.aside.state, thread);
  const facts = factsOf(event, state);
  if (!facts) return undefined;
  const call = 'call' in event ? state.calls[event.call] : undefined;
  const recipe = state.agents[call?.agent ?? MAIN]?.recipe ?? mainAgent(state).recipe;
  return {
    time: new Date(event.at).toISOString(),
    event: event.type,
    actor: event.actor,
    requester: state.run?.requester.id,
    ...(state.run && aboutToken(mainAgent(state).execution)),
    channel: channelOf(thread),
    session: thread.id,
    run: event.run,
    ...(call && { recipe: recipe?.name, recipeHash: recipe?.hash, call: call.id }),
    tool: 'tool' in event ? event.tool : call && nameOf(call),
    requestReason: call && mainAgent(state).execution.reason,
    ...previewFacts(event, previewOf(event, call)),
    ...facts,
  };
}

const aboutToken = ({ via, onBehalfOf }: Pick<Execution, 'via' | 'onBehalfOf'>) => ({
  token: via?.name,
  onBehalfOf: onBehalfOf?.id,
});

function factsOf(event: Event, state: State): Partial<AuditRecord> | undefined {
  switch (event.type) {
    case 'recipe_requested': {
      const { name, hash, values } = event.recipe;
      const about = { requester: event.from.id, ...aboutToken(event), requestReason: event.reason };
      return { ...about, run: undefined, recipe: name, recipeHash: hash, args: values };
    }
    case 'approval_requested':
      return { args: argumentsOnCard(event), revision: event.revision, ...rulesOf(event.needs) };
    case 'reason_given':
      return { reason: event.text, requestReason: event.text };
    case 'vote_cast': {
      const { breakGlass, withoutPreview } = event.vote;
      const outcome = breakGlass ? 'break_glass' : event.forThread ? 'approved_for_thread' : 'approved';
      return {
        args: argumentsOnCard(state.calls[event.call]?.approval),
        revision: event.revision,
        outcome,
        reason: breakGlass ?? withoutPreview,
        onShift: event.vote.shifts && Object.keys(event.vote.shifts),
      };
    }
    case 'approval_escalated':
      return { args: { to: event.to, told: event.told }, reason: event.problem };
    case 'page_started':
      return { args: event.args };
    case 'page_finished':
      return { outcome: event.outcome, reason: event.reason };
    case 'vote_refused':
      return { outcome: 'refused', reason: event.reason };
    case 'call_edited':
      return { args: event.args };
    case 'call_started': {
      const call = state.calls[event.call];
      return {
        args: event.args,
        write: event.write,
        kind: kindOf(state, call),
        requesterName: state.run?.requester.name,
        recipeCommit: (state.agents[call?.agent ?? MAIN]?.recipe ?? mainAgent(state).recipe)?.commit,
        link: mainAgent(state).execution.link ?? state.link,
      };
    }
    case 'call_permitted': {
      const { votes = [] } = event.planned ?? state.calls[event.call]?.approval ?? {};
      const approvers = approverIds(event.why).flatMap((id) => {
        const vote = votes.findLast(({ by }) => by.id === id);
        return vote ? { ...vote.by, breakGlass: vote.breakGlass } : [];
      });
      return {
        args: event.args,
        rule: event.why,
        ruleName: event.ruleName,
        ...(approvers.length > 0 && { approvers }),
      };
    }
    case 'freeze_started':
      return { args: { freeze: event.name, until: new Date(event.until).toISOString() }, reason: event.reason };
    case 'freeze_lifted':
      return { args: { freeze: event.name }, reason: event.reason };
    case 'schedule_changed':
      return { args: { schedule: event.name }, outcome: event.action };
    case 'call_finished':
      return {
        outcome: event.outcome,
        rule: event.rule,
        ruleName: event.ruleName,
        args: event.args,
        reason: event.reason,
      };
    case 'question_answered':
      return { outcome: event.answer.kind };
    case 'note_shown':
      return { args: { step: event.step } };
    case 'account_connected':
      return { outcome: 'signed_in', reason: event.extension };
    case 'cleanup_skipped':
      return { reason: event.reason };
    case 'cleanup_requested':
    case 'attention_settled':
      return { run: event.of, reason: event.note };
    case 'run_ended': {
      const { recipe } = mainAgent(state).execution;
      // A question that was only answered has no other line either.
      const isAudited = recipe || event.otherwise || Object.keys(state.calls).length > 0;
      return isAudited
        ? { recipe: recipe?.name, recipeHash: recipe?.hash, outcome: event.ending, reason: event.reason }
        : undefined;
    }
    case 'call_postponed':
      return { outcome: 'not_sent', reason: event.reason };
    case 'outcome_resolved':
      return {
        ...aboutUnknownWrite(executionOf(state, event.of, event.agent), event.write),
        run: event.of,
        outcome: event.resolution,
        reason: event.note,
      };
    case 'call_resumed':
    case 'undo_switched':
    case 'restore_accepted':
    case 'session_renewed':
    case 'stop_requested':
    case 'requests_withdrawn':
      return {};
    default:
      return undefined;
  }
}

/** From the words that a call was permitted in, which every format of the audit has. */
export const approverIds = (why = ''): string[] => [
  ...new Set(/^approved by (.+?)(?: as part of a plan)? under /.exec(why)?.[1]?.split(', ')),
];

/** Whatever the subagent of an undo or of `finally` does is part of that. */
function kindOf(state: State, call: Call | undefined): AuditRecord['kind'] {
  const cleanUp = cleanUpOf(state, call && state.calls[call.agent]) ?? cleanUpOf(state, call);
  if (cleanUp) return cleanUp.kind === 'undo' ? 'undo' : 'clean-up';
  return call && isToolCall(call) ? call.kind : undefined;
}

export const argumentsOnCard = (card: CallCard | PlanCard | undefined): Args | undefined =>
  card?.kind === 'plan'
    ? { calls: card.plan.map(({ tool, args, undo, preview }) => ({ tool, args, undo, previewHash: preview?.hash })) }
    : card?.args;

function previewOf(event: Event, call: Call | undefined): PlanVotes['preview'] {
  if (!call || !isToolCall(call)) return undefined;
  if (event.type === 'approval_requested') return previewsOn(event)[0];
  if (call.approval) return call.approval.preview && previewForAudit(call.approval.preview);
  return ('planned' in event ? event.planned : call.planned)?.preview;
}

function previewFacts(event: Event, preview: PlanVotes['preview']): Partial<AuditRecord> {
  if (!preview || event.type === 'call_edited') return {};
  const unchecked = event.type === 'call_permitted' && !event.previewChecked;
  const note = unchecked ? 'It was not taken again before the call.' : undefined;
  const failure = preview.hash === FAILED_PREVIEW ? `The preview failed: ${preview.text}` : undefined;
  return {
    previewHash: preview.hash,
    previewNote: failure ?? note,
    previewText: event.type === 'call_permitted' ? (failure ?? preview.text) || undefined : undefined,
  };
}

/** Its text is masked already, so no cut can leave half of a secret. */
export function previewForAudit({ hash, text }: Preview): PlanVotes['preview'] {
  const leftOut = text.length - PREVIEW_START_CHARS - PREVIEW_END_CHARS;
  if (leftOut <= 0) return { hash, text };
  const parts = [
    text.slice(0, PREVIEW_START_CHARS),
    `[${leftOut} characters are left out]`,
    text.slice(-PREVIEW_END_CHARS),
  ];
  return { hash, text: parts.join('\n').toWellFormed() };
}

function aboutUnknownWrite(execution: Execution | undefined, write: string | undefined): Partial<AuditRecord> {
  const { recipe, requesters = [] } = execution ?? {};
  const call = execution && unknownWrite(execution, write)?.call;
  return {
    requester: requesters.at(-1)?.id,
    recipe: recipe?.name,
    recipeHash: recipe?.hash,
    call: call?.id,
    tool: call?.tool,
    args: call && JSON.parse(call.input),
  };
}

export const rulesOf = (needs: Requirement[]): { rule: string; ruleName?: string } => ({
  rule: needs.map(({ source }) => source).join('; '),
  ruleName: needs.flatMap(({ name }) => name ?? []).join('; ') || undefined,
});
