import { asReference, withPlainLabels } from '../common/secret-references.ts';
import { JsonNumber, type WrittenNumber } from '../common/written-numbers.ts';
import { parseDuration } from '../config/duration.ts';
import { InputError, messageOf } from '../config/errors.ts';
import type { PreviewSpec } from '../config/previews.ts';
import type { Args, TimeWindow } from '../session/events.ts';
import { runContext, valueContext } from './context.ts';
import { notAMoment, parseMoment } from './moment.ts';
import { isConstrained } from './parameter.ts';
import { renderCommand } from './shell.ts';
import { MAX_ITEMS } from './step-schema.ts';
import { renderFields } from './strings.ts';
import { isTrue, printed, testable } from './template/data.ts';
import { evaluate, evaluateAsWritten, namesIn, render, type TemplateContext } from './template/render.ts';
import type { ResolvedRecipe, RunVariables, Step, StepVerdict, Values } from './types.ts';

const DEFAULT_LATEST_MS = 900_000;

/** Whether a step runs. Throws an InputError when its `if` reads an undefined name. */
export const stepRuns = (resolved: ResolvedRecipe, step: Step, variables: RunVariables): boolean =>
  stepHolds(resolved, step, 'if', runContext(resolved, variables));

/** Throws an InputError when they read an undefined name. `shellArgument` is the one that the tool hands to a shell. */
export function stepArguments(
  resolved: ResolvedRecipe,
  step: Pick<Step, 'id' | 'args'>,
  variables: RunVariables,
  shellArgument?: string,
): Args {
  const context = runContext(resolved, variables);
  const args = renderFields(resolved.name, step.args, (text) => evaluate(text, context), ['steps', step.id, 'args']);
  const command = shellArgument && step.args[shellArgument];
  if (!shellArgument || typeof command !== 'string') return args;
  // A value from outside is never handed to a shell as code.
  const fixed = new Set(['now', 'recipe_dir', ...resolved.parameters.map(({ key }) => key)]);
  for (const one of resolved.parameters) if (!isConstrained(one, resolved.values[one.key] ?? '')) fixed.delete(one.key);
  for (const name of Object.keys(variables.locals ?? {})) fixed.delete(name);
  return { ...args, [shellArgument]: renderCommand(command, context, fixed) };
}

/** One of a step's texts, such as its title. */
export const stepText = (
  resolved: ResolvedRecipe,
  step: Step,
  field: 'title' | 'show' | 'wait' | 'ask' | 'at' | 'lock' | 'notify',
  variables: RunVariables,
): string =>
  renderFields(resolved.name, `${step[field]}`, (text) => render(text, runContext(resolved, variables)), [
    'steps',
    step.id,
    field,
  ]);

/** When a block with `at` may begin, and by when its first write must be sent. */
export function windowOf(resolved: ResolvedRecipe, step: Step, variables: RunVariables): TimeWindow {
  const written = stepText(resolved, step, 'at', variables);
  const from = parseMoment(written);
  if (from === undefined) throw new InputError(`${resolved.name}: steps.${step.id}.at: ${notAMoment(written)}`);
  return { from, until: from + (parseDuration(step.latest ?? '') ?? DEFAULT_LATEST_MS) };
}

/** What a `recipe` step gives its recipe. */
export function calledValues(resolved: ResolvedRecipe, { id, values = {} }: Step, variables: RunVariables): Values {
  const context = runContext(resolved, variables);
  const given = renderFields(resolved.name, values, (text) => evaluateAsWritten(text, context), [
    'steps',
    id,
    'values',
  ]);
  return Object.fromEntries(
    Object.entries(given).map(([key, value]) => [key, value === null ? 'null' : printed(value)]),
  );
}

export function outputsOf(resolved: ResolvedRecipe, variables: RunVariables): Args | undefined {
  const context = runContext(resolved, variables);
  return renderFields(resolved.name, resolved.outputs, (text) => evaluateAsWritten(text, context), ['outputs']);
}

export const itemName = (step: Step): string => step.as ?? 'item';

