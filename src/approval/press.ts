import type { Args, Draft, Where } from '../session/events.ts';

export const CARD_VERBS = [
  'approve',
  'approveBlind',
  'always',
  'glass',
  'deny',
  'denyWithReason',
  'edit',
  'otherValues',
  'resend',
  'giveReason',
] as const;
/** Only those who answer for a run may press these. */
export const CLEAN_UP_VERBS = ['skipCleanUp', 'cleanUpAgain', 'confirmCleanUp', 'markHandled', 'goOn'] as const;
export const RETRY_VERBS = ['retry', 'confirmTookEffect', 'runAgain'] as const;
/** No call starts while one of these is on its way, since it may be meant to keep that very call from running. */
export const VETO_VERBS = ['stop', 'skipCleanUp', 'deny', 'denyWithReason', 'edit', 'otherValues'] as const;
const QUESTION_VERBS = ['done', 'choose', 'decline', 'reply', 'answer'] as const;
const OTHER_VERBS = [
  'stop',
  'stopAnswer',
  'tryAgain',
  'expire',
  'activity',
  'resume',
  'code',
  'relink',
  'without',
  'fill',
  'show',
  'run',
] as const;

/** These are stored in the inbox, and in button ids under the names that `verbId` gives. */
export const VERBS = [...CARD_VERBS, ...CLEAN_UP_VERBS, ...RETRY_VERBS, ...QUESTION_VERBS, ...OTHER_VERBS];

export type Verb = (typeof VERBS)[number];

/** Cards that are already posted carry these ids, and Discord allows a button's whole id only 100 characters. */
const SHORT_IDS: Partial<Record<Verb, string>> = {
  denyWithReason: 'reason',
  giveReason: 'why',
  confirmTookEffect: 'effect',
  runAgain: 'again',
};

export const verbId = (verb: Verb): string => SHORT_IDS[verb] ?? verb;

export const verbWithId = (id: string | undefined): Verb | undefined => VERBS.find((verb) => verbId(verb) === id);

export const isAmong = (verbs: readonly Verb[], verb: Verb): boolean => verbs.includes(verb);

/** What a button or a form is bound to. It is all in the id, so that it works on any process after any restart. */
export interface ButtonTarget {
  verb: Verb;
  session: string;
  /** A call, a run or an event. */
  subject: string;
  /** An approval's revision, or the index of a question or an activity. */
  version: number;
  /** The hash of the arguments or of the recipe, the index of a choice, or the call of an unknown write. */
  tag: string;
}

/** A click, or the form that a click opened. */
export interface Press {
  kind: 'press';
  user: string;
  /** Where the card is, which for a copy is not the session's thread. */
  where: Where;
  target: ButtonTarget;
  text?: string;
  args?: Args;
  /** What a form held that could no longer be read, since what it was for had changed. */
  typed?: string;
}

/** A refusal to tell the person, or the events that the press means. */
export type PressResult = string | Draft[];

/** A form's values, for its author to copy from. */
export const fieldsToText = (fields: Args): string =>
  Object.entries(fields)
    .map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('\n');
