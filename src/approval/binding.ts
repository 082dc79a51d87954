// What a vote binds to: one revision of a card, which is one tool, its arguments, its destination and its preview.

import { referencesIn, replaceReferences, writeReference } from '../common/secret-references.ts';
import type { Tool } from '../extensions/index.ts';
import { withValuesInPlace } from '../recipes/index.ts';
import type { CallApproval, ToolCall } from '../session/calls.ts';
import type { Args, Destination, FileDigests, Preview, ToolTraits } from '../session/events.ts';
import { OWN_OUTPUT } from '../session/events.ts';
import { sha256 } from '../session/session.ts';

/** A tool, as far as approval cares. */
export type ReviewedTool = Pick<
  Tool,
  | 'name'
  | 'extension'
  | 'inputSchema'
  | 'schemaHash'
  | 'title'
  | 'where'
  | 'complete'
  | 'startsSubagent'
  | 'givesSecret'
> &
  ToolTraits & { destination?: Destination; frontend?: boolean };

/** A tool, as far as the rules care. */
export type JudgedTool = ToolTraits & {
  name: string;
  extension: string;
  destination?: Destination;
  givesSecret?: boolean;
};

export const callHash = (tool: string, args: Args): string => sha256(JSON.stringify([tool, args])).slice(0, 16);

/** Whether a card or a plan's entry is for this call. For a secret that was still to come, it binds to the step that gives it. */
export function isCallOn(listed: { hash: string; args: Args }, tool: string, args: Args): boolean {
  const toCome = referencesIn(listed.args).flatMap(({ id, step }) => (id ? [] : (step ?? [])));
  if (toCome.length === 0) return listed.hash === callHash(tool, args);
  const asListed = replaceReferences(JSON.stringify(args), (one) =>
    writeReference(one.step && toCome.includes(one.step) ? { ...one, id: undefined } : one),
  );
  return listed.hash === callHash(tool, JSON.parse(asListed));
}

/** Which part differs, where both are known. */
export function changedDestination(before?: Destination, now?: Destination): keyof Destination | undefined {
  if (!before || !now) return undefined;
  if (before.server !== now.server) return 'server';
  if (before.account?.id !== now.account?.id) return 'account';
  return haveFilesChanged(before.files, now.files) ? 'files' : undefined;
}

/** Whether a file was replaced, added or removed, other than by its own command. */
export function haveFilesChanged(before?: FileDigests, now?: FileDigests): boolean {
  if (!before || !now) return false;
  return Object.keys({ ...before, ...now }).some(
    (file) => before[file] !== now[file] && before[file] !== OWN_OUTPUT && now[file] !== OWN_OUTPUT,
  );
}

/** The tool as its card recorded it. */
export function toolOnCard(approval: CallApproval, server = approval.destination?.server): ReviewedTool {
  const { tool: name, extension, schema: inputSchema, schemaHash, traits, title, where } = approval;
  const destination = approval.destination && server ? { ...approval.destination, server } : undefined;
  return { name, extension, inputSchema, schemaHash, title, where, destination, ...traits };
}

export function traitsOf(tool: ToolTraits): ToolTraits {
  const { readOnly, harmless, harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, shellArgument } = tool;
  return { readOnly, harmless, harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, shellArgument };
}

/** A tool's traits for this call. Once it has a card, nothing that a server says makes it more harmless than it was. */
export function traitsFor(call: ToolCall, tool: ToolTraits): ToolTraits {
  const claimed = [tool, call.approval?.traits ?? tool, (call.kind === 'step' && call.cardTraits) || tool];
  const stillHolds = (trait: 'readOnly' | 'harmless') => claimed.every((traits) => traits[trait]);
  return { ...traitsOf(tool), readOnly: stillHolds('readOnly'), harmless: stillHolds('harmless') };
}

/** A recipe's shell command is sent with its values in variables. Rules and people read it with them in place. */
export function shownArguments({ kind }: ToolCall, { shellArgument: key }: ToolTraits, args: Args): Args {
  const command = kind !== 'model' && key && args[key];
  return key && typeof command === 'string' ? { ...args, [key]: withValuesInPlace(command) } : args;
}

/** The arguments to send after an edit. A command that the editor left as it was shown keeps its variables. */
export function editedArguments({ approval, input }: ToolCall, edited: Args): Args {
  const key = approval?.traits.shellArgument;
  return key && edited[key] === approval.args[key] ? { ...edited, [key]: JSON.parse(input)[key] } : edited;
}

export type PreviewHashes = Pick<Preview, 'hash' | 'steadyHash'>;

export const isSamePreview = (one: PreviewHashes, other: PreviewHashes | undefined): boolean =>
  one.hash === other?.hash || (one.steadyHash !== undefined && one.steadyHash === other?.steadyHash);
