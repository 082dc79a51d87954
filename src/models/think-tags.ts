// A server with no parser for its model's reasoning leaves it at the start of the answer, between tags.

const TAGS = ['think', 'thinking', 'thought'];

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
      const tag = TAGS.find((name) => start.startsWith(`<${name}>`));
      if (!tag) {
        inAnswer = !TAGS.some((name) => `<${name}>`.startsWith(start));
        return inAnswer ? (hasThought ? start : held) : '';
      }
      [held, closingTag, hasThought] = [start, `</${tag}>`, true];
    }
  }

  return { push, flush: () => (inAnswer || closingTag ? '' : held.trim()) };
}
