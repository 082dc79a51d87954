import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { ModelError, type ModelReply, type ModelRequest, type ReplyPart } from './types.ts';

type Listener = Pick<ModelRequest, 'signal' | 'onText'>;
type Finish = Extract<LanguageModelV3StreamPart, { type: 'finish' }>;
type TextBlock = Extract<ReplyPart, { text: string }>;

const SILENCE_CHECKS = 10;

/** The stream ended without the provider saying that the reply was complete. */
export class UnfinishedError extends Error {}

/** Makes one attempt. Errors of the provider's package pass through as they are. */
export async function streamReply(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  { signal, onText }: Listener,
  silenceMs: number,
): Promise<ModelReply> {
  signal.throwIfAborted();
  const connection = new AbortController();
  const abort = () => connection.abort(signal.reason);
  signal.addEventListener('abort', abort);

  // A token only resets a counter, which is far cheaper than resetting a timer.
  let quietChecks = 0;
  const watchdog = setInterval(() => {
    if (++quietChecks <= SILENCE_CHECKS) return;
    const message = `The model sent nothing for ${silenceMs / 1000} s, so I stopped waiting. Ask again.`;
    connection.abort(new ModelError('unavailable', message));
  }, silenceMs / SILENCE_CHECKS);

  try {
    const { stream } = await model.doStream({ ...options, abortSignal: connection.signal });
    return await collect(stream, onText, () => {
      quietChecks = 0;
    });
  } catch (error) {
    connection.signal.throwIfAborted();
    // Hang up, or the provider goes on writing and billing.
    connection.abort();
    throw error;
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener('abort', abort);
  }
}

async function collect(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  onText: Listener['onText'],
  onActivity: () => void,
): Promise<ModelReply> {
  const parts: ReplyPart[] = [];
  const open = { text: new Map<string, TextBlock>(), reasoning: new Map<string, TextBlock>() };
  let finish: Finish | undefined;

  function block(
    type: TextBlock['type'],
    event: { id: string; providerMetadata?: SharedV3ProviderOptions },
  ): TextBlock {
    let part = open[type].get(event.id);
    if (!part) {
      part = { type, text: '' };
      open[type].set(event.id, part);
      parts.push(part);
    }
    if (event.providerMetadata) part.providerOptions = event.providerMetadata;
    return part;
  }

  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    const event = next.value;
    onActivity();
    switch (event.type) {
      case 'text-start':
        block('text', event);
        break;
      case 'text-delta':
        block('text', event).text += event.delta;
        if (event.delta) onText(event.delta);
        break;
      case 'text-end':
        block('text', event);
        open.text.delete(event.id);
        break;
      case 'reasoning-start':
        block('reasoning', event);
        break;
      case 'reasoning-delta':
        block('reasoning', event).text += event.delta;
        break;
      case 'reasoning-end':
        block('reasoning', event);
        open.reasoning.delete(event.id);
        break;
      case 'tool-call': {
        const { type, toolCallId, toolName, input, providerMetadata } = event;
        parts.push({
          type,
          toolCallId,
          toolName,
          input,
          ...(providerMetadata && { providerOptions: providerMetadata }),
        });
        break;
      }
      case 'finish':
        finish = event;
        break;
      case 'error':
        throw event.error;
    }
  }
  return toReply(parts, finish);
}

function toReply(parts: ReplyPart[], finish: Finish | undefined): ModelReply {
  if (!finish) throw new UnfinishedError();
  const { unified, raw } = finish.finishReason;
  // Some packages make up a finish when the connection closes; only a real one has a reason behind it.
  if (unified === 'error' || (unified === 'other' && raw === undefined)) throw new UnfinishedError(raw);
  if (unified === 'content-filter') {
    throw new ModelError('refusal', 'The model refused to answer, or its content filter stopped it. Try other words.');
  }
  const { inputTokens, outputTokens } = finish.usage;
  return {
    // Anthropic rejects a history that holds a blank text block.
    parts: parts.filter((part) => part.type !== 'text' || /\S/.test(part.text)),
    usage: { input: inputTokens.total ?? 0, output: outputTokens.total ?? 0, cached: inputTokens.cacheRead ?? 0 },
    truncated: unified === 'length',
  };
}
