// An undo takes back its own step, and nobody else's change. So its values are read and fixed when the step is sent.

import { isDeepStrictEqual } from 'node:util';
import { changedDestination, shownArguments } from '../../approval/binding.ts';
import { isMapping } from '../../common/json.ts';
import { InputError } from '../../config/errors.ts';
import { whyIncomplete } from '../../config/secrets/index.ts';
import type { Tool } from '../../extensions/index.ts';
import type { RunVariables } from '../../recipes/index.ts';
import { itemName, itemsOf, namesIn, stepArguments, stringsIn } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { StepCall } from '../../session/calls.ts';
import { changedSteps } from '../../session/changes.ts';
import type { Args, CallCard, FixedUndo, StepAddress } from '../../session/events.ts';
import { holdsWrite } from '../../session/execution.ts';
import type { State } from '../../session/state.ts';
import { mainAgent } from '../../session/state.ts';
import { blocksAround, callersAround, stepAt } from '../../session/step-tree.ts';
import type { Unfit } from '../calls/examine.ts';
import { reveal } from '../calls/secret-arguments.ts';
import type { MoveContext } from '../context.ts';
import { listedArguments } from '../live-options.ts';
import { activeExtensions } from '../tools/active-extensions.ts';
import { shownItem } from './loop-items.ts';
import type { Reads } from './repeated-reads.ts';
import { repeatReads, withReads } from './repeated-reads.ts';
import type { AgentAt } from './scope.ts';
import { agentAt, definitionAt, recipeAt } from './scope.ts';
import { resolveTools } from './tools.ts';
import { readsOnly, stepsNamedIn } from './variables.ts';

/** A step with an undo, and the tool that undoes it. */
export interface Undoable {
  agent: AgentAt;
  address: StepAddress;
  templates: Args;
  tool: Tool;
}

/** Throws an InputError when the undo's tool is not there. */
export async function undoableAt(context: MoveContext, running: Agent, address: StepAddress): Promise<Undoable> {
  const agent = agentAt(running, address);
  const { tool: name = '', args: templates = {} } = definitionAt(agent, address).undo ?? {};
  const { found: tool } = (await resolveTools(context, agent, [name]))(name);
  if ('error' in tool) throw new InputError(tool.error);
  return { agent, address, templates, tool };
}

function render({ agent, address, tool }: Undoable, args: Args, variables: RunVariables): Args {
  const rendered = stepArguments(
    recipeAt(agent, address),
    { id: `${address.step}.undo`, args },
    variables,
    tool.shellArgument,
  );
  if (stringsIn(rendered).some(({ text }) => text.includes('\uFFFD')))
    throw new InputError('What it would write back has bytes that could not be read as text. Read that as base64.');
  const incomplete = whyIncomplete(JSON.stringify(rendered));
  if (incomplete) throw new InputError(incomplete);
  return rendered;
}

/** The undo's templates that can be filled before its step is sent, and those that read a result that is yet to come. */
function split({ agent, address, templates }: Undoable, { steps }: RunVariables): { known: Args; later: Args } {
  const isKnown = ([, template]: [string, unknown]) => readsOnly(recipeAt(agent, address), template, steps);
  const entries = Object.entries(templates);
  return {
    known: Object.fromEntries(entries.filter(isKnown)),
    later: Object.fromEntries(entries.filter((one) => !isKnown(one))),
  };
}

export interface UndoToCome {
  fixed?: FixedUndo;
  /** For its step's card. */
  shown?: CallCard['undo'];
  /** Why its step cannot be sent just now. */
  outage?: string;
}

/** What the undo of a step that is about to be sent will send. The reads that feed it are repeated if they are old. */
export async function fixUndo(
  context: MoveContext,
  agent: Agent,
  call: StepCall,
): Promise<UndoToCome | Unfit | undefined> {
  const step = stepAt(agent.execution, call.address);
  if (!step || !definitionAt(agent, call.address).undo) return undefined;
  try {
    const undoable = await undoableAt(context, agent, call.address);
    // What an earlier try may have written is nothing to go back to.
    const kept = (step.repeated || (step.subagent && holdsWrite(step))) && step.fixedUndo;
    const { fixed: found, outage } = kept
      ? { fixed: keptFor(undoable, kept), outage: undefined }
      : await readAfresh(context, undoable, call);
    const fixed = !kept && step.tried && step.fixedUndo ? afterTry(keptFor(undoable, step.fixedUndo), found) : found;
    // It throws now for a secret that the undo could not read later.
    await reveal(context.session.vault, [fixed.args, fixed.earlierArgs]);
    const { tool, templates } = undoable;
    const isPartial = Object.keys(templates).some((key) => !Object.hasOwn(fixed.args, key)) || undefined;
    return { fixed, outage, shown: { tool: tool.name, args: shownArguments(call, tool, fixed.args), isPartial } };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const problem = `It could not be undone. ${error.message}`;
    // Its undo's server may only be away, which must not cost the call its votes.
    return call.approval ? { outage: problem } : { problem };
  }
}

