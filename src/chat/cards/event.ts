import type { Verb } from '../../approval/press.ts';
import { awaitedVoters } from '../../approval/votes.ts';
import type { Agent } from '../../session/agents.ts';
import { nameOf, previewsOn } from '../../session/calls.ts';
import { type Event, MAIN } from '../../session/events.ts';
import { unknownWrite } from '../../session/execution.ts';
import { failedRun, mainAgent, type Run, type State, waitingCards } from '../../session/state.ts';
import { labelOf } from '../../session/step-tree.ts';
import { button } from '../buttons.ts';
import type { Card, Span } from '../port.ts';
import { asideEndCard, HELD_BY_CARD, heldNote } from './aside.ts';
import { restoredCard, stopCard } from './attention.ts';
import type { CardContext } from './context.ts';
import { endingCard, retryOffer, withPause } from './ending.ts';
import { outputCard } from './output.ts';
import { approvers, mentions, responsiblePeople } from './people.ts';
import { attemptCard, openingCard, recipeCard, stepCard } from './recipe.ts';
import { forPeople, plural, say } from './text.ts';

const MUTED = 'Muted. I answer only a mention or a direct message. "unmute" undoes it.';

const CHANGES = {
  arguments: 'was edited',
  server: 'now reaches another server, or one that is set up otherwise',
  account: 'now runs on a new sign-in',
  files: 'has not run: a file that its command names has changed',
  preview: 'has not run: its preview has changed',
};

const PAGED: Record<string, string> = { ok: 'was called.', error: 'failed.', unknown: 'may not have got through.' };

