// Finds known values in text. One regular expression over them all would slow down with each sign-in, and then be refused.

/** A value is looked up by this many of its first characters. A shorter one is found only as a whole word. */
export const MIN_LENGTH = 6;

/** Where something starts and ends in a text. */
export type Range = [start: number, end: number];

export interface ValueSearch {
  add(value: string): void;
  /** In order of their starts. They may overlap. */
  find(text: string): Range[];
}

const LINE_BREAK = /(?:\r?\n|(?:\\r)?\\n)[ \t]{0,40}/y;

// Each character moves five bits up, so after six it has left the hash.
const roll = (hash: number, code: number) => ((hash << 5) ^ code) & 0x3fffffff;
const slotOf = (hash: number) => Math.imul(hash, 0x9e3779b1) >>> 16;

export function createValueSearch(): ValueSearch {
  const byHash = new Map<number, string[]>();
  // Rules out nearly every place in a text without a look into the map.
  const slots = new Uint8Array(2 ** 16);

  return {
    add(value) {
      if (value.length < MIN_LENGTH) return;
      // A line may also end within its first characters.
      for (let cut = 1; cut <= MIN_LENGTH; cut++) {
        const start = `${value.slice(0, cut)}\n${value.slice(cut, MIN_LENGTH)}`;
        let hash = 0;
        for (let at = 0; at < MIN_LENGTH; at++) hash = roll(hash, start.charCodeAt(at));
        slots[slotOf(hash)] = 1;
        if (!byHash.get(hash)?.push(value)) byHash.set(hash, [value]);
      }
    },

    find(text) {
      const ranges: Range[] = [];
      if (byHash.size === 0) return ranges;
      for (let at = 0, hash = 0; at < text.length; at++) {
        hash = roll(hash, text.charCodeAt(at));
        const start = at + 1 - MIN_LENGTH;
        if (!slots[slotOf(hash)] || start < 0) continue;
        for (const value of byHash.get(hash) ?? []) {
          const end = endOf(value, text, start);
          if (end) ranges.push([start, end]);
        }
      }
      return ranges;
    },
  };
}

/** A value also counts where it is wrapped over lines, and where an ellipsis shows that it was clipped. */
function endOf(value: string, text: string, start: number): number | undefined {
  let at = start;
  for (let index = 0; index < value.length; index++, at++) {
    if (text[at] === value[index]) continue;
    if (index === 0) return undefined;
    if (index >= MIN_LENGTH && (text[at] === '…' || text.startsWith('...', at))) return at;
    LINE_BREAK.lastIndex = at;
    if (!LINE_BREAK.test(text) || text[LINE_BREAK.lastIndex] !== value[index]) return undefined;
    at = LINE_BREAK.lastIndex;
  }
  return at;
}

/** For the few values under `MIN_LENGTH`. Inside a longer word or number, such a value is there by chance. */
export function createWordSearch(): ValueSearch {
  const words: string[] = [];
  const isInWord = (character: string) => /[\p{L}\p{N}]/u.test(character);
  return {
    add: (word) => void words.push(word),
    find(text) {
      const ranges: Range[] = [];
      for (const word of words) {
        for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
          // A password follows its flag directly in `mysql -pWORD`.
          const starts = !isInWord(text.charAt(at - 1)) || text.charAt(at - 2) === '-';
          if (starts && !isInWord(text.charAt(at + word.length))) ranges.push([at, at + word.length]);
        }
      }
      return ranges.sort(([a], [b]) => a - b);
    },
  };
}
