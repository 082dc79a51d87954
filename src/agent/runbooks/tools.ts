// The tools that a recipe's steps name.

import { InputError } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import { isTrustedReadOnly } from '../../policy/decide.ts';
import type { Step } from '../../recipes/index.ts';
import { allSteps } from '../../session/step-tree.ts';
import { resolveIn } from '../calls/examine.ts';
import type { MoveContext } from '../context.ts';
import { configuredToolName } from '../tools/active-extensions.ts';
import { openTools } from '../tools/open.ts';
import type { AgentAt } from './scope.ts';
import { recipeIn } from './scope.ts';

/** Connects what `names` need, and gives the means to look them up as a recipe writes them. */
export async function resolveTools(context: MoveContext, agent: AgentAt, names: string[]) {
  const nameOf = (tool: string) => configuredToolName(context.config, context.session.state, agent, tool);
  const table = await openTools(context, agent, 'run', { toCall: names.map(nameOf) });
  return (name: string) => resolveIn(table, nameOf(name));
}

/** The tools that are called, or that undo, whatever the steps before them return. */
const certainCalls = (steps: Step[]): { id: string; tool: string }[] =>
  steps
    .filter((step) => step.if === undefined && !step.continue_on_error)
    .flatMap(({ id, tool, undo, called, steps: inner = [] }) => [
      ...[tool ?? [], undo?.tool ?? []].flat().map((one) => ({ id, tool: one })),
      ...certainCalls(inner),
      // One with extensions of its own is checked when it begins.
      ...(called && !called.extensions ? certainCalls([...called.steps, ...(called.finally ?? [])]) : []),
    ]);

/** A runbook must not stop halfway for a tool that was never there. */
export async function checkLaterTools(context: MoveContext, agent: AgentAt): Promise<void> {
  const { steps, finally: last = [] } = agent.called?.at(-1) ?? recipeIn(agent);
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
      throw new InputError(
        `Nothing${agent.called?.length ? ` of ${agent.called.at(-1)?.name}` : ''} has run, because step "${id}" could not. ${found.error}`,
      );
  }
}

/** Whether a step, with all that is in it, only reads and checks, and waits for no time and no person. */
export async function onlyReads(context: MoveContext, agent: AgentAt, step: Step): Promise<boolean> {
  const steps = allSteps({ steps: [step] });
  if (steps.some(({ kind, at, undo }) => !['call', 'callLoop', 'block', 'check'].includes(kind) || at || undo))
    return false;
  const names = steps.flatMap(({ tool }) => tool ?? []);
  const resolve = await resolveTools(context, agent, names);
  return names.every((name) => {
    const { found } = resolve(name);
    return (
      !('error' in found) &&
      !found.startsSubagent &&
      !found.frontend &&
      isTrustedReadOnly(context.config, found.extension, found.readOnly)
    );
  });
}