/** What an event adds to the thread in a message of its own. `run` is the one it belongs to. */
export function eventCard(event: Event, state: State, run: Run | undefined, context: CardContext): Card | undefined {
  const { session } = context;
  const call = 'call' in event ? state.calls[event.call] : undefined;
  const tool: Span = { code: call ? nameOf(call) : '' };
  const waitedFor = () => (call ? approvers(call, state, context) : []);
  const press = (label: string, verb: Verb, subject = run?.id) => button(label, { verb, session, subject });
  const isMain = (event.agent ?? MAIN) === MAIN;

  switch (event.type) {
    case 'message': {
      const held = !event.aside && heldNote(state);
      return held ? say(held) : undefined;
    }
    case 'aside_ended':
      return asideEndCard(event, state);
    case 'requests_withdrawn': {
      const requests = plural(event.queued.length + event.unread, 'request');
      return say(`${event.by.name} stopped ${requests} that had not begun. Nothing of that will run.`);
    }
    case 'stop_requested':
      return state.run
        ? stopCard(event, state, state.run, context)
        : say('Nothing is running here. The request that failed will make no write unasked.');
    case 'outcome_resolved': {
      const said = event.resolution === 'took_effect' ? 'says that the write took effect' : 'has the write run again';
      const card = say(`${event.by.name} ${said}${event.note ? `: ${event.note}` : '.'}`);
      const { execution } = failedRun(state, event.of) ?? {};
      const next = execution && unknownWrite(execution) && retryOffer(state, event.of, session);
      return next ? { ...next, lines: [...card.lines, ...next.lines] } : card;
    }
    case 'cleanup_requested':
      return say(`${event.by.name} has the clean-up tried again${event.note ? `: ${event.note}` : '.'}`);
    case 'attention_settled':
      return say({ strong: `Marked as handled by ${event.by.name}` }, `: ${event.note}`);
    case 'database_restored':
      return state.restored && restoredCard(event, state, context);
    case 'restore_accepted':
      return say(`${event.by.name} has checked, and the thread goes on.`);
    case 'muted':
      return say(event.on ? MUTED : 'Unmuted.');
    case 'session_renewed':
      return say(
        `${event.by.name} began a fresh session. I have forgotten what came before, and have the configured tools.`,
      );
    case 'reason_given':
      return {
        lines: waitingCards(state)
          .filter(({ approval }) => approval.needs.some(({ reason }) => reason))
          .map((one) => [
            { code: nameOf(one) },
            ' has its reason',
            ...(awaitedVoters(state, one, context.members).length > 0
              ? [', and waits for', ...approvers(one, state, context)]
              : ['.']),
          ]),
      };
    case 'parameters_wanted':
      return { ...say(event.problem), buttons: [press('Fill in…', 'fill', `${event.seq}`)] };
    case 'extension_failed':
      return say('The extension ', { code: event.extension }, ` could not connect, so it is left out: ${event.reason}`);
    case 'sign_in_requested':
      return {
        ...say(
          `${run?.requester.name} needs to sign in to `,
          { code: event.extension },
          '. The link was sent in private.',
          // Nobody is watching a schedule's thread.
          ...(run?.trigger ? [' Until then the schedule skips its runs,', ...mentions([run.requester.id])] : []),
        ),
        buttons: [
          press('Enter code…', 'code'),
          press('Send a new link', 'relink'),
          press('Go on without it', 'without'),
        ],
      };
    case 'model_replied':
      return event.truncated && isMain ? say("That was cut off at the model's limit on output.") : undefined;
    case 'fallback_used':
      return say(`${event.reason} `, { code: event.fallback }, ' answers in place of ', { code: event.model }, '.');
    case 'workspace_skills_failed':
      return say(`I go on without the workspace's skills. ${event.reason}`);
    case 'images_refused':
      return say('The model refused an image, so I went on without the images of this thread.');

    case 'approval_requested':
      // It came while the card's preview was being taken.
      if (event.revision === 1)
        return previewsOn(event).length > 0 && state.queue.some(({ kind, aside }) => kind === 'message' && !aside)
          ? say(HELD_BY_CARD)
          : undefined;
      if (event.kind === 'plan')
        return say(
          'The calls that need approval have changed, so earlier approvals are void. Look again,',
          ...waitedFor(),
        );
      return say(
        tool,
        ` ${call?.kind === 'undo' && call.otherInput && !event.changed ? 'has other values now' : CHANGES[event.changed ?? 'arguments']}, so earlier approvals are void. Look again,`,
        ...waitedFor(),
      );
    case 'call_postponed':
      return say(
        tool,
        ' is approved, and could not be sent. Press Try again on its card,',
        ...mentions(responsiblePeople(state, context)),
      );
    case 'approval_pending':
      return event.ready && !event.again
        ? say(
            tool,
            ' needs no more approvals under the new rules, and has not run. To run it, press Approve,',
            ...mentions(responsiblePeople(state, context)),
          )
        : undefined;
    case 'approval_reminded':
      return say(call?.kind === 'plan' ? 'The plan' : tool, ' expires soon, and still waits for', ...waitedFor());
    case 'page_finished':
      if (event.isRetry && event.againAt) return undefined;
      return say(
        'To escalate the approval, ',
        { code: event.tool },
        ` ${PAGED[event.outcome] ?? 'was not called.'} ${event.reason ?? ''}`.trimEnd(),
        event.againAt ? ' Skein keeps trying while the card waits.' : '',
      );
    case 'vote_cast': {
      const { by, breakGlass } = event.vote;
      return breakGlass ? say({ strong: `${by.name} broke the glass` }, ' for ', tool, `: ${breakGlass}`) : undefined;
    }
    case 'call_finished':
      if (event.warning && call?.kind !== 'model') return say(tool, ` succeeded, with a warning. ${event.warning}`);
      return event.outcome === 'unknown' ? say(tool, `: ${forPeople(event.text)}`) : undefined;

    case 'recipe_requested':
      return event.announced ? undefined : recipeCard(event, Boolean(state.run) || state.queue.length > 1);
    case 'step_ended':
      return isMain ? stepCard(event, context.mask(labelOf(mainAgent(state).execution, event))) : undefined;
    case 'prompted':
      return isMain ? openingCard(mainAgent(state), event, session) : undefined;
    case 'output_given':
      return isMain ? outputCard(event.value) : undefined;
    case 'attempt_repeated':
      return attemptCard(state.agents[event.agent ?? MAIN] as Agent, event);

    case 'trigger_failed':
      return withPause(say(event.reason), event.trigger, session);
    case 'schedule_resumed':
      return say(`${event.by.name} turned the schedule on again.`);
    case 'run_ended':
      return endingCard(event, state, run, context);
    default:
      return undefined;
  }
}
