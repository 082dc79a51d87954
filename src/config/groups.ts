import { z } from 'zod';
import { isMapping } from '../common/json.ts';
import type { Ids } from './ids.ts';
import { listOf, toolName } from './rules.ts';
import { strict } from './yaml.ts';

const toolGroupSchema = (ids: Ids) =>
  strict({
    tool: toolName,
    args: z.record(z.string(), z.unknown()).default({}),
    /** An expression over the tool's `data` and `text`. */
    members: z.string().min(1),
    /** In the group whatever the tool says. */
    also: listOf(ids.principal).default([]),
  });

/** zod would say only that it fits neither form, so this reports the faults of the form that was meant. */
export const groupSchema = (ids: Ids) =>
  z.union([toolGroupSchema(ids), listOf(ids.principal)]).superRefine(
    (_group, { issues }) => {
      const [issue] = issues;
      if (issue?.code !== 'invalid_union' || issue.path?.length) return;
      const meant = issue.errors[isMapping(issue.input) ? 0 : 1] ?? [];
      issues.splice(0, 1, ...(meant as z.core.$ZodRawIssue[]));
    },
    { when: () => true },
  );

export type ToolGroup = z.infer<ReturnType<typeof toolGroupSchema>>;
export type Group = ToolGroup | string[];
export type Groups = Record<string, Group>;

/** The ids that skein.yaml itself gives for a group. */
export const listedIn = (group: Group): string[] => (Array.isArray(group) ? group : group.also);

/** The ids that skein.yaml gives for these names. A name that is no group's is an id. */
export const listedIds = (groups: Groups, names: string[]): string[] =>
  names.flatMap((name) => (Object.hasOwn(groups, name) ? listedIn(groups[name] as Group) : name));

export function toolGroupNamed(groups: Groups, name: string): ToolGroup | undefined {
  const group = Object.hasOwn(groups, name) ? groups[name] : undefined;
  return Array.isArray(group) ? undefined : group;
}

export const toolGroupsIn = (groups: Groups): [name: string, group: ToolGroup][] =>
  Object.entries(groups).filter((entry): entry is [string, ToolGroup] => !Array.isArray(entry[1]));

/** As a template, since it may be written with or without its braces. */
export const membersTemplate = ({ members }: ToolGroup): string =>
  /\{[{%]/.test(members) ? members.trim() : `{{ ${members} }}`;

/** What a tool returns cannot be known from the file, so this goes by the field that `members` reads. */
export const readsAddresses = ({ members }: ToolGroup): boolean => /mail/i.test(members);
