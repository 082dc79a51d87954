// What a vote binds to: one revision of a card, which is one tool, its arguments, its destination and its preview.
import type { Tool } from '../extensions/index.ts';
import { withValuesInPlace } from '../recipes/index.ts';
import type { Args, Destination, ToolTraits } from '../session/events.ts';
import { sha256 } from '../session/session.ts';
import type { Approval, Call } from '../session/state.ts';

/** A tool, as far as approval cares. */
export type ReviewedTool = Pick<
  Tool,
  'name' | 'extension' | 'inputSchema' | 'schemaHash' | 'title' | 'where' | 'complete'
> &
  ToolTraits & { destination?: Destination };

export const callHash = (tool: string, args: Args): string => sha256(JSON.stringify([tool, args])).slice(0, 16);

/** Which part differs. A card of format 1 has none to compare. */
export function changedDestination(before?: Destination, now?: Destination): keyof Destination | undefined {
  if (!before || !now) return undefined;
  if (before.server !== now.server) return 'server';
  return before.account?.id === now.account?.id ? undefined : 'account';
}

/** The tool as its card recorded it. A card of format 1 recorded no traits, and so claims none. */
export function toolOnCard(approval: Approval, server = approval.destination?.server): ReviewedTool {
  const { tool: name, extension, schema: inputSchema, schemaHash, traits, title, where } = approval;
  const destination = approval.destination && server ? { ...approval.destination, server } : undefined;
  return {
    name,
    extension,
    inputSchema,
    schemaHash,
    title,
    where,
    destination,
    readOnly: false,
    harmless: false,
    ...traits,
  };
}

/** A tool's traits for this call. Once it has a card, nothing that a server says makes it more harmless than it was. */
export function traitsFor({ approval, cardTraits }: Call, tool: ToolTraits): ToolTraits {
  const { harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, shellArgument } = tool;
  const stillHolds = (trait: 'readOnly' | 'harmless') =>
    tool[trait] && (!approval || Boolean(approval.traits?.[trait])) && (!cardTraits || Boolean(cardTraits[trait]));
  const claims = { readOnly: stillHolds('readOnly'), harmless: stillHolds('harmless') };
  return { ...claims, harmlessWhen, alwaysAsks, threadOnly, actsAsRequester, shellArgument };
}

/** A recipe's shell command is sent with its values in variables. Rules and people read it with them in place. */
export function shownArguments({ step }: Call, { shellArgument: key }: ToolTraits, args: Args): Args {
  const command = step && key && args[key];
  return key && typeof command === 'string' ? { ...args, [key]: withValuesInPlace(command) } : args;
}

/** The arguments to send after an edit. A command that the editor left as it was shown keeps its variables. */
export function editedArguments({ approval, input }: Call, edited: Args): Args {
  const key = approval?.traits?.shellArgument;
  return key && edited[key] === approval.args[key] ? { ...edited, [key]: JSON.parse(input)[key] } : edited;
}
