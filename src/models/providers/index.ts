import { CLAUDE, GEMINI, isClaude, MISTRAL } from '../dialect.ts';
import { loadCompatible, loadOpenRouter } from './chat-completions.ts';
import { azure, bedrock, vertex } from './clouds.ts';
import { markingNumbers } from './gemini-numbers.ts';
import type { Provider } from './types.ts';

/** The model that Skein names wherever it suggests one. */
export const SUGGESTED_MODEL = 'anthropic/claude-sonnet-5-5';

const versioned = (version: string) => (url: string) => (/\/v\d\w*$/.test(url) ? url : `${url}/${version}`);

/** OLLAMA_HOST is often a bare `host` or `host:port`. */
function ollamaUrl(host: string): string {
  if (host.includes('://')) return versioned('v1')(host);
  return versioned('v1')(`http://${/:\d+(\/|$)/.test(host) ? host : host.replace(/\/|$/, ':11434$&')}`);
}

const providers: Record<string, Provider> = {
  anthropic: {
    label: 'Anthropic',
    keyVariables: ['ANTHROPIC_API_KEY'],
    urlVariables: ['ANTHROPIC_BASE_URL'],
    defaultUrl: 'https://api.anthropic.com',
    completeUrl: versioned('v1'),
    dialect: () => ({ ...CLAUDE, cacheMarker: { anthropic: { cacheControl: { type: 'ephemeral' } } } }),
    load: async (settings, modelId) => (await import('@ai-sdk/anthropic')).createAnthropic(settings)(modelId),
  },
  openai: {
    label: 'OpenAI',
    keyVariables: ['OPENAI_API_KEY'],
    urlVariables: ['OPENAI_BASE_URL'],
    defaultUrl: 'https://api.openai.com/v1',
    // The session's log is the only history, so nothing is left with the provider.
    dialect: () => ({ callOptions: { openai: { store: false } }, strictTools: false }),
    load: async (settings, modelId) => (await import('@ai-sdk/openai')).createOpenAI(settings).responses(modelId),
  },
  google: {
    label: 'Google',
    keyVariables: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    urlVariables: ['GOOGLE_GENERATIVE_AI_BASE_URL', 'GOOGLE_GEMINI_BASE_URL'],
    defaultUrl: 'https://generativelanguage.googleapis.com',
    completeUrl: versioned('v1beta'),
    dialect: () => GEMINI,
    load: async (settings, modelId) =>
      (await import('@ai-sdk/google')).createGoogleGenerativeAI({ ...settings, fetch: markingNumbers(settings.fetch) })(
        modelId,
      ),
  },
  ollama: {
    label: 'Ollama',
    keyVariables: ['OLLAMA_API_KEY'],
    keyOptional: true,
    urlVariables: ['OLLAMA_HOST', 'OLLAMA_BASE_URL'],
    defaultUrl: '127.0.0.1',
    completeUrl: ollamaUrl,
    load: loadCompatible,
  },
  openrouter: {
    label: 'OpenRouter',
    keyVariables: ['OPENROUTER_API_KEY'],
    urlVariables: ['OPENROUTER_BASE_URL'],
    defaultUrl: 'https://openrouter.ai/api/v1',
    dialect: (modelId) =>
      isClaude(modelId) ? { cacheMarker: { openrouter: { cacheControl: { type: 'ephemeral' } } } } : {},
    load: loadOpenRouter,
  },
  bedrock,
  azure,
  vertex,
  groq: {
    label: 'Groq',
    keyVariables: ['GROQ_API_KEY'],
    urlVariables: ['GROQ_BASE_URL'],
    defaultUrl: 'https://api.groq.com',
    completeUrl: versioned('openai/v1'),
    dialect: () => ({ maxImages: 5, maxTools: 128 }),
    load: async (settings, modelId) => (await import('@ai-sdk/groq')).createGroq(settings)(modelId),
  },
  mistral: {
    label: 'Mistral',
    keyVariables: ['MISTRAL_API_KEY'],
    urlVariables: ['MISTRAL_BASE_URL'],
    defaultUrl: 'https://api.mistral.ai',
    completeUrl: versioned('v1'),
    dialect: () => MISTRAL,
    load: async (settings, modelId) => (await import('@ai-sdk/mistral')).createMistral(settings)(modelId),
  },
  compatible: {
    label: 'The model server',
    keyVariables: ['OPENAI_COMPATIBLE_API_KEY'],
    keyOptional: true,
    urlVariables: ['OPENAI_COMPATIBLE_BASE_URL'],
    required: () => [['OPENAI_COMPATIBLE_BASE_URL']],
    dialect: () => ({ reasonsBeforeCalls: true }),
    load: loadCompatible,
  },
};

export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(Object.entries(providers));
