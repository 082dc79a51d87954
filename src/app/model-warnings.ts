import type { Services } from '../agent/index.ts';

/** What is wrong with the configured models, and does not stop them from answering. */
export async function modelWarnings({ models, settings }: Services): Promise<string[]> {
  const { model, fallback_model, limits } = settings.current;
  const missing = fallback_model && models.missingSetup(fallback_model);
  const windows = [model, fallback_model].map((spec) => spec && models.windowProblem(spec, limits.context_tokens));
  const warnings = [missing && `fallback_model is not used. ${missing}`, ...(await Promise.all(windows))];
  return warnings.filter((warning): warning is string => Boolean(warning));
}
