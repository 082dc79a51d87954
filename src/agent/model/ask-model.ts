import { ModelError, type ModelErrorKind, type ModelReply, type ModelRequest } from '../../models/index.ts';
import type { Agent } from '../../session/agents.ts';
import { type HistoryMessage, hasReasoning, withoutImages, withoutReasoning } from '../../session/history.ts';
import type { MoveContext } from '../context.ts';
import { imagesOf } from './messages.ts';

/** The failures that lie with the provider, and not with the request or the operator's keys. */
const FALLS_BACK: ModelErrorKind[] = ['unavailable', 'cut', 'credit', 'retired'];

/** Asks `model`, or `fallback_model` if that cannot answer. */
export async function askModel(
  { config, models, session, signal }: MoveContext,
  model: string,
  asked: Omit<ModelRequest, 'signal'>,
): Promise<ModelReply> {
  const request = { ...asked, maxOutputTokens: config.limits.max_output_tokens };
  const fallback = config.fallback_model;
  if (!fallback || fallback === model || models.missingSetup(fallback))
    return models.ask(model, { ...request, signal });

  // The later steps of a run do not each wait out the same outage.
  const hasFailed = () => session.state.run?.failedModels?.includes(model);
  let hasShownText = false;
  const show = (delta: string) => {
    hasShownText = true;
    request.onText?.(delta);
  };
  const onText = request.onText && show;
  try {
    return await models.ask(model, { ...request, signal, onText, attempts: hasFailed() ? 1 : undefined });
  } catch (error) {
    if (!(error instanceof ModelError) || !FALLS_BACK.includes(error.kind) || hasShownText) throw error;
    await session.append(() => (hasFailed() ? [] : [{ type: 'fallback_used', model, fallback, reason: error.reason }]));
    return models.ask(fallback, { ...request, signal });
  }
}

const IMAGES = {
  event: 'images_refused',
  isIn: (message: HistoryMessage) => imagesOf(message).length > 0,
  without: withoutImages,
} as const;
const REASONING = { event: 'reasoning_refused', isIn: hasReasoning, without: withoutReasoning } as const;

/**
 * One broken image, or reasoning that its provider no longer takes, would fail every later model turn of the thread too. So a
 * request that is refused is made again without each and then without both, and what had to go stays out.
 */
export async function askWithLess(
  { session }: MoveContext,
  agent: Agent,
  model: string,
  ask: (history: HistoryMessage[]) => Promise<ModelReply>,
  refusal: unknown,
): Promise<ModelReply> {
  let error = refusal;
  for (const parts of [[IMAGES], [REASONING], [IMAGES, REASONING]]) {
    if (!(error instanceof ModelError && error.kind === 'request')) break;
    if (!parts.every(({ isIn }) => agent.history.some(isIn))) continue;
    try {
      const reply = await ask(parts.reduce((history, { without }) => without(history), agent.history));
      // What only the fallback refuses is kept for the model itself.
      if (reply.model === model) await session.append(parts.map(({ event }) => ({ type: event, agent: agent.id })));
      return reply;
    } catch (next) {
      error = next;
    }
  }
  throw error;
}
