import { systemClock } from '../common/clock.ts';
import type { Env } from '../config/environment.ts';
import { InputError } from '../config/errors.ts';
import { rereadFiles } from '../config/file-variables.ts';
import { fetchReportingBytes } from './arriving-bytes.ts';
import { ollamaWindowProblem } from './ollama.ts';
import type { StreamingModel } from './providers/types.ts';
import { offerTools } from './request/tools.ts';
import { askWithRetries } from './retry.ts';
import { type ModelTarget, resolveTarget } from './setup.ts';
import { ModelError, type Models, type RetryLimits } from './types.ts';

export { SUGGESTED_MODEL } from './providers/index.ts';
export { checkModelName } from './setup.ts';
export type {
  Message,
  MessageOf,
  ModelErrorKind,
  ModelReply,
  ModelRequest,
  Models,
  ModelTool,
  ReplyPart,
} from './types.ts';
export { ModelError };

// A reasoning model may think for minutes in silence, and Node's fetch gives up by itself after five.
const LIMITS: RetryLimits = { attempts: 5, firstWaitMs: 500, maxWaitMs: 60_000, silenceMs: 240_000 };

export function createModels(env: Env, overrides: Partial<RetryLimits> = {}, clock = systemClock): Models {
  const limits = { ...LIMITS, ...overrides };
  const loaded = new Map<string, Promise<StreamingModel>>();

  const targets = new Map<string | undefined, ModelTarget>();
  let filesVersion = 0;

  function targetOf(spec: string | undefined): ModelTarget | string {
    // A model keeps the key that it was loaded with.
    const version = rereadFiles(env);
    if (version !== filesVersion) for (const cache of [targets, loaded]) cache.clear();
    filesVersion = version;
    try {
      const target = targets.get(spec) ?? resolveTarget(spec, env);
      if (typeof target !== 'string') targets.set(spec, target);
      return target;
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }

  function load({ spec, provider, baseURL, apiKey, modelId }: ModelTarget): Promise<StreamingModel> {
    const model = loaded.get(spec) ?? provider.load({ baseURL, apiKey, fetch: fetchReportingBytes }, modelId, env);
    loaded.set(spec, model);
    return model;
  }

  return {
    missingSetup(spec) {
      const target = targetOf(spec);
      return typeof target === 'string' ? target : undefined;
    },
    async ask(spec, request) {
      const target = targetOf(spec);
      if (typeof target === 'string') throw new ModelError('setup', target);
      const model = await load(target).catch((error) => {
        throw error instanceof InputError ? new ModelError('setup', error.message) : error;
      });
      return askWithRetries(model, target, request, limits, clock);
    },
    leftOut(spec, tools) {
      const target = targetOf(spec);
      return typeof target === 'string' ? [] : offerTools(target.dialect, tools).leftOut;
    },
    async windowProblem(spec, tokens) {
      const target = targetOf(spec);
      return typeof target !== 'string' && spec.startsWith('ollama/') ? ollamaWindowProblem(target, tokens) : undefined;
    },
    async warm(spec) {
      const target = targetOf(spec);
      if (typeof target !== 'string') await load(target);
    },
  };
}
export { portableSchema } from './request/portable-schema.ts';
