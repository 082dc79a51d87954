// What events hold of a request that no person typed: a schedule's, a webhook's or a token's.
import type { Person, Source } from './basics.ts';

/** What people are shown of a post to a webhook. */
export interface Headline {
  title: string;
  /** For a thread's name, which is never updated: the title without what later posts change. */
  name?: string;
  summary?: string;
  links: { label: string; link: string }[];
}

/** Failures in a row after which a schedule is paused. */
export const MAX_TRIGGER_FAILURES = 3;

/** The schedule or the webhook behind a run. */
export interface Trigger {
  /** `schedule:weekly` or `webhook:alerts`. */
  id: string;
  name: string;
  by?: string[];
  owner?: string;
  tokensPerDay?: number;
  dollarsPerDay?: number;
  afterwards?: 'configured';
  /** The slot that was missed, for a run that is late. */
  late?: number;
  /** Who had the schedule run by hand, or had a hand in what it runs. */
  requesters?: Person[];
  /** If this run fails too, the schedule is paused. */
  lastChance?: boolean;
}

/** The inbox row of a trigger that has fired. */
export interface Firing {
  kind: 'trigger';
  trigger: Trigger;
  recipe: string;
  values: Record<string, string>;
  headline?: Headline;
  sources?: Source[];
  /** The id of the person whose work it is. */
  onBehalfOf?: string;
  /** Who made the schedule in chat. */
  creator?: Person;
  /** Why it cannot start, when that is known already. */
  problem?: string;
}

/** A request that came with a token, through the HTTP API or `/mcp`. */
export interface TokenRequest {
  /** `caller:ci` for a named caller, or `token:` and the id of a person's. */
  token: string;
  /** As people know it. */
  name: string;
  /** Of a named caller's value, so that a new value disowns what the old one began. */
  digest?: string;
  /** Set where it asks for one call, and not for a recipe. */
  tool?: string;
  /** The same for the same request. */
  fingerprint: string;
  /** Another run of this request sent a write whose outcome is unknown. */
  followsUnknown?: boolean;
}
