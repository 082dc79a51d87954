// Turns the events of earlier releases into today's as they are read, so that all other code knows one format.
import { EVENT_VERSION, type Event, MAIN } from './events.ts';
import { kindOf } from './step-tree.ts';

// biome-ignore lint/suspicious/noExplicitAny: the types of an earlier release are gone, and its stored logs are the test.
type Stored = Record<string, any>;

/** Version 1 did not say which tool could do no harm, or did so only on some cards. */
const NO_CLAIMS = { readOnly: false, harmless: false };

/** What events of version 1 left out, and the events before them tell. */
interface Earlier {
  reads: Set<string>;
  /** The run under way has got no further than its steps. */
  isInSteps: boolean;
  /** The runs that a Retry which names none can have meant. The first that is set is the one. */
  failedInSteps?: string;
  failedLast?: string;
}

/** Gives the function that upgrades one thread's events, which must be handed to it in order. */
export function createUpgrade(): (stored: Stored) => Event {
  const earlier: Earlier = { reads: new Set(), isInSteps: false };
  return (stored) => {
    if (stored.v === EVENT_VERSION) return stored as Event;
    const event = { ...fromVersion1(stored, earlier), v: EVENT_VERSION } as Event;
    remember(earlier, event);
    return event;
  };
}

function fromVersion1(event: Stored, earlier: Earlier): Stored {
  switch (event.type) {
    case 'aside':
      return { ...event, event: fromVersion1(event.event, earlier) };
    case 'recipe_requested':
    case 'agent_started':
      return { ...event, recipe: event.recipe && withKinds(event.recipe) };
    case 'retry_requested':
      return { of: earlier.failedInSteps ?? earlier.failedLast ?? '', ...event };
    case 'step_called': {
      const { own, undo, tool, args, ...rest } = event;
      if (own)
        return { ...rest, type: { ask: 'step_asked', plan: 'plan_started', offer: 'undo_offered' }[own as string] };
      return { ...rest, type: undo ? 'undo_called' : 'step_called', tool, args };
    }
    case 'step_ended': {
      const { result, skipped, goesOn, shown, ...rest } = event;
      const posted = shown === undefined ? { text: result.text, data: result.data } : { text: shown };
      if (skipped) return { ...rest, status: 'skipped' };
      return {
        ...rest,
        status: goesOn ? 'done' : 'failed',
        problem: result.ok ? undefined : result.text,
        shown: goesOn || result.ok ? posted : undefined,
      };
    }
    case 'history_summarised': {
      const { turns, ...rest } = event;
      return { ...rest, messageCount: turns };
    }
    case 'check_called':
      return { tool: 'check', ...event };
    case 'approval_requested': {
      if (!event.plan) return { kind: 'call', traits: NO_CLAIMS, ...event };
      const { tool: _tool, args: _args, ...card } = event;
      const plan = event.plan.map((one: Stored) => ({ extension: one.tool.split('__')[0], traits: NO_CLAIMS, ...one }));
      return { ...card, kind: 'plan', plan };
    }
    case 'call_started':
      return { write: !event.repeatable && !earlier.reads.has(event.call), ...event };
    case 'call_finished':
      return event.blob ? { ...event, blobIsMasked: true } : event;
    default:
      return event;
  }
}

function withKinds(recipe: Stored): Stored {
  const kinded = (steps?: Stored[]): Stored[] | undefined =>
    steps?.map((step) => ({ kind: kindOf(step), ...step, steps: kinded(step.steps) }));
  const sub_recipes = recipe.sub_recipes?.map((sub: Stored) => ({ ...sub, recipe: withKinds(sub.recipe) }));
  return { ...recipe, steps: kinded(recipe.steps), finally: kinded(recipe.finally), sub_recipes };
}

function remember(earlier: Earlier, event: Event) {
  const { type, agent = MAIN } = event;
  if (type === 'call_started' && event.repeatable) earlier.reads.add(event.call);
  if (type === 'recipe_requested' || type === 'retry_requested') earlier.failedInSteps = undefined;
  if (agent === MAIN && ['run_started', 'prompted', 'step_called'].includes(type))
    earlier.isInSteps = type === 'step_called';
  if (type === 'run_ended' && event.ending === 'failed')
    earlier[earlier.isInSteps ? 'failedInSteps' : 'failedLast'] = event.run;
}
