// The tools that a recipe's steps name.

import { InputError } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import type { Step } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { configuredToolName } from '../active-extensions.ts';
import type { MoveContext } from '../context.ts';
import { resolveIn } from '../examine.ts';
import { openTools } from '../tools.ts';
import { recipeIn } from './variables.ts';

/** Connects what `names` need, and gives the means to look them up as a recipe writes them. */
export async function resolveTools(context: MoveContext, agent: Agent, names: string[]) {
  const nameOf = (tool: string) => configuredToolName(context.config, context.session.state, agent, tool);
  const table = await openTools(context, agent, 'run', { toCall: names.map(nameOf) });
  return (name: string) => resolveIn(table, nameOf(name));
}

/** The tools that are called, or that undo, whatever the steps before them return. */
const certainCalls = (steps: Step[]): { id: string; tool: string }[] =>
  steps
    .filter((step) => step.if === undefined && !step.continue_on_error)
    .flatMap(({ id, tool, undo, steps: inner = [] }) => [
      ...[tool ?? [], undo?.tool ?? []].flat().map((one) => ({ id, tool: one })),
      ...certainCalls(inner),
    ]);

/** A runbook must not stop halfway for a tool that was never there. */
export async function checkLaterTools(context: MoveContext, agent: Agent): Promise<void> {
  const { steps, finally: last = [] } = recipeIn(agent);
  const calls = certainCalls([...steps, ...last]);
  const resolve = await resolveTools(
    context,
    agent,
    calls.map(({ tool }) => tool),
  );
  if (steps.some(({ tool }) => tool && (resolve(tool).found as Partial<Tool>).changesTools)) return;
  for (const { id, tool } of calls) {
    const { found } = resolve(tool);
    // The first call fails by itself, and can then be retried.
    const isFirst = id === steps[0]?.id && tool === steps[0].tool;
    if ('error' in found && !isFirst)
      throw new InputError(`Nothing has run, because step "${id}" could not. ${found.error}`);
  }
}
