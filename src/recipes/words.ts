export interface ShellWord {
  /** With quotes and escapes removed. */
  text: string;
  /** As typed. */
  source: string;
  /** The white space before it. */
  gap: string;
  /** Whether it opens a quote that nothing closes. */
  unclosed: boolean;
}

/** Without the zero-width spaces, soft hyphens and marks of direction that come along with pasted text. */
export const withoutInvisibles = (text: string): string =>
  text.replace(/[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g, '');

/** Undoes what phones, chat clients and word processors do to typed text. */
export function normaliseTyping(text: string): string {
  return withoutInvisibles(text)
    .replace(/[\u2010\u2011]/g, '-')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/[“”„‟]/g, '"')
    .replace(/[‘’‚‛]/g, "'")
    .replace(/(?<!\S)[—–][—–-]?(?=\p{L})/gu, '--');
}

/** A command that was pasted as code, as it would have been typed. */
export const withoutCodeMarks = (text: string): string => /^\s*(`{1,3})([^`]+)\1\s*$/.exec(text)?.[2]?.trim() ?? text;

// An apostrophe between two letters, as in "don't", neither opens nor closes a quote.
const APOSTROPHE = String.raw`(?<=[\p{L}\p{N}])'(?=\p{L})`;
// Chat marks pasted code with backticks. Around a whole value they quote it.
const CODE = '(?<![^\\s=])(`{1,3})([^`]+)\\1(?!\\S)';
// The quotes that French, Russian, Chinese and Japanese keyboards type. They too quote only around a whole value.
const OTHER_QUOTES = String.raw`(?<![^\s=])[«「＂]([^«»「」＂]*)[»」＂](?!\S)`;
const PART = new RegExp(
  String.raw`${APOSTROPHE}|${CODE}|${OTHER_QUOTES}|"((?:\\.|[^"\\])*)"|'((?:${APOSTROPHE}|[^'])*)'|\\([\s"'\\])|(["'])|(\s+)|.`,
  'gsu',
);

/** Splits as a shell does. Nothing is expanded, and a backslash escapes only a space, a quote or itself. */
export function splitWords(text: string): ShellWord[] {
  const words: ShellWord[] = [];
  let word: ShellWord | undefined;
  let gap = '';
  for (const [source, , code, other, double, single, escaped, stray, space] of text.matchAll(PART)) {
    if (space) {
      gap = space;
      word = undefined;
      continue;
    }
    if (!word) {
      word = { text: '', source: '', gap, unclosed: false };
      words.push(word);
    }
    word.text +=
      code?.replace(/^\n|\n$/g, '') ??
      other?.trim() ??
      double?.replace(/\\(["\\])/g, '$1') ??
      single ??
      escaped ??
      source;
    word.source += source;
    word.unclosed ||= stray !== undefined;
  }
  return words;
}
