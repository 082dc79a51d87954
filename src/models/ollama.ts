// Ollama cuts a prompt that is longer than its window, and says nothing. Its OpenAI endpoint cannot ask for a larger one.
import type { ModelTarget } from './setup.ts';

const LOAD_MS = 120_000;

interface LoadedModels {
  models?: { name?: string; context_length?: number }[];
}

export async function ollamaWindowProblem(target: ModelTarget, tokens: number): Promise<string | undefined> {
  const { spec, modelId } = target;
  // These run at ollama.com, with their whole window.
  if (/[:-]cloud$/.test(modelId) || target.baseURL?.startsWith('https://ollama.com/')) return undefined;
  const window = await windowOf(target).catch(() => undefined);
  if (window && window >= tokens) return undefined;
  const found = window
    ? `Ollama gives ${spec} a context window of ${window} tokens`
    : `Ollama did not say what context window it gives ${spec}, and its default can be as low as 4096 tokens`;
  return (
    `${found}. Skein sends up to ${tokens}, and Ollama cuts the rest in silence. ` +
    'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, and set limits.context_tokens in skein.yaml to the same.'
  );
}

/** Only a model that is loaded has a window, and a request with no prompt loads one. */
async function windowOf({ baseURL = '', apiKey, modelId }: ModelTarget): Promise<number | undefined> {
  async function request(path: string, body?: object): Promise<LoadedModels> {
    const response = await fetch(baseURL.replace(/\/v\d\w*$/, path), {
      headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
      signal: AbortSignal.timeout(LOAD_MS),
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    return (await response.json()) as LoadedModels;
  }
  const loaded = async () =>
    (await request('/api/ps')).models?.find(({ name }) => name === modelId || name === `${modelId}:latest`);
  const model = (await loaded()) ?? (await request('/api/generate', { model: modelId, stream: false }).then(loaded));
  return model?.context_length;
}
