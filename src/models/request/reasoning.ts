// Reasoning, signatures and item ids mean something only to the model that wrote them.
import { createHash } from 'node:crypto';
import type { LanguageModelV3Message } from '@ai-sdk/provider';
import type { Dialect } from '../dialect.ts';
import type { Message, MessageOf } from '../types.ts';

/**
 * Leaves each reply whole where it is still valid, and otherwise keeps only its words and calls. `preamble` is what the
 * request has before its messages.
 */
export function replayReasoning(
  spec: string,
  { bindsReasoning, foreignCall, reasonsBeforeCalls }: Dialect,
  preamble: object,
  history: Message[],
): { messages: LanguageModelV3Message[]; prefix?: string } {
  const hash = bindsReasoning && createHash('sha256').update(JSON.stringify(preamble));
  const prefix = () => hash?.copy().digest('base64url').slice(0, 22);

  function replay({ origin, content }: MessageOf<'assistant'>): MessageOf<'assistant'> {
    const isValid = origin?.model === spec && (!bindsReasoning || origin.prefix === prefix());
    if (isValid) return { role: 'assistant', content };
    const plain = content
      .filter(({ type }) => type !== 'reasoning')
      .map((part) => ({ ...part, providerOptions: part.type === 'tool-call' ? foreignCall : undefined }));
    return { role: 'assistant', content: plain };
  }

  const has = (type: string, { content }: Message) => content.some((part) => part.type === type);
  const demandsReasoning =
    reasonsBeforeCalls &&
    history.some(
      (message) => message.role === 'assistant' && message.origin?.model === spec && has('reasoning', message),
    );

  function withReasoning(reply: MessageOf<'assistant'>): MessageOf<'assistant'> {
    if (!demandsReasoning || !has('tool-call', reply) || has('reasoning', reply)) return reply;
    return { ...reply, content: [{ type: 'reasoning', text: '(None was recorded.)' }, ...reply.content] };
  }

  const messages = history.map((stored) => {
    const message = stored.role === 'assistant' ? withReasoning(replay(stored)) : stored;
    for (const part of hash ? message.content : []) {
      const bytes = part.type === 'file' && part.data instanceof Uint8Array && part.data;
      hash?.update(bytes || JSON.stringify([message.role, part]));
    }
    return message;
  });
  return { messages, prefix: prefix() };
}
