// Who may press what. Chat passes every press down to here, and draws the events that come back.

import { platformOf } from '../config/ids.ts';
import { isWithinLimit } from '../policy/decide.ts';
import type { Call } from '../session/calls.ts';
import { awaitsAnswer, awaitsApproval, awaitsPerson, isToolCall, nameOf } from '../session/calls.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Draft, Person, QuestionAnswer, Requirement } from '../session/events.ts';
import { failedRun, mainAgent, type State } from '../session/state.ts';
import { toolOnCard } from './binding.ts';
import { answeringGroups, answersFor, hasNobodyToAnswer } from './clean-up.ts';
import {
  type ApprovalContext,
  GroupUnknown,
  groupsIn,
  type LookUpOptions,
  NO_ACCESS,
  type SessionView,
  type UserAccess,
} from './context.ts';
import { hasUnansweredQuestion } from './expiry.ts';
import { planDemands } from './plan.ts';
import type { PressResult } from './press.ts';
import {
  type ButtonTarget,
  CARD_VERBS,
  CLEAN_UP_VERBS,
  fieldsToText,
  isAmong,
  type Press,
  RETRY_VERBS,
} from './press.ts';
import { MOVED_ON, pressCleanUp, resolveUnderOffer, retry, runBehind } from './run-presses.ts';
import { votingGroups } from './tally.ts';
import { judgeCall } from './verdict.ts';
import { NOT_ANSWERING, voteEvents, voteRefusal } from './votes.ts';

export interface AuthorizedPress {
  by: Person;
  /** Rules on the press in whatever state the session is by then. */
  decide(state: State): PressResult;
}

/**
 * Looks the person up. Rejects when the platform cannot say who they are. A press that only opens a form
 * does not count yet, so its look-up need not be `fresh`.
 */
export async function authorizeClick(
  context: ApprovalContext,
  session: SessionView,
  press: Press,
  { fresh, hurry }: LookUpOptions,
): Promise<AuthorizedPress> {
  const { config, directory, clock } = context;
  const { state } = session;
  const { verb, subject } = press.target;
  // The gate needs the requester's groups too, and waits for them. A failed tool need not stop a vote or a denial as well.
  const asOnCard = (error: unknown) =>
    error instanceof GroupUnknown ? (state.calls[subject]?.approval?.needs ?? []) : Promise.reject(error);
  const requirements = isAmong(CARD_VERBS, verb)
    ? await currentRequirements(context, session, subject).catch(asOnCard)
    : [];
  const recipe = failedRun(state, subject)?.execution.recipe ?? mainAgent(state).recipe;
  const limit =
    isAmong(RETRY_VERBS, verb) && !state.calls[subject] ? config.access.recipes[recipe?.name ?? ''] : undefined;
  const run = runBehind(state, subject);
  const isAboutCleanUp =
    isAmong(CLEAN_UP_VERBS, verb) || Boolean(state.run?.cleansUp ?? cleanUpOf(state, state.calls[subject]));
  const groups = [
    ...(isAboutCleanUp ? answeringGroups(config, run.execution, run.trigger) : []),
    ...votingGroups(requirements),
    ...groupsIn([limit]),
    ...(askedOf(state, press.target) ?? []),
    ...(verb === 'resume' ? scheduleOwners(state) : []),
  ];
  const found = await directory.accessOf(press.user, session.thread, groups, {
    fresh: fresh && (isAmong(CARD_VERBS, verb) || isAboutCleanUp || Boolean(askedOf(state, press.target))),
    hurry,
    lenient: true,
  });
  const answersForRun =
    isAboutCleanUp &&
    (answersFor(config, run.execution, run.trigger, found) ||
      (found.admitted && (await hasNobodyToAnswer(context, session, run.execution, run.trigger))));
  const access = { ...found, admitted: found.admitted && isWithinLimit(limit, found), answersForRun };
  const [unknown] = access.unknown;
  function decide(later: State): PressResult {
    const ruling = (groups: string[], admitted: boolean, answersForRun: boolean) =>
      decidePress(later, press, { ...access, groups, admitted, answersForRun }, requirements, clock.now());
    const result = ruling(access.groups, access.admitted, answersForRun);
    if (typeof result !== 'string' || !unknown) return result;
    // The failed look-up is the reason only if the press might otherwise have counted.
    const asMember = ruling([...access.groups, ...access.unknown.map(({ group }) => group)], true, isAboutCleanUp);
    return typeof asMember === 'string' ? result : `That did not count. ${unknown.message}`;
  }
  return { by: access.person, decide };
}

/** The event that tells a person why their press did not count. On an approval card, that is audited. */
export function refusalEvent({ target, where, text, args, ...press }: Press, by: Person, reason: string): Draft {
  const typed = press.typed ?? text ?? (args && fieldsToText(args));
  return isAmong(CARD_VERBS, target.verb)
    ? { type: 'vote_refused', call: target.subject, by, reason, where, typed }
    : { type: 'notice', text: reason, block: typed, to: by.id, where };
}

/** The rules may have changed since the card was posted. If they no longer ask at all, the card's own stand. */
async function currentRequirements(context: ApprovalContext, session: SessionView, id: string): Promise<Requirement[]> {
  const call = session.state.calls[id];
  if (!call || !awaitsApproval(call)) return [];
  if (call.kind === 'plan') return (await planDemands(context, session, call, call.approval)).needs;
  if (!isToolCall(call)) return [];
  const { approval } = call;
  const verdict = await judgeCall(context, session, call, toolOnCard(approval), approval.args);
  return verdict.kind === 'ask' ? verdict.needs : approval.needs;
}

