// What events hold of a card: what it shows, what it requires, and its votes.
import type { Args, Person } from './basics.ts';
import type { Destination, FileDigests, ToolTraits } from './calls.ts';
import type { StepAddress, TimeWindow, Tries } from './steps.ts';

/** A pause that a plan's card tells of: a block's time, or a `wait` of this length, which comes `times` times. */
export type PlannedWait = { label: string } & ({ window: TimeWindow } | { length: string; times: number });

/** A call that a block will make, and that needs approval. */
export interface PlannedCall extends StepAddress {
  undo?: boolean;
  /** Its step and its items, for people. */
  label: string;
  /** The two parts of that, for a step in a loop. */
  inLoop?: { name: string; item: string };
  tool: string;
  extension: string;
  traits: ToolTraits;
  where?: string;
  /** As people and rules see them. */
  args: Args;
  /** Of the tool and the arguments that it would be sent. */
  hash: string;
  schemaHash: string;
  destination?: Destination;
  preview?: Preview;
  tries?: Tries;
  /** The time of the block that it is in. Its votes hold for no other. */
  at?: number;
}

/** A time for which a freeze is on. `by` and `reason` are for one that a person started. */
export interface FreezePeriod {
  name: string;
  since: number;
  until: number;
  by?: Person;
  reason?: string;
}

/** One approval that a call must have. */
export interface Requirement {
  /** The rule or the mode that asks for it, in words. */
  source: string;
  /** The same for a card, and the rule's own name. */
  words?: string;
  name?: string;
  /** Absent when the requester approves. */
  by?: string[];
  count: number;
  requester: boolean;
  expiresMs?: number;
  breakGlass?: string[];
  /** The requester must have given a reason. */
  reason?: boolean;
  /** Skein has a doubt about this call that a person must settle, whatever the rules say. */
  confirms?: boolean;
  escalate?: Escalation[];
}

/** What is done once a card has waited so long: people are told, or a tool pages them. */
export type Escalation = { afterMs: number } & ({ to: string[] } | { tool: string; args?: Args });

/** What a read-only tool says that a call would do. */
export interface Preview {
  tool: string;
  /** Of its whole text, unmasked, less the ignored lines. A vote binds to it. All failures have the same. */
  hash: string;
  /** Masked. For one that failed, why. */
  text: string;
  /** The indexes of the lines that are ignored. */
  ignored?: number[];
  /** Of its own command. A vote binds to these too. */
  files?: FileDigests;
  /** The same without its noise, such as the time at which it was taken, if it has any. */
  steadyHash?: string;
  /** The hash of a command's standard output alone, where it printed errors too. */
  stdoutHash?: string;
  /** It failed, and nobody may approve without it. */
  required?: boolean;
}

export const FAILED_PREVIEW = 'failed';

export interface Vote {
  by: Person;
  /** Where they pressed, which for a copy of the card is not the session's channel. */
  channel?: string;
  /** Those of the needs' groups that the voter was in when last checked. */
  groups: string[];
  /** Those that a tool named them for, each with a hash of how it was asked. The vote outlasts the shift. */
  shifts?: Record<string, string>;
  /** The typed reason of someone who goes alone. */
  breakGlass?: string;
  /** The typed reason of someone who approves although the preview failed. */
  withoutPreview?: string;
  /** They also allowed the tool for the thread. */
  forThread?: boolean;
}

/** What a call that ran on a plan's votes takes from that plan. */
export interface PlanVotes {
  votes: Vote[];
  preview?: Pick<Preview, 'hash' | 'text'>;
}

/** The groups that some people were in, of those that were `asked` about. */
export interface Standing {
  asked: string[];
  people: Record<string, string[]>;
}
