import { recipeOf } from '../../agent/context.ts';
import { judgeCall } from '../../agent/judge.ts';
import { InputError } from '../../config/errors.ts';
import { within } from '../../policy/decide.ts';
import { votingGroups } from '../../policy/tally.ts';
import type { Draft, QuestionAnswer, Requirement } from '../../session/events.ts';
import type { Session } from '../../session/session.ts';
import { awaitsAnswer, awaitsApproval, type Call, mainAgent, type State } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import { groupsIn, NO_ACCESS, type UserAccess } from '../directory.ts';
import { limitRate } from '../usage.ts';
import type { Press } from './input.ts';
import { APPROVAL_VERBS, voteEvents, voteRefusal } from './votes.ts';

/** A refusal to tell the person, or the events that the press means. */
export type Ruling = string | Draft[];

/** Looks the person up, and returns a function that rules on their press in whatever state the session is by then. */
export async function authorizeClick(chat: ChatContext, session: Pick<Session, 'state' | 'thread'>, press: Press) {
  const {
    settings: { current: config },
    directory,
    log,
  } = chat;
  const { user, target } = press;
  try {
    const needs = APPROVAL_VERBS.includes(target.verb) ? await currentNeeds(chat, session, target.subject) : [];
    const limit =
      target.verb === 'retry' ? config.access.recipes[mainAgent(session.state).recipe?.name ?? ''] : undefined;
    const found = await directory.accessOf(user, session.thread, [
      ...votingGroups(needs),
      ...groupsIn([limit]),
      ...(target.verb === 'resume' ? scheduleOwners(session.state) : []),
    ]);
    const access = { ...found, admitted: found.admitted && within(limit, found) };
    return { by: access.person, rule: (state: State) => rule(state, press, access, needs, chat.clock.now()) };
  } catch (error) {
    log.warn({ session: session.thread.id, user, err: error }, 'could not look up who pressed a button');
    return {
      by: { id: user, name: user },
      rule: (): Ruling => 'I could not look up your groups, so that did not count. Try again.',
    };
  }
}

export async function interpretPress(chat: ChatContext, session: Session, press: Press) {
  const { by, rule } = await authorizeClick(chat, session, press);
  const { verb, subject: call } = press.target;
  const { where } = press;
  // These start a run, as a message does.
  const asks = (verb === 'retry' || verb === 'activity') && typeof rule(session.state) !== 'string';
  const tooMany =
    asks &&
    (await limitRate(chat, by.id).catch((error) =>
      error instanceof InputError ? error.message : Promise.reject(error),
    ));
  return (state: State): Draft[] => {
    const ruling = tooMany || rule(state);
    if (typeof ruling !== 'string') return ruling;
    return [
      APPROVAL_VERBS.includes(verb)
        ? { type: 'vote_refused', call, by, reason: ruling, where }
        : { type: 'notice', text: ruling, to: by.id, where },
    ];
  };
}

/** The rules may have changed since the card was posted. If they no longer ask at all, the card's own needs stand. */
async function currentNeeds(
  chat: ChatContext,
  session: Pick<Session, 'state' | 'thread'>,
  id: string,
): Promise<Requirement[]> {
  const call = session.state.calls[id];
  if (!call || !awaitsApproval(call)) return [];
  const { tool: name, extension, args, needs } = call.approval;
  const verdict = await judgeCall(chat, session, call, { name, extension, harmless: false, frontend: false }, args);
  return verdict.kind === 'ask' ? verdict.needs : needs;
}

function rule(state: State, press: Press, access: UserAccess, needs: Requirement[], now: number): Ruling {
  const { verb, subject, version, tag } = press.target;
  const { person } = access;
  if (APPROVAL_VERBS.includes(verb)) {
    return (
      voteRefusal(state, press.target, access, needs, now) ?? voteEvents(state.calls[subject] as Call, press, access)
    );
  }
  if (!access.admitted) return NO_ACCESS;
  switch (verb) {
    case 'stop':
      return state.run?.id === subject ? [{ type: 'stop_requested', by: person }] : 'That run has ended already.';
    case 'retry':
      return state.failed?.run === subject
        ? [{ type: 'retry_requested', from: person }]
        : 'The thread has moved on since.';
    case 'resume':
      if (scheduleOwners(state).length > 0 && access.groups.length === 0)
        return "Only the schedule's owner or its group can resume it.";
      return state.trigger ? [{ type: 'schedule_resumed', trigger: state.trigger.id, by: person }] : [];
    case 'relink':
    case 'without': {
      const { run } = state;
      if (run?.id !== subject || !run.signIn) return 'That sign-in is no longer waited for.';
      if (run.requester.id !== person.id) return `That sign-in is for ${run.requester.name} alone.`;
      return [
        {
          type: 'sign_in_ended',
          extension: run.signIn,
          how: verb === 'relink' ? 'again' : 'skipped',
          actor: person.id,
        },
      ];
    }
    case 'activity': {
      const recipe = recipeOf(mainAgent(state));
      const text = recipe?.hash.startsWith(tag) && recipe.activities[version];
      if (!text) return 'The thread has moved on since.';
      return [
        { type: 'notice', text: `${person.name} asks: ${text}` },
        { type: 'message', from: person, text },
      ];
    }
    default: {
      const call = state.calls[subject];
      if (!call || !awaitsAnswer(call, version)) return 'That question has been settled already.';
      const answer = answerOf(press, call.questions[version]?.choices);
      return answer ? [{ type: 'question_answered', call: call.id, index: version, by: person, answer }] : [];
    }
  }
}

const scheduleOwners = ({ trigger }: State): string[] => [trigger?.owner ?? [], trigger?.by ?? []].flat();

function answerOf({ target: { verb, tag }, text, args }: Press, choices: string[] = []): QuestionAnswer | undefined {
  if (verb === 'done') return { kind: 'done' };
  if (verb === 'decline') return { kind: 'declined' };
  if (verb === 'answer') return args && { kind: 'form', values: args };
  const words = verb === 'choose' ? choices[Number(tag)] : text;
  return words ? { kind: verb === 'choose' ? 'choice' : 'text', text: words } : undefined;
}