function decidePress(
  state: State,
  press: Press,
  access: UserAccess & { answersForRun: boolean },
  requirements: Requirement[],
  now: number,
): PressResult {
  const { verb, subject } = press.target;
  const { person } = access;
  if (isAmong(CARD_VERBS, verb)) {
    const refusal = voteRefusal(state, press.target, access, requirements, now, access.answersForRun);
    return refusal ?? voteEvents(state.calls[subject] as Call, press, access);
  }
  if (isAmong(CLEAN_UP_VERBS, verb)) return pressCleanUp(state, press, person, access.answersForRun);
  if (verb === 'tryAgain' && (access.admitted || access.answersForRun))
    return state.calls[subject]?.stalled ? [{ type: 'call_resumed', call: subject, by: person }] : MOVED_ON;
  if (verb === 'expire') return expireNow(state, subject, person);
  // Leaving it as it is would settle a run that needs attention.
  if (verb === 'decline' && state.run?.cleansUp && !access.answersForRun) return NOT_ANSWERING;
  // Being asked is enough to answer, as being named is to vote.
  const asked = askedOf(state, press.target);
  if (asked && !(access.active && asked.some((one) => access.groups.includes(one))))
    return 'That question is not for you to answer.';
  if (asked)
    return isAmong(RETRY_VERBS, verb)
      ? resolveUnderOffer(state, press, person)
      : answerQuestion(state, press, person, now);
  if (!access.admitted) return NO_ACCESS;
  if (isAmong(RETRY_VERBS, verb)) return retry(state, press, person);
  switch (verb) {
    case 'stop':
      return stopsSomething(state, subject) ? [{ type: 'stop_requested', by: person }] : 'That run has ended already.';
    case 'stopAnswer':
      return state.aside && `${state.aside.of}` === subject
        ? [{ type: 'aside_ended', of: state.aside.of, by: person }]
        : 'That answer has ended already.';
    case 'resume':
      if (scheduleOwners(state).length > 0 && !scheduleOwners(state).some((one) => access.groups.includes(one)))
        return "Only the schedule's owner or its group can resume it.";
      return state.trigger ? [{ type: 'schedule_resumed', trigger: state.trigger.id, by: person }] : [];
    case 'relink':
    case 'without':
      return endSignIn(state, press, person);
    case 'activity':
      return sendActivity(state, press, person);
    default:
      return answerQuestion(state, press, person, now);
  }
}

/** A terminal says when nobody is at it. */
function expireNow({ calls }: State, subject: string, by: Person): PressResult {
  const call = calls[subject];
  if (!call || !awaitsPerson(call) || platformOf(by.id) !== 'terminal') return MOVED_ON;
  const reason = 'There is nobody to ask.';
  return [{ type: 'call_finished', call: call.id, tool: nameOf(call), outcome: 'denied', text: reason, reason }];
}

const askedOf = ({ calls }: State, { subject, version }: ButtonTarget) => calls[subject]?.questions[version]?.askedOf;

const scheduleOwners = ({ trigger }: State): string[] => [trigger?.owner ?? [], trigger?.by ?? []].flat();

/** A run may end while its Stop is on the way, which then still covers what was waiting behind that run. */
function stopsSomething(state: State, subject: string): boolean {
  const { run, lastRun, queue } = state;
  if (run?.id === subject) return true;
  const requestSeq = run ? run.requestSeq : queue[0]?.seq;
  return lastRun?.id === subject && requestSeq !== undefined && requestSeq < lastRun.seq;
}

function endSignIn({ run }: State, { target: { verb, subject } }: Press, person: Person): PressResult {
  if (run?.id !== subject || !run.signIn) return 'That sign-in is no longer waited for.';
  if (run.requester.id !== person.id) return `That sign-in is for ${run.requester.name} alone.`;
  const how = verb === 'relink' ? 'again' : 'skipped';
  return [{ type: 'sign_in_ended', extension: run.signIn, how, actor: person.id }];
}

function sendActivity(state: State, { target: { tag, version } }: Press, from: Person): PressResult {
  const { recipe } = mainAgent(state);
  const text = recipe?.hash.startsWith(tag) && recipe.activities[version];
  if (!text) return MOVED_ON;
  return [
    { type: 'notice', text: `${from.name} asks: ${text}` },
    { type: 'message', from, text },
  ];
}

function answerQuestion(state: State, press: Press, by: Person, now: number): PressResult {
  const { subject, version: index } = press.target;
  const call = state.calls[subject];
  if (!call || !awaitsAnswer(call, index)) return 'That question has been settled already.';
  if (hasUnansweredQuestion(call, now)) return 'That question has expired.';
  const answer = answerOf(press, call.questions[index]?.choices);
  return answer ? [{ type: 'question_answered', call: call.id, index, by, answer }] : [];
}

function answerOf({ target: { verb, tag }, text, args }: Press, choices: string[] = []): QuestionAnswer | undefined {
  if (verb === 'done') return { kind: 'done' };
  if (verb === 'decline') return { kind: 'declined' };
  if (verb === 'answer') return args && { kind: 'form', values: args };
  const words = verb === 'choose' ? choices[Number(tag)] : text;
  return words ? { kind: verb === 'choose' ? 'choice' : 'text', text: words } : undefined;
}
