// What a session has read. Text counts from the moment that it enters a history, and not while it only waits.
import { OUTSIDE, type RecipeRef, type Source } from './events.ts';
import type { Turn } from './history.ts';
import { mainAgent, type QueuedRequest, type State } from './state.ts';

/** The speaker of a webhook's later posts. */
export const WEBHOOK = { id: 'webhook', name: 'the webhook' };

const isUpdate = (turn: Turn): boolean => 'from' in turn && turn.from.id === WEBHOOK.id;

/** The latest post that the model has not seen. A request that waits for its run may have picked it up. */
export const pendingUpdate = ({ overheard, queue }: State): Turn | undefined =>
  [...overheard, ...queue.flatMap(({ turns }) => turns)].find(isUpdate);

export function dropUpdate(state: State): void {
  for (const request of state.queue) request.turns = request.turns.filter((turn) => !isUpdate(turn));
  state.overheard = state.overheard.filter((turn) => !isUpdate(turn));
}

export const outside = (detail: string): Source => ({ name: OUTSIDE, detail });

export const UPLOAD = outside('an upload');
const WEBHOOK_BODY = outside("a webhook's body");

export function noteSources(state: State, sources: Source[] = []): void {
  for (const source of sources) if (!state.sources.some(({ name }) => name === source.name)) state.sources.push(source);
}

export function sourcesOfTurn(turn: Turn): Source[] {
  if (turn.kind === 'note') return turn.sources ?? [];
  if (isUpdate(turn)) return [WEBHOOK_BODY];
  if ((turn.kind === 'said' || turn.kind === 'quoted') && turn.files?.length) return [UPLOAD];
  return turn.kind === 'quoted' ? [outside(`a message from ${turn.from.name} that was read in`)] : [];
}

const hasUpload = ({ parameters = [], values }: RecipeRef) =>
  parameters.some(({ key, input_type }) => input_type === 'file' && Object.hasOwn(values, key));

/** Besides those of its turns. */
export function sourcesOfRequest({ kind, from, unattended, trigger, execution }: QueuedRequest): Source[] {
  if (unattended && !trigger && kind !== 'cleanUp') return [outside(`the bot ${from.name}`)];
  if (kind === 'message') return [];
  if (trigger?.id.startsWith('webhook:')) return [WEBHOOK_BODY];
  return execution.recipe && hasUpload(execution.recipe) ? [UPLOAD] : [];
}

/** The one way for what others said to enter the main history. */
export function takeIn(state: State, turns: Turn[]): void {
  noteSources(state, turns.flatMap(sourcesOfTurn));
  mainAgent(state).history.push(...turns);
}
