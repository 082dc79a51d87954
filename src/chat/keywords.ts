import { withoutCodeMarks } from '../recipes/words.ts';

export const KEYWORDS = {
  help: 'What you can do here',
  recipes: 'The recipes that you can run',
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
  schedules: 'Each schedule, its spend and its next run. Add trial, pause, resume, delete or take, and its name',
  freeze: 'The freezes that are on, and the next. To start one: freeze NAME 4h REASON',
  unfreeze: 'Lift a freeze: unfreeze NAME',
  disconnect: 'Forget the accounts that you signed in with',
};

export type Keyword = keyof typeof KEYWORDS;

// People in a hurry do not type the bare word.
const STOP = /^(?:(?:please|wait|no|skein),? )?(?:stop|cancel|abort)(?:,? (?:it|that|now|please|stop))*$/;

/** The command that `text` is, if it is nothing else: "Stop!" is one, and "stop the server" is not. */
export function keywordOf(text: string): Keyword | undefined {
  const word = text.length < 40 && text.toLowerCase().replace(/^[\s,:"“`*_]+|[\s.!?"”`*_]+$/g, '');
  if (word && STOP.test(word)) return 'stop';
  return word && Object.hasOwn(KEYWORDS, word) ? (word as Keyword) : undefined;
}

/** A text's first word, and the rest. Either may have been pasted as code. */
export function firstWord(text: string): [string, string] {
  const [, word = '', rest = ''] =
    withoutCodeMarks(text)
      .trim()
      .match(/^(\S+)\s*(.*)$/s) ?? [];
  return [withoutCodeMarks(word), rest];
}

export const meansStop = (text: string): boolean => keywordOf(text) === 'stop';
