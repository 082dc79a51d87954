import type { CommandInvocation, CustomTool } from '../../config/custom-tools.ts';
import { InputError } from '../../config/errors.ts';
import { isConstrained } from '../parameter.ts';
import { UNSET } from '../template/data.ts';
import { namesIn, render, type TemplateContext } from '../template/render.ts';

/** Each item of `run` is one argument, whatever its values hold. */
export function commandOf({ run = [], stdin, parameters }: CustomTool, context: TemplateContext): CommandInvocation {
  const free = parameters
    .filter((one) => typeof context[one.key] === 'string' && !isConstrained(one, context[one.key] as string))
    .map(({ key }) => key);
  const plain = {
    ...context,
    ...Object.fromEntries(free.map((key) => [key, 'x'.repeat(`${context[key]}`.length + 1)])),
  };
  const argv = run.flatMap((item, index) => {
    const text = render(item, context);
    const { read } = namesIn(item);
    const isOptional = /\bif\b/.test(item) || (read.size > 0 && [...read].every((key) => context[key] === UNSET));
    if (text === '' && isOptional) return [];
    const printed = free.find((key) => namesIn(item).printed.has(key));
    // The dash is the operator's own if it is still there with plain letters for each value.
    const makesOption = printed && text.startsWith('-') && !render(item, plain).startsWith('-');
    if (makesOption && !run.slice(0, index).includes('--'))
      throw new InputError(`${printed} would begin an argument with "-", which the command could take for an option.`);
    return text;
  });
  return { argv, stdin: stdin && render(stdin, context) };
}
