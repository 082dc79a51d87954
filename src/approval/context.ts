import type { Clock } from '../common/clock.ts';
import type { Config } from '../config/load.ts';
import type { AccessLimit } from '../config/rules.ts';
import type { Email } from '../recipes/index.ts';
import type { Person, Where } from '../session/events.ts';
import type { Session } from '../session/session.ts';
import type { Database } from '../store/database.ts';

export interface ApprovalContext {
  config: Config;
  clock: Clock;
  directory: Directory;
  database: Database;
}

export type SessionView = Pick<Session, 'state' | 'thread'>;

export interface UserAccess {
  person: Person;
  /** False once their account is closed, or they have left. */
  active: boolean;
  /** Whether they may use Skein here. */
  admitted: boolean;
  /** Those of the asked-for groups that they are in. */
  groups: string[];
  /** As a vote keeps them. */
  shifts: Record<string, string>;
  /** The groups whose tools could not say. Empty unless the look-up was `lenient`. */
  unknown: GroupUnknown[];
  channel: string;
  /** Their IANA time zone, unless the platform does not say. */
  timeZone?: string;
  email: Email;
}

export interface LookUpOptions {
  fresh: boolean;
  /** Ends the wait for a rate limit, and so fails the look-up. */
  hurry?: AbortSignal;
  /** A group whose tool fails is left out, and named in `unknown`. Only for where a group can give a right and take none. */
  lenient?: boolean;
}

/** A group's tool has failed, or has given a name that Skein cannot place. */
export class GroupUnknown extends Error {
  readonly group: string;

  constructor(group: string, why: string) {
    super(`The group ${group} could not be looked up: ${why}`);
    this.group = group;
  }
}

/** Those who could be found, and why some could not. */
export interface People {
  ids: string[];
  problems: string[];
}

/** Who is who. Unless `fresh`, a group's members may be 30 s old. A look-up rejects when the platform cannot answer. */
export interface Directory {
  /** The ids on one platform that skein.yaml lists for some groups. */
  members(groups: string[], platform: string): string[];
  /** Those, and whoever the groups' tools name. With `unfold`, a platform's own group gives way to its members where it can. */
  peopleIn(groups: string[], platform: string, options: { fresh: boolean; unfold?: boolean }): Promise<People>;
  /** Those of `groups` that the user is in. */
  groupsOf(user: string, where: Where, groups: string[], options?: LookUpOptions): Promise<string[]>;
  /** Where `user` stands under `access`, and in `groups` too. Unless `fresh`, their profile may be minutes old. */
  accessOf(user: string, where: Where, groups?: string[], options?: LookUpOptions): Promise<UserAccess>;
}

export const groupsIn = (limits: (AccessLimit | undefined)[]): string[] =>
  limits.flatMap((limit) => limit?.allow ?? []);

export const NO_ACCESS =
  'You do not have access to Skein here. Whoever runs it can add you under "access" in skein.yaml.';
