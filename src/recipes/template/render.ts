import nunjucks from 'nunjucks';
import { withTimeLimit } from '../../common/event-loop.ts';
import { mapWrittenNumbers, type WrittenNumber } from '../../common/written-numbers.ts';
import { didYouMean, InputError, messageOf } from '../../config/errors.ts';
import {
  add,
  compare,
  contains,
  isMapping,
  isTrue,
  member,
  plain,
  printed,
  testable,
  toList,
  toText,
  UNSET,
} from './data.ts';
import { FILTERS, type Filter, markAsNamed } from './filters.ts';
import { calculate, writtenNumber } from './numbers.ts';
import { type Names, rewrite } from './rewrite.ts';
import { scan, toNunjucks } from './scan.ts';
import { parse, toTemplate } from './syntax.ts';

export type TemplateContext = Record<string, unknown>;

/** Turns the value of one `{{ }}` into text. `names` are those that the expression reads. */
export type Printer = (value: unknown, names: string[]) => string;

const MAX_LENGTH = 16_000_000;
const MAX_RANGE = 10_000;
const MAX_ITERATIONS = 200_000;
const MAX_RENDER_MS = 1000;
export const TOO_SLOW = `it takes over the limit of ${MAX_RENDER_MS} ms to render.`;
const MAX_CACHED = 2000;

type RenderState = { ctx: TemplateContext & { $print: Printer; $loops: { iterations: number } } };

function undefinedName(path: string, key: string, holder: unknown): Error {
  const known = isMapping(holder) ? Object.keys(holder).filter((name) => !name.startsWith('$')) : [];
  const advice = known.includes(key) ? ' It has no value.' : didYouMean(key, known);
  return new Error(`"${path}" is undefined.${advice || ' Check the name, or add "| default(…)".'}`);
}

const OPERATIONS: Record<string, Filter> = {
  $name(this: RenderState, value, name, optional) {
    if (value === UNSET) return undefined;
    // A function here comes from nunjucks' globals or from Object.prototype, not from the context.
    if (value !== undefined && typeof value !== 'function') return value;
    if (optional) return undefined;
    throw undefinedName(toText(name), toText(name), this.ctx);
  },
  $member(holder, key, path, optional) {
    const value = member(holder, key);
    if (value === undefined && !optional) throw undefinedName(toText(path), toText(key), holder);
    return value;
  },
  $print(this: RenderState, value, names) {
    if (typeof value === 'number' && !Number.isFinite(value))
      throw new Error('the result is not a number. Check the sum.');
    return this.ctx.$print(value, names as string[]);
  },
  $compare: (...chain) =>
    chain.every((item, index) => index % 2 === 0 || compare(chain[index - 1], toText(item), chain[index + 1])),
  $boxIf: (value, wanted) => isTrue(value) === wanted && [value],
  $range(...args) {
    const [start = 0, stop = 0, step = 1] = (args.length === 1 ? [0, ...args] : args).map(Number);
    const length = Math.ceil((stop - start) / step);
    if (length > MAX_RANGE) throw new Error(`range() is over the limit of ${MAX_RANGE} items. Use a smaller one.`);
    return Array.from({ length }, (_, index) => start + index * step);
  },
  $loopOver(this: RenderState, items) {
    this.ctx.$loops.iterations += toList(items).length;
    if (this.ctx.$loops.iterations > MAX_ITERATIONS)
      throw new Error(`its loops are over the limit of ${MAX_ITERATIONS} iterations in all.`);
    return items;
  },
  $contains: contains,
  $add: add,
  $concat: (a, b) => printed(a) + printed(b),
  $calculate: calculate as Filter,
  $plain: (value) => plain(testable(value)),
  $written: (text) => writtenNumber(toText(text)),
  $named: markAsNamed,
};

// `dev` keeps the cause on the errors that nunjucks wraps.
const environment = new nunjucks.Environment([], { autoescape: false, dev: true } as nunjucks.ConfigureOptions);
for (const [name, filter] of Object.entries({ ...FILTERS, ...OPERATIONS })) {
  environment.addFilter(name, function (this: RenderState, ...args: Parameters<Filter>) {
    return withinSize(filter.apply(this, args));
  });
}

/** A value that doubles at each iteration of a loop would use up the memory well within the time. */
function withinSize<T>(value: T): T {
  if ((typeof value === 'string' || Array.isArray(value)) && value.length > MAX_LENGTH)
    throw new Error(`a value in it is over the limit of ${MAX_LENGTH} characters or items.`);
  return value;
}

const cache = new Map<string, { template: nunjucks.Template; names: Names; isOneExpression: boolean }>();

function compile(source: string) {
  const cached = cache.get(source);
  if (cached) return cached;
  try {
    const { root, names } = rewrite(parse(toNunjucks(source)));
    const compiled = { template: toTemplate(root, environment), names, isOneExpression: isOneExpression(source) };
    if (cache.size >= MAX_CACHED) cache.clear();
    cache.set(source, compiled);
    return compiled;
  } catch (error) {
    const message = messageOf(error);
    if (message.endsWith('.')) throw new InputError(message);
    const fix = 'Close each tag within the same text, or put literal braces in {% raw %}…{% endraw %}.';
    throw new InputError(`not a valid template: ${message.replace(/^parse\w+: /, '')}. ${fix}`);
  }
}

/** Throws an InputError when the template is not valid. */
export const namesIn = (source: string): Names => compile(source).names;

const HAS_TAG = /\{[{%#]/;

/** A few names and their fields, and nothing that computes. Such a template takes linear time, and a time limit starts a thread. */
const ONLY_PRINTS = /^(?:[^{]*\{\{\s*[\w.]+\s*\}\}){1,4}[^{]*$/;

export function render(source: string, context: TemplateContext, print: Printer = printed): string {
  if (!HAS_TAG.test(source)) return source;
  const { template } = compile(source);
  const fill = () => withinSize(template.render({ ...context, $print: print, $loops: { iterations: 0 } }));
  try {
    return ONLY_PRINTS.test(source) ? fill() : withTimeLimit(MAX_RENDER_MS, TOO_SLOW, fill);
  } catch (error) {
    throw new InputError(messageOf((error as Error).cause ?? error));
  }
}

export function isOneExpression(source: string): boolean {
  const pieces = scan(source.trim());
  return pieces.length === 1 && pieces[0]?.kind === 'expression';
}

/** Like `render`, but a template that is exactly one `{{ expression }}` keeps its type. */
export const evaluate = (source: string, context: TemplateContext): unknown =>
  evaluateAsWritten(source, context, plain);

/** Like `evaluate`, but a number such as 1.30 keeps its spelling, or becomes what `change` makes of it. */
export function evaluateAsWritten(
  source: string,
  context: TemplateContext,
  change = (number: WrittenNumber): unknown => number,
): unknown {
  if (!HAS_TAG.test(source) || !compile(source).isOneExpression) return render(source, context);
  let result: unknown;
  render(source, context, (value) => {
    result = mapWrittenNumbers(value, change);
    return '';
  });
  return result;
}

/** What is wrong with a template that may read only these names, if anything. */
export function checkTemplate(source: string, known: string[]): string | undefined {
  try {
    const { read, bound } = namesIn(source);
    const unknown = [...read].find((name) => !known.includes(name) && !bound.has(name));
    return (
      unknown &&
      `"${unknown}" is not defined here. Use ${known.join(', ')}. If the braces are another program's, put them in {% raw %}…{% endraw %}.`
    );
  } catch (error) {
    return messageOf(error);
  }
}
