import type { LanguageModelV3StreamPart, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { withMarkedNumbers } from './providers/gemini-numbers.ts';
import { createThinkFilter, withoutUnopenedThinking } from './think-tags.ts';
import { ModelError, type ReplyPart, type StreamedReply } from './types.ts';

type Finish = Extract<LanguageModelV3StreamPart, { type: 'finish' }>;
type TextBlock = Extract<ReplyPart, { text: string }>;

/** Several times what any model writes in one reply. */
const MAX_REPLY_CHARS = 2_000_000;
const MAX_CALLS = 200;

/** Some models write a tool's name with the markup of their own prompt around it. */
const NAME_DEBRIS = /^\s*(functions|default_api)[./:]|<\|.*$/gs;

/** The stream ended without the provider saying that the reply was complete. */
export class UnfinishedError extends Error {}

export interface ReplyBuilder {
  add(part: LanguageModelV3StreamPart): void;
  finish(): StreamedReply;
}

/** Puts a reply together from the parts of its stream. */
export function createReplyBuilder(onText: (delta: string) => void): ReplyBuilder {
  const parts: ReplyPart[] = [];
  const open = { text: new Map<string, TextBlock>(), reasoning: new Map<string, TextBlock>() };
  const answer = createThinkFilter();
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

  function addText(event: Parameters<typeof block>[1], text: string) {
    block('text', event).text += text;
    if (text) onText(text);
  }

  const size = { text: 0, arguments: 0, calls: 0 };
  /** Some providers stream a call's arguments before they give the call, and others do not. */
  function measure(event: LanguageModelV3StreamPart) {
    if ('delta' in event) size.text += event.delta.length;
    if (event.type === 'tool-call')
      Object.assign(size, { arguments: size.arguments + event.input.length, calls: size.calls + 1 });
    if (Math.max(size.text, size.arguments) <= MAX_REPLY_CHARS && size.calls <= MAX_CALLS) return;
    const limit = size.calls > MAX_CALLS ? `${MAX_CALLS} calls` : `${MAX_REPLY_CHARS} characters`;
    throw new ModelError('cut', `The model’s reply is over the limit of ${limit}.`, 'Ask for less at a time.');
  }

  function add(event: LanguageModelV3StreamPart) {
    measure(event);
    switch (event.type) {
      case 'text-start':
        block('text', event);
        break;
      case 'text-delta':
        addText(event, answer.push(event.delta));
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
          toolName: toolName.replace(NAME_DEBRIS, ''),
          input: unquoted(withMarkedNumbers(input)),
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

  return {
    add,
    finish() {
      addText({ id: '' }, answer.flush());
      return toReply(parts, finish);
    },
  };
}

/** Some models write their arguments as a JSON string that holds the object, and a gateway may quote that once more. */
function unquoted(input: string): string {
  try {
    let json = input;
    while (/^\s*"/.test(json)) json = JSON.parse(json);
    return /^\s*(\{|$)/.test(json) ? json : input;
  } catch {
    return input;
  }
}

function toReply(parts: ReplyPart[], finish: Finish | undefined): StreamedReply {
  if (!finish) throw new UnfinishedError();
  const { unified, raw } = finish.finishReason;
  // Some packages make up a finish when the connection closes; only a real one has a reason behind it.
  if (unified === 'error' || (unified === 'other' && raw === undefined)) throw new UnfinishedError(raw);
  if (unified === 'content-filter' || raw === 'content_filter') {
    throw new ModelError('refusal', 'The model refused to answer, or its content filter stopped it. Try other words.');
  }
  const first = parts.find((part): part is TextBlock => part.type === 'text');
  if (first) first.text = withoutUnopenedThinking(first.text);
  // A call that was cut off before its arguments would pass for one that needs none.
  const last = parts.findLast((part) => part.type === 'tool-call');
  if (unified === 'length' && last && /^\s*(\{\})?$/.test(last.input)) last.input = '{';
  const { inputTokens, outputTokens } = finish.usage;
  return {
    // Anthropic rejects a history that holds a blank text block.
    parts: parts.filter((part) => part.type !== 'text' || /\S/.test(part.text)),
    usage: {
      input: inputTokens.total ?? 0,
      output: outputTokens.total ?? 0,
      cached: inputTokens.cacheRead ?? 0,
      cacheWrite: inputTokens.cacheWrite || undefined,
    },
    truncated: unified === 'length',
  };
}
