// Resolve, check and judge. The gate, a plan and a look beside a call all ask this one function about a use of a tool.

import { randomUUID } from 'node:crypto';
import type { ReviewedTool } from '../../approval/binding.ts';
import { shownArguments, traitsFor } from '../../approval/binding.ts';
import type { Examined } from '../../approval/review.ts';
import { judgeCall, judgeUse } from '../../approval/verdict.ts';
import { holdsSecret, withPlainLabels } from '../../common/secret-references.ts';
import { extensionKey } from '../../config/extension.ts';
import { whyIncomplete } from '../../config/secrets/index.ts';
import type { Tool, ToolResult, ToolTable } from '../../extensions/index.ts';
import { withoutExceptions } from '../../policy/conditions.ts';
import { isTrustedReadOnly, type Verdict } from '../../policy/decide.ts';
import type { Agent } from '../../session/agents.ts';
import type { Call, ToolCall } from '../../session/calls.ts';
import type { Args, FileDigests, Preview } from '../../session/events.ts';
import type { State } from '../../session/state.ts';
import type { MoveContext } from '../context.ts';
import { activeExtensions } from '../tools/active-extensions.ts';
import { readArguments } from './arguments.ts';
import { commandVariables } from './command-variables.ts';
import { argumentsToSend } from './secret-arguments.ts';
import { type CallingStep, secretSourceOf, withoutSecrets } from './secret-results.ts';

/** A read that Skein makes for a call, such as its preview. It is no call of its own, and nobody is asked about it. */
export interface Look {
  kind: 'look';
  agent: string;
  /** JSON text. */
  input: string;
  serves?: ToolCall;
  /** The step whose call it repeats, unless it is a preview. */
  repeats?: CallingStep & { call: string };
  /** It is written in another recipe than the call that it serves, so no rule is lifted for it. */
  isForeign?: boolean;
  /** It fetches the options of a parameter. No approval comes after it, so it does not skip the mode's. */
  lists?: boolean;
}

/** The id of each call that fetches options. */
export const LISTING = 'options';

/** Why a use cannot be put to the rules. */
export interface Unfit {
  problem: string;
}

/** What a tool's name resolved to, and the means to read the files that its command names, unless its server is away. */
export interface Resolved<Found extends ReviewedTool> {
  found: Found | { error: string };
  readFiles?(args: Args): Promise<FileDigests | undefined>;
}

export function resolveIn(table: ToolTable, name: string): Resolved<Tool> {
  const found = table.resolve(name);
  return 'error' in found ? { found } : { found, readFiles: (args) => table.fileDigests(found, args) };
}

/** `preview` is the use's own, once that has been taken. */
export async function examine<Found extends ReviewedTool>(
  context: MoveContext,
  use: ToolCall | Look,
  { found, readFiles }: Resolved<Found>,
  preview?: Preview,
): Promise<Examined<Found> | Unfit> {
  const { config, session } = context;
  if ('error' in found) return { problem: found.error };
  const call = use.kind === 'look' ? undefined : use;
  if (call?.schemaHash && call.schemaHash !== found.schemaHash) {
    const since = call.approval ? 'approval was asked for' : 'the model saw it';
    return { problem: `The schema of ${found.name} changed after ${since}, so the old arguments were not sent.` };
  }
  const tool = { ...found, ...(call && traitsFor(call, found)) };
  const readOnly = isTrustedReadOnly(config, tool.extension, tool.readOnly);
  const mustRead = readOnly ? undefined : whyItMustOnlyRead(session.state, use, tool);
  if (mustRead) return { problem: mustRead };
  const checked = await readArguments(use.input, tool, use.kind === 'model' && !tool.threadOnly);
  if ('problem' in checked) return { problem: `The arguments do not fit ${tool.name}: ${checked.problem}` };

  const { unchecked } = checked;
  // Its card could not show what a reference hides.
  const args = use.kind === 'model' ? withPlainLabels(checked.args) : checked.args;
  if (holdsSecret(args) && storesInTheClear(context, use, tool))
    return { problem: `${tool.name} stores what it is given in the clear, so it takes no secret.` };
  const incomplete = getsSecrets(use, tool) && whyIncomplete(use.input);
  if (incomplete) return { problem: incomplete };
  const sendable = getsSecrets(use, tool) ? await argumentsToSend(session.vault, tool, args) : { args };
  if ('problem' in sendable) return sendable;
  const files = call && (await readFiles?.(args));
  if (files && tool.destination) tool.destination = { ...tool.destination, files };
  const shown = call ? shownArguments(call, tool, args) : args;
  const verdict = await judge(context, use, tool, shown, preview);
  return { tool, args, revealed: sendable.args, shown, readOnly, unchecked, verdict };
}