/**
 * Holds an undo's values against their lists just before its step is sent. The step may take the old value off its list, or
 * bring down whatever gives that list, and neither must block the way back.
 */
export async function withListed(
  context: MoveContext,
  agent: Agent,
  call: StepCall,
  fixed: FixedUndo,
): Promise<FixedUndo> {
  if (fixed.listed) return fixed;
  const { agent: at, tool } = await undoableAt(context, agent, call.address);
  const extensions = activeExtensions(context.config, context.session.state, at);
  return {
    ...fixed,
    listed: await listedArguments({ context, agent: at, serves: call }, tool, fixed.args, extensions),
  };
}

function keptFor({ tool }: Undoable, kept: FixedUndo): FixedUndo {
  const doubt = 'its step was sent again after its extension had changed, so its values may be those of another place';
  return changedDestination(kept.destination, tool.destination) ? { ...kept, doubt } : kept;
}

/** A change between two tries may be what the failed one left, or someone else's, so the undo gets both values and asks. */
function afterTry(before: FixedUndo, now: FixedUndo): FixedUndo {
  const doubt = before.doubt ?? now.doubt;
  const isSame = isDeepStrictEqual([before.args, before.reads], [now.args, now.reads]);
  return isSame ? { ...before, doubt } : { ...now, doubt, earlierArgs: before.earlierArgs ?? before.args };
}

async function readAfresh(
  context: MoveContext,
  undoable: Undoable,
  call: StepCall,
): Promise<{ fixed: FixedUndo; outage?: string }> {
  const { agent, address, tool } = undoable;
  const [feedsKnown, feedsLater] = [new Map<string, StepAddress>(), new Map<string, StepAddress>()];
  const renderKnown = (variables: RunVariables) => render(undoable, split(undoable, variables).known, variables);
  const first = await withReads(context, agent, address, {}, renderKnown, feedsKnown);
  await withReads(context, agent, address, {}, (variables) => touch(undoable, variables), feedsLater);
  const loops = await loopsThatFeed(context, undoable);

  const feeds = new Map([...feedsKnown, ...feedsLater, ...loops.flatMap((loop) => [...loop.feeds])]);
  const { reads, doubt, outage } = await repeatReads(context, agent, call, [...feeds.values()]);
  const fixed: FixedUndo = {
    args: first,
    doubt: doubt ?? (await doubtFromCallers(context, undoable, call)),
    destination: tool.destination,
  };
  if (Object.keys(reads).length === 0) return { fixed, outage };

  fixed.args = await withReads(context, agent, address, reads, renderKnown);
  const forLater = Object.entries(reads).filter(([key]) => feedsLater.has(key));
  if (forLater.length > 0) fixed.reads = Object.fromEntries(forLater);
  const wasShown = !fixed.reads && isDeepStrictEqual(call.approval?.undo?.args, shownArguments(call, tool, fixed.args));
  const isNew = fixed.reads || !isDeepStrictEqual(fixed.args, first);
  if (isNew && !wasShown && hasOwnWrite(context.session.state, agent, address)) fixed.earlierArgs = first;
  for (const loop of loops)
    if (!(await isStillListed(context, undoable, loop.address, reads, fixed.args)))
      fixed.doubt ??= 'its item had changed before its step was sent, so its values may be out of date';
  return { fixed, outage };
}

/** The values of a sub-recipe or a called recipe cannot be changed while it runs, so its undo asks if the reads behind them now say otherwise. */
async function doubtFromCallers(context: MoveContext, { agent, address, templates }: Undoable, serves: StepCall) {
  const { state } = context.session;
  const callersOf = (one: Agent, at: StepAddress) =>
    callersAround(one.execution, at)
      .toReversed()
      .map((caller) => ({ agent: one, address: caller, given: definitionAt(one, caller).values as unknown }));
  const [main, call] = [mainAgent(state), state.calls[agent.id]];
  const delegation = call?.kind === 'step' && {
    agent: main,
    address: call.address,
    given: definitionAt(main, call.address).args.parameters,
  };
  const callers = [
    ...callersOf(agent, address),
    ...(delegation ? [delegation, ...callersOf(main, delegation.address)] : []),
  ];

  let reading: unknown = templates;
  for (const { agent: owner, address: at, given } of callers) {
    const isRead = (name: string) => stringsIn(reading).some(({ text }) => namesIn(text).read.has(name));
    const args = isMapping(given)
      ? Object.fromEntries(Object.entries(given).filter(([name]) => isRead(name)))
      : { given };
    const fill = (variables: RunVariables) => stepArguments(recipeAt(owner, at), { id: at.step, args }, variables);
    const feeds = new Map<string, StepAddress>();
    const first = await withReads(context, owner, at, {}, fill, feeds);
    const { reads, doubt, outage } = await repeatReads(context, owner, serves, [...feeds.values()]);
    if (doubt || outage || !isDeepStrictEqual(first, await withReads(context, owner, at, reads, fill)))
      return 'a value that its sub-recipe was given may have changed before its step was sent';
    reading = args;
  }
  return undefined;
}

