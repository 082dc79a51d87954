import { ModelError, type ModelErrorKind, type ModelReply, type ModelRequest } from '../models/index.ts';
import type { MoveContext } from './context.ts';

/** The failures that lie with the provider, and not with the request or the operator's keys. */
const FALLS_BACK: ModelErrorKind[] = ['unavailable', 'cut', 'credit', 'retired'];

/** Asks `model`, or `fallback_model` if that cannot answer. */
export async function askModel(
  { config, models, session, signal }: MoveContext,
  model: string,
  request: Omit<ModelRequest, 'signal'>,
): Promise<ModelReply> {
  const fallback = config.fallback_model;
  if (!fallback || fallback === model || models.missingSetup(fallback))
    return models.ask(model, { ...request, signal });

  // The later steps of a run do not each wait out the same outage.
  const hasFailed = () => session.state.run?.failedModels?.includes(model);
  let hasShownText = false;
  const onText = (delta: string) => {
    hasShownText = true;
    request.onText(delta);
  };
  try {
    return await models.ask(model, { ...request, signal, onText, attempts: hasFailed() ? 1 : undefined });
  } catch (error) {
    if (!(error instanceof ModelError) || !FALLS_BACK.includes(error.kind) || hasShownText) throw error;
    await session.append(() => (hasFailed() ? [] : [{ type: 'fallback_used', model, fallback, reason: error.reason }]));
    return models.ask(fallback, { ...request, signal });
  }
}