/** Only on the way out to a tool. A subagent and people get the references. */
const getsSecrets = (use: ToolCall | Look, tool: ReviewedTool): boolean =>
  (use.kind !== 'look' || Boolean(use.repeats)) && !tool.startsSubagent && !tool.frontend;

/** Skein's own memories and schedules are kept in its database, and told to the model. */
const storesInTheClear = ({ config, session: { state } }: MoveContext, use: ToolCall | Look, tool: ReviewedTool) =>
  ['memory', 'platform'].includes(tool.extension) &&
  activeExtensions(config, state, state.agents[use.agent] as Agent).some(
    ({ name, type }) => extensionKey(name) === tool.extension && (type === 'builtin' || type === 'platform'),
  );

function whyItMustOnlyRead({ calls }: State, use: ToolCall | Look, tool: ReviewedTool): string | undefined {
  if (use.kind === 'look') return `${tool.name} is not marked read-only, so it was not called.`;
  const polls = (call: Call | undefined) => call?.kind === 'step' && call.polls;
  const isInPolledSubagent = polls(calls[use.agent]) && !tool.threadOnly && !tool.harmless;
  return polls(use) || isInPolledSubagent
    ? `"until" calls a tool again and again, and ${tool.name} is not read-only.`
    : undefined;
}

function judge(
  context: MoveContext,
  use: ToolCall | Look,
  tool: ReviewedTool,
  args: Args,
  preview?: Preview,
): Promise<Verdict> {
  const { config, session } = context;
  if (use.kind !== 'look') return judgeCall(context, session, use, tool, args, preview);
  // A look for a call skips the mode's approval. Rules and access still apply.
  const rules = use.isForeign ? withoutExceptions(config.rules) : config.rules;
  const unasked = { ...context, config: { ...config, rules, mode: use.lists ? config.mode : ('auto' as const) } };
  return judgeUse(unasked, session, session.state.agents[use.agent] as Agent, tool, args, use.serves);
}

/** Makes a look, or says why it may not be made. */
export async function look(
  context: MoveContext,
  table: ToolTable,
  name: string,
  use: Look,
): Promise<(ToolResult & { fileDigests?: FileDigests }) | Unfit> {
  const examined = await examine(context, use, resolveIn(table, name));
  if ('problem' in examined) return examined;
  const { tool, args, revealed = args, verdict } = examined;
  if (tool.startsSubagent) return { problem: `${tool.name} is not marked read-only, so it was not called.` };
  if (verdict.kind !== 'allow')
    return {
      problem:
        verdict.kind === 'deny'
          ? verdict.reason
          : `${verdict.byMode ? 'The mode' : 'A rule'} wants approval for ${tool.name} itself.`,
    };
  const source = secretSourceOf(tool, use.repeats);
  if (source) context.session.vault.assertUsable();
  const result = await table.call({ ...tool, givesSecret: Boolean(source) }, revealed, {
    id: use.repeats?.call ?? (use.lists ? LISTING : 'preview'),
    purpose: use.repeats ? 'repeat' : use.serves?.kind === 'undo' ? 'undo preview' : undefined,
    // It is made to see the world as it is now, so it never passes for a repeat.
    variables: commandVariables(context.session, `look-${randomUUID()}`),
    signal: context.signal,
    onProgress() {},
    onLog() {},
    elicit: async () => ({ action: 'decline' }),
  });
  return {
    ...(await withoutSecrets(context.session, result, source)),
    fileDigests: await table.fileDigests(tool, args),
  };
}
