import { InputError, messageOf } from '../config/errors.ts';
import { runContext } from './context.ts';
import { isForeseen } from './parameter.ts';
import { renderCommand } from './shell.ts';
import { renderFields } from './strings.ts';
import { isTrue } from './template/data.ts';
import { type Context, evaluate, namesIn, render } from './template/render.ts';
import type { FrozenRecipe, RunVariables, Step, StepPlan, StepVerdict } from './types.ts';

/** Whether a step runs, and with what. Throws an InputError when its `if` or `args` read an undefined name. */
export function planStep(frozen: FrozenRecipe, index: number, scope: RunVariables): StepPlan {
  const step = stepAt(frozen, index);
  const context = runContext(frozen, scope);
  if (!stepHolds(frozen, step, 'if', context)) return { skip: true };
  const args = renderFields(frozen.name, step.args, (text) => evaluate(text, context), ['steps', step.id, 'args']);
  const { command } = step.args;
  if (!/^(developer__)?shell$/.test(step.tool) || typeof command !== 'string') return { skip: false, args };
  // A value from outside is never handed to a shell as code.
  const foreseen = frozen.parameters.filter((one) => isForeseen(one, frozen.values[one.key] ?? ''));
  const fixed = new Set(['recipe_dir', 'now', ...foreseen.map(({ key }) => key)]);
  return { skip: false, args: { ...args, command: renderCommand(command, context, fixed) } };
}

/** Judges a step whose result is in `scope`. A condition that cannot be evaluated does not hold, and says why. */
export function judgeStep(frozen: FrozenRecipe, index: number, scope: RunVariables): StepVerdict {
  const step = stepAt(frozen, index);
  const context = runContext(frozen, scope);
  for (const kind of ['until', 'assert'] as const) {
    try {
      if (stepHolds(frozen, step, kind, context)) continue;
      const own = kind === 'assert' && step.message && render(step.message, context);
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
export function renderText(frozen: FrozenRecipe, scope: RunVariables): { instructions?: string; prompt?: string } {
  const context = runContext(frozen, scope);
  const { instructions, prompt } = frozen;
  return renderFields(frozen.name, { instructions, prompt }, (template) => {
    const text = render(template, context);
    return text.trim() ? text : undefined;
  });
}

function stepAt(frozen: FrozenRecipe, index: number): Step {
  const step = frozen.steps[index];
  if (!step) throw new RangeError(`${frozen.name} has no step ${index}`);
  return step;
}

function stepHolds(frozen: FrozenRecipe, step: Step, field: 'if' | 'until' | 'assert', context: Context): boolean {
  const source = step[field];
  if (source === undefined) return true;
  try {
    return holds(source, context);
  } catch (error) {
    throw new InputError(`${frozen.name}: steps.${step.id}.${field}: ${messageOf(error)}`);
  }
}

/** Whether a condition, with or without its braces, is true. Throws when it reads an undefined name. */
export function holds(condition: string, context: Context): boolean {
  const value = evaluate(/\{[{%]/.test(condition) ? condition : `{{ ${condition} }}`, context);
  // Nobody who passes the text "false" means yes.
  return typeof value === 'string' ? !/^(false)?$/i.test(value.trim()) : isTrue(value);
}

/** What is wrong with a template that may read only these names, if anything. */
export function checkTemplate(source: string, known: string[]): string | undefined {
  try {
    const { read, bound } = namesIn(source);
    const unknown = [...read].find((name) => !known.includes(name) && !bound.has(name));
    return unknown && `"${unknown}" is not defined here. Use ${known.join(', ')}.`;
  } catch (error) {
    return messageOf(error);
  }
}
