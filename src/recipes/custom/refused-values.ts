// Finds the values that a custom tool is bound to refuse, while the person who typed them can still correct them.

import { holdsSecret } from '../../common/secret-references.ts';
import type { CustomTool } from '../../config/custom-tools.ts';
import { InputError } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Args } from '../../session/events.ts';
import { valueContext } from '../context.ts';
import { valueAhead } from '../foresee/scope.ts';
import { foresee } from '../foresee/walk.ts';
import { defaultText, normalise } from '../parameter.ts';
import { isSecretParameter } from '../secrets.ts';
import { stringsIn } from '../strings.ts';
import { toText } from '../template/data.ts';
import { namesIn } from '../template/render.ts';
import type { Recipe, Values } from '../types.ts';
import { withDefaults } from './arguments.ts';
import { commandOf } from './command.ts';
import { requestOf } from './request.ts';

const HARMLESS = 'x';

/** The first extension of a name counts. */
export function customToolNamed(extensions: Extension[], name: string): CustomTool | undefined {
  const extension = extensions.find((one) => name.startsWith(`${extensionKey(one.name)}__`));
  const own = name.slice(`${extensionKey(extension?.name ?? '')}__`.length);
  return extension?.type === 'custom' && Object.hasOwn(extension.tools, own) ? extension.tools[own] : undefined;
}

/** What is wrong with each argument. The values of the `absent` ones, and of secrets, are not there yet. */
export function refusedArguments(tool: CustomTool, args: Args, absent: string[] = []): Record<string, string> {
  const { parameters, http, run } = tool;
  const unknown = [...absent, ...Object.keys(args).filter((key) => holdsSecret(args[key]))];
  const given = Object.entries(withDefaults(parameters, args)).filter(([key]) => !unknown.includes(key));
  const values = Object.fromEntries(given.map(([key, value]) => [key, toText(value)]));

  function problemWith(harmless: string[]): string | undefined {
    const context = {
      ...valueContext({ parameters, values, dir: HARMLESS }),
      ...Object.fromEntries([...unknown, ...harmless].map((key) => [key, HARMLESS])),
    };
    const expand = (text: string) => text.replace(/^\$\{?\w+\}?/, `https://${HARMLESS}`);
    try {
      if (http) requestOf(http, context, { dir: HARMLESS, expand });
      else commandOf(tool, context);
      return undefined;
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }

  // A condition may turn on a value that is not known.
  const problem = unknown.length > 0 && /\bif\b/.test(JSON.stringify([run, http])) ? undefined : problemWith([]);
  const errors = parameters.flatMap((parameter) => {
    const { key } = parameter;
    const text = Object.hasOwn(values, key) ? values[key] : undefined;
    if (text === undefined || text === defaultText(parameter)) return [];
    const checked = normalise(parameter, text);
    if ('error' in checked) return [[key, checked.error]];
    const isCause = problem && !/number|boolean/.test(parameter.input_type) && problemWith([key]) !== problem;
    return isCause ? [[key, problem.startsWith(`${key} `) ? problem.slice(key.length + 1) : problem]] : [];
  });
  return Object.fromEntries(errors);
}

/** The same by a recipe's parameter, for each that a step hands to a custom tool. `values` have passed the recipe's own checks. */
export function refusedByTools(recipe: Recipe, values: Values, configured: Extension[]): Record<string, string> {
  const parameters = recipe.parameters.filter((one) => !isSecretParameter(one) && one.input_type !== 'file');
  const errors: Record<string, string> = {};
  for (const { step, scope } of foresee(recipe, valueContext({ parameters, values, dir: recipe.dir })).calls) {
    const tool = step.tool && customToolNamed([...(recipe.extensions ?? []), ...configured], step.tool);
    if (!tool || step.continue_on_error) continue;
    const ahead = Object.entries(step.args).map(([key, template]) => [key, valueAhead(template, scope)] as const);
    const known = ahead.filter(([, one]) => one);
    const args = Object.fromEntries(
      known.flatMap(([key, one]) => (one?.value === undefined ? [] : [[key, one.value]])),
    );
    const unknown = ahead.filter((one) => !known.includes(one)).map(([key]) => key);
    for (const [argument, error] of Object.entries(refusedArguments(tool, args, unknown))) {
      const read = stringsIn(step.args[argument]).flatMap(({ text }) => [...namesIn(text).read]);
      const { key } = parameters.find((one) => read.includes(one.key)) ?? {};
      if (key) errors[key] = error;
    }
  }
  return errors;
}
