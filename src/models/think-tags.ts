// A server with no parser for its model's reasoning leaves it at the start of the answer, between tags.

const TAGS = ['<think>', '<thinking>', '<thought>', '<reasoning>', '[THINK]'];

const MAX_LEADING_SPACE = 100;

export interface ThinkFilter {
  /** Takes the next piece of a reply's text, and returns what can be shown by now. */
  push(delta: string): string;
  /** What was held back in case it became a tag. */
  flush(): string;
}

/** Only tags before the answer count, so that an answer can speak of them. */
export function createThinkFilter(): ThinkFilter {
  let held = '';
  let closingTag: string | undefined;
  let hasThought = false;
  let inAnswer = false;

  function push(delta: string): string {
    if (inAnswer) return delta;
    held += delta;
    for (;;) {
      if (closingTag) {
        const end = held.indexOf(closingTag);
        held = end < 0 ? held.slice(-closingTag.length) : held.slice(end + closingTag.length);
        if (end < 0) return '';
        closingTag = undefined;
      }
      const start = held.trimStart();
      if (!start) held = held.slice(-MAX_LEADING_SPACE);
      const tag = TAGS.find((name) => start.startsWith(name));
      if (!tag) {
        inAnswer = !TAGS.some((name) => name.startsWith(start));
        return inAnswer ? (hasThought ? start : held) : '';
      }
      [held, closingTag, hasThought] = [start, `${tag.charAt(0)}/${tag.slice(1)}`, true];
    }
  }

  return { push, flush: () => (inAnswer || closingTag ? '' : held.trim()) };
}

/**
 * Some prompt templates write the opening tag themselves. Only the closing one then shows that the text before it was
 * thinking, which may have been streamed by then, and is replaced.
 */
export function withoutUnopenedThinking(text: string): string {
  const end = text.search(/<\/think>[ \t]*\n/);
  const before = text.slice(0, Math.max(0, end));
  const isInCode = before.split('```').length % 2 === 0;
  return end < 0 || isInCode || before.includes('<think>') ? text : text.slice(end + '</think>'.length).trimStart();
}
