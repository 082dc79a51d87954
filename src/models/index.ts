import type { LanguageModelV3 } from '@ai-sdk/provider';
import { systemClock } from '../common/clock.ts';
import { askWithRetries } from './retry.ts';
import { type Env, type ModelTarget, resolveTarget } from './setup.ts';
import { ModelError, type Models, type RetryLimits } from './types.ts';

export { checkModelName } from './setup.ts';
export type { ModelErrorKind, ModelReply, ModelRequest, Models, ModelTool, ReplyPart } from './types.ts';
export { ModelError };

// A reasoning model may think for minutes in silence, and Node's fetch gives up by itself after five.
const LIMITS: RetryLimits = { attempts: 5, firstWaitMs: 500, maxWaitMs: 60_000, silenceMs: 240_000 };

export function createModels(env: Env, overrides: Partial<RetryLimits> = {}, clock = systemClock): Models {
  const limits = { ...LIMITS, ...overrides };
  const loaded = new Map<string, Promise<LanguageModelV3>>();

  function load(spec: string, { provider, baseURL, apiKey, modelId }: ModelTarget): Promise<LanguageModelV3> {
    const model = loaded.get(spec) ?? provider.load({ baseURL, apiKey }, modelId);
    loaded.set(spec, model);
    return model;
  }

  return {
    missingSetup(spec) {
      const target = resolveTarget(spec, env);
      return typeof target === 'string' ? target : undefined;
    },
    async ask(spec, request) {
      const target = resolveTarget(spec, env);
      if (typeof target === 'string') throw new ModelError('setup', target);
      return askWithRetries(await load(spec, target), target, request, limits, clock);
    },
    async warm(spec) {
      const target = resolveTarget(spec, env);
      if (spec && typeof target !== 'string') await load(spec, target);
    },
  };
}