/** Whether a loop's `if` is about each item, and not about the loop as a whole. */
export const filtersItems = (step: Step): boolean =>
  step.for_each !== undefined && step.if !== undefined && namesIn(step.if).read.has(itemName(step));

/** The items of a loop. A block that is no loop has one iteration. */
export function itemsOf(resolved: ResolvedRecipe, step: Step, variables: RunVariables): unknown[] {
  if (step.for_each === undefined) return [null];
  const context = runContext(resolved, variables);
  // Written in a template or typed as a value, 1.30 may well be a version, so it is text.
  const asItem = (number: WrittenNumber) => (number instanceof JsonNumber ? number : String(number));
  const items = renderFields(
    resolved.name,
    step.for_each as unknown,
    (text) => evaluateAsWritten(text, context, asItem),
    ['steps', step.id, 'for_each'],
  );
  const fail = (problem: string) => new InputError(`${resolved.name}: steps.${step.id}.for_each: ${problem}`);
  if (asReference(items)) throw fail('this is a secret, and a loop would show its items.');
  if (!Array.isArray(items)) throw fail('this is not a list. For text, add | split(",") or | fromjson.');
  if (items.length > MAX_ITEMS) throw fail(`its ${items.length} items are over the limit of ${MAX_ITEMS}.`);
  return filtersItems(step)
    ? items.filter((item) => stepHolds(resolved, step, 'if', { ...context, [itemName(step)]: item }))
    : items;
}

/** Judges a step whose result is in `variables`. A condition that cannot be evaluated does not hold, and says why. */
export function checkStep(resolved: ResolvedRecipe, step: Step, variables: RunVariables): StepVerdict {
  const context = runContext(resolved, variables);
  for (const kind of ['until', 'assert'] as const) {
    try {
      if (stepHolds(resolved, step, kind, context)) continue;
      // In a step that has both, the message is about the assert.
      const own = (kind === 'assert' || !step.assert) && step.message && render(step.message, context);
      return {
        pass: false,
        kind,
        message: own || `This does not hold: ${step[kind]?.replace(/^\{\{\s*|\s*\}\}$/g, '')}`,
      };
    } catch (error) {
      return { pass: false, kind, message: messageOf(error) };
    }
  }
  return { pass: true };
}

/** A text that comes out blank is absent. */
export function renderText(
  resolved: ResolvedRecipe,
  variables: RunVariables,
): { instructions?: string; prompt?: string } {
  const context = runContext(resolved, variables);
  const { instructions, prompt } = resolved;
  return renderFields(resolved.name, { instructions, prompt }, (template) => {
    const text = render(template, context);
    return text.trim() ? text : undefined;
  });
}

function stepHolds(
  resolved: ResolvedRecipe,
  step: Step,
  field: 'if' | 'until' | 'assert',
  context: TemplateContext,
): boolean {
  const source = step[field];
  if (source === undefined) return true;
  try {
    return holds(source, context);
  } catch (error) {
    throw new InputError(`${resolved.name}: steps.${step.id}.${field}: ${messageOf(error)}`);
  }
}

/** Whether a condition, with or without its braces, is true. Throws when it reads an undefined name. */
export function holds(condition: string, context: TemplateContext): boolean {
  const value = evaluate(/\{[{%]/.test(condition) ? condition : `{{ ${condition} }}`, context);
  // Nobody who passes the text "false" means yes.
  return typeof value === 'string' ? !/^(false)?$/i.test(testable(value).trim()) : isTrue(value);
}

/** A preview's arguments, for a call with `args`. `resolved` is the recipe that has the preview, if one does. Nobody has approved a preview, so it gets no secret. */
export function previewArguments(preview: PreviewSpec, given: Args, resolved?: ResolvedRecipe): Args {
  const args = withPlainLabels(given);
  const context = { ...(resolved && valueContext({ ...resolved, values: withPlainLabels(resolved.values) })), args };
  return preview.args ? renderFields(preview.tool, preview.args, (text) => evaluate(text, context), ['args']) : args;
}
