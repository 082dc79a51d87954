// Checks of `options_from`, which need no tool.

import type { Path } from '../config/yaml.ts';
import { type LiveParameter, OWN_NAMES } from './live-options.ts';
import { stringsIn } from './strings.ts';
import { checkTemplate, isOneExpression, namesIn } from './template/render.ts';
import type { Parameter } from './types.ts';

/** The paths start under the parameter. A list reads only the parameters above its own, so none can wait for itself. */
export function lintOptionsFrom(parameter: LiveParameter, all: Parameter[]): [Path, string][] {
  const { options_from: from, input_type, options } = parameter;
  if (input_type !== 'select') return [[['options_from'], 'works only with "input_type: select". Set that.']];
  if (options) return [[['options'], 'cannot stand beside options_from. Remove one.']];
  const above = all.slice(0, all.indexOf(parameter));

  function problemIn(template: string, field: string, own: string[]): string | undefined {
    const invalid = checkTemplate(template, [...own, ...all.map(({ key }) => key), 'recipe_dir']);
    if (invalid) return invalid;
    if (field === 'items' && !isOneExpression(template)) return 'must be one expression, such as: data.releases.';
    const read = all.filter(({ key }) => namesIn(template).read.has(key) && !own.includes(key));
    const below = read.find((one) => !above.includes(one));
    if (below) return `a list can read only the parameters above its own, and "${below.key}" is not one. Move it up.`;
    const unfit = read.find((one) => one.input_type === 'secret' || one.input_type === 'file');
    return unfit && `"${unfit.key}" is a ${unfit.input_type}, which a list cannot read.`;
  }

  return Object.entries(OWN_NAMES).flatMap(([field, own]) =>
    stringsIn(from[field as keyof typeof OWN_NAMES], ['options_from', field]).flatMap(({ text, path }) => {
      const problem = problemIn(text, field, own);
      return problem ? [[path, problem] as [Path, string]] : [];
    }),
  );
}
