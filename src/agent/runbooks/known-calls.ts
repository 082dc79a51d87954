// Which calls a block will make, as far as that can be known before it starts.

import { InputError } from '../../config/errors.ts';
import { filtersItems, itemName, itemsOf, type RunVariables, type Step, stepRuns } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { Args, StepAddress } from '../../session/events.ts';
import { fixedArguments } from '../../session/execution.ts';
import { bodyOf, inside, isBlock, isPast, itemLabel, stepAt } from '../../session/step-tree.ts';
import type { ReadStep } from './variables.ts';
import { definitionAt, MAX_TURNS, readsOnly, recipeIn, variablesAt } from './variables.ts';

const MAX_PLANNED_CALLS = 5000;

export interface KnownCall extends StepAddress {
  undo?: boolean;
  label: string;
  tool: string;
  templates: Args;
  /** In place of `templates`, for a step that keeps the arguments of an earlier try. */
  fixed?: Args;
  /** The item of each loop around it. */
  locals: RunVariables['locals'];
  /** The run goes on without it, or may never come to it. */
  isOptional: boolean;
}

/** Undos included, in the order that their steps run. Throws an InputError when they are too many. */
export function knownCalls(
  agent: Agent,
  root: StepAddress,
  read: ReadStep,
): { calls: KnownCall[]; unknownUndos: number } {
  const recipe = recipeIn(agent);
  const calls: KnownCall[] = [];
  let unknownUndos = 0;
  let turns = 0;

  const isKnown = (templates: unknown, { steps }: RunVariables) => readsOnly(recipe, templates, steps);

  function ifKnown<T>(templates: unknown, variables: RunVariables, read: () => T): T | undefined {
    try {
      return isKnown(templates, variables) ? read() : undefined;
    } catch (error) {
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }

  function visit(step: Step, address: StepAddress, variables: RunVariables, items: string[], isOptional: boolean) {
    const begun = stepAt(agent.execution, address);
    const runs =
      begun?.block || filtersItems(step) || ifKnown(step.if, variables, () => stepRuns(recipe, step, variables));
    if (runs === false || begun?.status === 'skipped') return;
    const mayNotRun = isOptional || !runs;
    if (isBlock(step)) {
      const all =
        begun?.block?.items ??
        ifKnown([step.for_each, filtersItems(step) && step.if], variables, () => itemsOf(recipe, step, variables));
      for (const [turn, item] of (all ?? []).entries()) {
        // The turns of outer loops are counted here too.
        if (++turns > 2 * MAX_TURNS)
          throw new InputError(`Its loops are over the limit of ${MAX_TURNS} turns together.`);
        const isLoop = step.for_each !== undefined;
        const { steps } = begun?.block?.turns[turn] ? variablesAt(agent, read, inside(address, turn, '')) : variables;
        const own = { ...variables, steps, locals: { ...variables.locals, ...(isLoop && { [itemName(step)]: item }) } };
        for (const inner of bodyOf(step))
          visit(inner, inside(address, turn, inner.id), own, isLoop ? [...items, itemLabel(item)] : items, mayNotRun);
      }
      return;
    }
    const label = `${step.id}${items.length > 0 ? ` (${items.join(', ')})` : ''}`;
    const about = { ...address, label, locals: variables.locals, isOptional: mayNotRun || step.continue_on_error };
    const fixed = begun && fixedArguments(begun);
    const hasRun = isPast(begun) || begun?.status === 'returned';
    if (step.tool && !hasRun && (fixed || isKnown(step.args, variables)))
      calls.push({ ...about, tool: step.tool, templates: step.args, fixed });
    if (step.undo && isKnown(step.undo.args, variables))
      calls.push({ ...about, undo: true, tool: step.undo.tool, templates: step.undo.args });
    else if (step.undo) unknownUndos++;
    if (calls.length > MAX_PLANNED_CALLS)
      throw new InputError(`Its plan is over the limit of ${MAX_PLANNED_CALLS} calls.`);
  }

  visit(definitionAt(agent, root), root, variablesAt(agent, read, root), [], false);
  return { calls, unknownUndos };
}
