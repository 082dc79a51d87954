import { stringifyAsWritten } from '../../common/written-numbers.ts';
import type { CustomTool, RequestInvocation, ToolSetting } from '../../config/custom-tools.ts';
import { InputError } from '../../config/errors.ts';
import { mapStrings } from '../strings.ts';
import { toText } from '../template/data.ts';
import { evaluate, evaluateAsWritten, isOneExpression, render, type TemplateContext } from '../template/render.ts';

type Request = NonNullable<CustomTool['http']>;

/** Stands for a value while the operator's text is worked on. No value can hold a NUL. */
const SLOT = /\0(\d+)\0/g;
const WHOLE_ORIGIN = /^https?:\/\/[^/\\?#\0]+([/?]|$)/i;

/** A rendered template, with its values still apart from the operator's text. */
interface Outline {
  text: string;
  values: unknown[];
}

const filled = (text: string, values: unknown[], encode = (value: string) => value) =>
  text.replace(SLOT, (_, index) => encode(toText(values[index])));

/** Each value is encoded for its place, and `$NAME` is filled only in the operator's text. */
export function requestOf(http: Request, context: TemplateContext, { expand }: ToolSetting): RequestInvocation {
  function outline(template: string): Outline {
    const values: unknown[] = [];
    return { text: expand(render(template, context, (value) => `\0${values.push(value) - 1}\0`)), values };
  }
  function textOf(template: string): string {
    const { text, values } = outline(template);
    return filled(text, values);
  }
  const headers = Object.entries(http.headers).filter(([, template]) => evaluate(template, context) !== undefined);
  const { json, form } = mapStrings({ json: http.json, form: http.form }, (text) =>
    isOneExpression(text) ? evaluateAsWritten(text, context) : textOf(text),
  );
  return {
    method: http.method,
    url: urlOf(outline(http.url)),
    headers: {
      ...(json !== undefined && { 'content-type': 'application/json' }),
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
      ...Object.fromEntries(headers.map(([name, template]) => [name.toLowerCase(), headerOf(name, textOf(template))])),
    },
    body: form ? encodedForm(form) : stringifyAsWritten(json),
  };
}

/** A list repeats its name, once for each item. */
function encodedForm(form: Record<string, unknown>): string {
  const pairs = Object.entries(form).flatMap(([name, value]) =>
    [value].flat().map((item): [string, string] => [name, toText(item)]),
  );
  return new URLSearchParams(pairs).toString();
}

function headerOf(name: string, value: string): string {
  if (/[^ -~]/.test(value)) throw new InputError(`The header ${name} can hold only one line of ASCII text.`);
  return value;
}

function urlOf({ text: written, values }: Outline): string {
  // As a URL parser will read it, so that the segments that are checked are those that are sent.
  const text = written.replace(/[\t\r\n]|#.*/gs, '').trim();
  if (/^[^/]*\/\/[^/]*@/.test(text))
    throw new InputError('The url cannot hold a password. Use an Authorization header.');
  if (!WHOLE_ORIGIN.test(text)) throw new InputError('The url must begin with http:// or https:// and a fixed host.');
  const encoded = (part: string) => filled(part, values, (value) => encodeURIComponent(value.toWellFormed()));
  const [path = '', ...query] = text.split('?');
  const segments = path.split(/[/\\]/).map((segment) => {
    if (segment.includes('\0') && /^(\.|%2e){0,2}$/i.test(encoded(segment)))
      throw new InputError(`"${encoded(segment)}" cannot be a part of the url's path.`);
    return encoded(segment);
  });
  const isAbsent = (pair: string) => {
    const [, index] = /^[^=\0]*=\0(\d+)\0$/.exec(pair) ?? [];
    return index !== undefined && values[Number(index)] === undefined;
  };
  const pairs = query
    .join('?')
    .split('&')
    .filter((pair) => !isAbsent(pair))
    .map(encoded)
    .join('&');
  return segments.join('/') + (pairs && `?${pairs}`);
}
