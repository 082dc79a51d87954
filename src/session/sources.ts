// What a session has read. Text counts from the moment that it enters a history, and not while it only waits.
import { OUTSIDE, type RecipeRef, type Source } from './events.ts';
import type { HistoryMessage } from './history.ts';
import { mainAgent, type QueuedRequest, type State } from './state.ts';

/** The speaker of a webhook's later posts. */
export const WEBHOOK = { id: 'webhook', name: 'the webhook' };

const isUpdate = (message: HistoryMessage): boolean => 'from' in message && message.from.id === WEBHOOK.id;

/** The latest post that the model has not seen. A request that waits for its run may have picked it up. */
export const pendingUpdate = ({ overheard, queue }: State): HistoryMessage | undefined =>
  [...overheard, ...queue.flatMap(({ messages }) => messages)].find(isUpdate);

export function dropUpdate(state: State): void {
  for (const request of state.queue) request.messages = request.messages.filter((message) => !isUpdate(message));
  state.overheard = state.overheard.filter((message) => !isUpdate(message));
}

export const outside = (detail: string): Source => ({ name: OUTSIDE, detail });

export const UPLOAD = outside('an upload');
const WEBHOOK_BODY = outside("a webhook's body");

export function noteSources(state: State, sources: Source[] = []): void {
  for (const source of sources) if (!state.sources.some(({ name }) => name === source.name)) state.sources.push(source);
}

export function sourcesOfMessage(message: HistoryMessage): Source[] {
  if (message.kind === 'note') return message.sources ?? [];
  if (isUpdate(message)) return [WEBHOOK_BODY];
  if ((message.kind === 'said' || message.kind === 'quoted') && message.files?.length) return [UPLOAD];
  return message.kind === 'quoted' ? [outside(`a message from ${message.from.name} that was read in`)] : [];
}

const hasUpload = ({ parameters = [], values }: RecipeRef) =>
  parameters.some(({ key, input_type }) => input_type === 'file' && Object.hasOwn(values, key));

/** Besides those of its messages. */
export function sourcesOfRequest({ kind, from, unattended, trigger, execution }: QueuedRequest): Source[] {
  if (unattended && !trigger && kind !== 'cleanUp') return [outside(`the bot ${from.name}`)];
  if (kind === 'message') return [];
  if (trigger?.id.startsWith('webhook:')) return [WEBHOOK_BODY];
  return execution.recipe && hasUpload(execution.recipe) ? [UPLOAD] : [];
}

/** The one way for what others said to enter the main history. */
export function takeIn(state: State, messages: HistoryMessage[]): void {
  noteSources(state, messages.flatMap(sourcesOfMessage));
  mainAgent(state).history.push(...messages);
}