/** Reads what the later templates read of other steps, as far as that can be done without the result to come. */
function touch(undoable: Undoable, variables: RunVariables) {
  const { later } = split(undoable, variables);
  const expressions = stringsIn(later).flatMap(({ text }) => [text, ...(text.match(/\{\{.*?\}\}/gs) ?? [])]);
  for (const expression of expressions) {
    try {
      render(undoable, { expression }, variables);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  for (const id of stepsNamedIn(later)) void variables.steps[id]?.ok;
}

/** Whether a write of the run may be behind what a repeated read gave. */
function hasOwnWrite(state: State, agent: Agent, address: StepAddress): boolean {
  const hasStep = ({ execution }: Agent) => changedSteps(execution).some(({ step }) => holdsWrite(step));
  const { isChange, inner } = stepAt(agent.execution, address) ?? {};
  const hasFailedItself = isChange && !inner;
  const byModel = Object.values(state.calls).some((call) => call.kind === 'model' && call.write);
  return Boolean(hasFailedItself) || byModel || Object.values(state.agents).some(hasStep);
}

/** The loops around the step whose item the undo takes values from, each with the steps that gave its list. */
async function loopsThatFeed(context: MoveContext, { agent, address, templates }: Undoable) {
  const loops: { address: StepAddress; feeds: Map<string, StepAddress> }[] = [];
  for (const [depth, around] of blocksAround(address).entries()) {
    const loop = definitionAt(agent, around);
    // A called recipe cannot read the items of its caller.
    if (loop.kind === 'recipe') loops.length = 0;
    const item = stepAt(agent.execution, around)?.block?.items[address.within?.[depth]?.[1] ?? 0];
    // An item that is only a name says which target is meant, and not how that was.
    if (
      typeof item !== 'object' ||
      !item ||
      !stringsIn(templates).some(({ text }) => namesIn(text).read.has(itemName(loop)))
    )
      continue;
    const feeds = new Map<string, StepAddress>();
    await withReads(
      context,
      agent,
      around,
      {},
      (variables) => itemsOf(recipeAt(agent, around), loop, variables),
      feeds,
    );
    loops.push({ address: around, feeds });
  }
  return loops;
}

/** Whether the loop's list, as it would be now, has an item that gives the undo these same values. */
async function isStillListed(context: MoveContext, undoable: Undoable, around: StepAddress, reads: Reads, args: Args) {
  const { agent, address } = undoable;
  const loop = definitionAt(agent, around);
  const items = await withReads(context, agent, around, reads, (variables) =>
    itemsOf(recipeAt(agent, around), loop, variables),
  );
  return withReads(context, agent, address, reads, (variables) => {
    const { known } = split(undoable, variables);
    const argsFor = (item: unknown) =>
      render(undoable, known, { ...variables, locals: { ...variables.locals, [itemName(loop)]: item } });
    const isSame = (item: unknown) => isDeepStrictEqual(shownItem(item), shownItem(variables.locals?.[itemName(loop)]));
    return items.some(isSame) || items.some((item) => isDeepStrictEqual(argsFor(item), args));
  });
}

/** All of an undo's arguments, once its step has its result. `otherArgs` are those that it could go back to instead. */
export async function undoArguments(
  context: MoveContext,
  undoable: Undoable,
): Promise<{ args: Args; otherArgs?: Args }> {
  const { agent, address, templates } = undoable;
  const { args = {}, reads = {}, earlierArgs } = stepAt(agent.execution, address)?.fixedUndo ?? {};
  async function complete(fixed: Args, given: Reads): Promise<Args> {
    const later = Object.fromEntries(Object.entries(templates).filter(([key]) => !Object.hasOwn(fixed, key)));
    const all = {
      ...fixed,
      ...(await withReads(context, agent, address, given, (variables) => render(undoable, later, variables))),
    };
    // In the order that they are written, which a plan's hash depends on.
    return Object.fromEntries(
      Object.keys(templates).flatMap((key) => (Object.hasOwn(all, key) ? [[key, all[key]]] : [])),
    );
  }
  const [latest, earlier] = [await complete(args, reads), earlierArgs && (await complete(earlierArgs, {}))];
  return { args: latest, otherArgs: isDeepStrictEqual(latest, earlier) ? undefined : earlier };
}
