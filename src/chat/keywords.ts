import { withoutCodeMarks, withoutInvisibles } from '../recipes/words.ts';

export const KEYWORDS = {
  help: 'What you can do here',
  recipes: 'The recipes that you can run. Add words to search them',
  skills: 'The skills that the agent can load',
  tools: 'Each tool, and how far it has come',
  trace: 'The timeline of a thread',
  timeline: "A thread's story as Markdown, for a post-mortem",
  stop: 'Stop the run, and withdraw its cards',
  new: 'Begin a fresh session in this thread',
  mute: 'In this thread, answer only when mentioned',
  unmute: 'Follow this thread again',
  usage: 'Tokens spent',
  approvals: 'The cards that wait for you',
  runs: 'The latest runs. Add open, or the name of a recipe',
  schedules: 'Each schedule, its spend and its next run. Add trial, pause, resume, delete or take, and its name',
  freeze: 'The freezes that are on, and the next. To start one: freeze NAME 4h REASON',
  unfreeze: 'Lift a freeze: unfreeze NAME',
  disconnect: 'Forget the accounts that you signed in with',
};

/** Slash commands alone, and only with `api.people`. */
export const TOKEN_WORDS = {
  token: 'Make a token for your coding agent: token NAME',
  tokens: 'Your tokens. To end one: tokens revoke NAME',
};

export type Keyword = keyof typeof KEYWORDS;

// People in a hurry do not type the bare word.
const STOP = /^(?:(?:hey|please|wait|no|skein)[ ,:]+){0,2}(?:stop|cancel|abort)(?:,? (?:it|that|now|please|stop))*$/;

/** The command that `text` is, if it is nothing else: "Stop!" is one, and "stop the server" is not. */
export function keywordOf(text: string): Keyword | undefined {
  const word =
    text.length < 40 &&
    withoutInvisibles(text)
      .toLowerCase()
      .replace(/\s+/g, ' ')
      .replace(/^[ ,:;–—"“`*_-]+|[ .!?"”`*_]+$/g, '');
  if (word && STOP.test(word)) return 'stop';
  return word && Object.hasOwn(KEYWORDS, word) ? (word as Keyword) : undefined;
}

const EMPHASIS = /^(\*{1,3}|_{1,2})(?=[^\s*])(.*\S)\1$/s;

/** A command or a word that was pasted as code, in bold or in italics, as it would have been typed. */
export function withoutFormatting(text: string): string {
  const visible = withoutInvisibles(text).trim();
  const [, mark = '', inner] = EMPHASIS.exec(visible) ?? [];
  // In "*run* find *api*" the first mark is closed early, and the last belongs to a value.
  const isWhole = inner !== undefined && !inner.includes(`${mark} `);
  return withoutCodeMarks(isWhole ? inner : visible);
}

/** A text's first word, and the rest. Either may have been pasted with formatting. */
export function firstWord(text: string): [string, string] {
  const [, word = '', rest = ''] = withoutFormatting(text).match(/^(\S+)\s*(.*)$/s) ?? [];
  return [withoutFormatting(word), rest];
}

// What is left around a mention in "@Skein: run …" or "Hey @Skein, please run …".
const ADDRESS = /^(?:[\s,:;.!–—-]|(?:hey|hi|hello|please)(?=[\s,:!])){1,20}/i;

/** What a message says from the point where a command would begin. */
export const withoutAddress = (text: string): string => withoutFormatting(withoutFormatting(text).replace(ADDRESS, ''));

export const meansStop = (text: string): boolean => keywordOf(text) === 'stop';
