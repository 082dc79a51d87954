// Whether one template of a step is bound to fail.

import { asReference, holdsSecret } from '../../common/secret-references.ts';
import { parseDuration } from '../../config/duration.ts';
import { notAMoment, parseMoment } from '../moment.ts';
import { holds } from '../run.ts';
import { isSecretField, SECRET_IN_LOCK } from '../secrets.ts';
import { MAX_ITEMS } from '../step-schema.ts';
import { outermostOf } from '../template/reads.ts';
import { evaluate, isOneExpression, render } from '../template/render.ts';
import { scan } from '../template/scan.ts';
import { failingReads, type Scope, shapeOf, tryAhead } from './scope.ts';
import { subtractionIn } from './shapes.ts';

/** `isCertain`: the template fails whenever it is rendered. Otherwise it has a guard, and is only suspect. */
export interface Fault {
  why: string;
  isCertain: boolean;
}

const NEVER_A_LIST = /^(join|length|count|string|trim|tojson|lower|upper|replace|int|float|bool|sum)$/;
const LIST_FIX = 'For text, add | split(",") or | fromjson.';
const WAIT_FIX = 'It must be a length of time, such as 90s, 30m, 1h or 7d.';

/** Why a secret is of no use in these fields. */
const NO_SECRET: Record<string, string> = {
  notify: 'it holds a secret, which only a private note can show. Add "private: true".',
  lock: `it holds a secret. ${SECRET_IN_LOCK}`,
};

/** How a run reads the fields that do not keep the type of their value. */
const READ_AS: Record<string, typeof evaluate> = { wait: render, if: holds, until: holds, assert: holds };

/** The first fault, since others often only follow from it. `field` is the step's field that holds the template. */
export function faultIn(template: string, field: string, scope: Scope): Fault | undefined {
  // `{{ steps.v-2.text }}` is no expression at all, and would be sent as it is written.
  const unparsed = scan(template).flatMap(({ kind, source }) => (kind === 'text' && source.match(/\{\{[^{}]*/g)) || []);
  const sentAsText = hyphenatedId(unparsed, scope);
  if (sentAsText) return { why: sentAsText, isCertain: true };

  const reads = failingReads(template, scope, field === 'until' || field === 'assert');
  const certain = reads.find(({ isOptional, isInBranch }) => !isOptional && !isInBranch);
  const why = certain?.why ?? valueProblem(template, field, scope);
  const cause = why ?? reads[0]?.why;
  if (!cause) return undefined;
  const code = scan(template).flatMap(({ kind, source }) => (kind === 'expression' || kind === 'tag' ? source : []));
  return { why: hyphenatedId(code, scope) ?? cause, isCertain: Boolean(why) };
}

function hyphenatedId(code: string[], { steps }: Scope): string | undefined {
  const id = [...steps.keys()].find((id) => id.includes('-') && code.some((text) => text.includes(`steps.${id}`)));
  return id && subtractionIn('steps', id);
}

function valueProblem(template: string, field: string, scope: Scope): string | undefined {
  const tried = tryAhead<unknown>(template, scope, READ_AS[field] ?? evaluate);
  if (tried && 'error' in tried) return tried.error;
  if (NO_SECRET[field] && (holdsSecret(tried?.value) || printsSecret(template, scope))) return NO_SECRET[field];
  if (field === 'for_each') return tried ? listProblem(tried.value) : whyNeverList(template, scope);
  if (!tried) return failingPiece(template, scope, field) ?? whyNeverFits(template, field, scope);
  if (field === 'at') return parseMoment(`${tried.value}`) === undefined ? notAMoment(`${tried.value}`) : undefined;
  if (field !== 'wait') return undefined;
  return parseDuration(`${tried.value}`) ? undefined : `cannot wait for "${tried.value}". ${WAIT_FIX}`;
}

/** Also in a branch, and where it is not known that the secret will be given. */
const printsSecret = (template: string, scope: Scope): boolean =>
  scan(template).some(({ kind, source }) => {
    const { read } = kind === 'expression' ? outermostOf(source) : {};
    if (!read) return false;
    const isOfSecretStep = (key: unknown, at: number) =>
      scope.secrets.includes(`${key}`) && isSecretField(read.keys[at + 1]);
    return 'isSecret' in shapeOf(read, scope) || (read.name === 'steps' && read.keys.some(isOfSecretStep));
  });

/** Without tags each `{{ }}` is rendered, so one can be known to fail though another is not known yet. */
function failingPiece(template: string, scope: Scope, field: string): string | undefined {
  const pieces = scan(template);
  if (pieces.length === 1 || pieces.some(({ kind }) => kind === 'tag')) return undefined;
  const tries = pieces.flatMap(({ kind, source }) => (kind === 'expression' && tryAhead(source, scope, render)) || []);
  if (NO_SECRET[field] && tries.some((tried) => 'value' in tried && holdsSecret(tried.value))) return NO_SECRET[field];
  return tries.find((tried) => 'error' in tried)?.error;
}

function listProblem(items: unknown): string | undefined {
  if (asReference(items)) return 'this is a secret, and a loop would show its items.';
  if (!Array.isArray(items)) return `this is not a list. ${LIST_FIX}`;
  return items.length > MAX_ITEMS ? `its ${items.length} items are over the limit of ${MAX_ITEMS}.` : undefined;
}

function whyNeverList(template: string, scope: Scope): string | undefined {
  const { read, filter = '' } = outermostOf(template);
  if (NEVER_A_LIST.test(filter)) return `"| ${filter}" does not give a list. ${LIST_FIX}`;
  const kind = read ? shapeOf(read, scope).kind : 'anything';
  if (kind === 'anything' || kind === 'a list') return undefined;
  return `this is ${kind}, not a list. ${kind === 'text' ? LIST_FIX : "Use a call's data, or a loop's items."}`;
}

/** Of a `wait` or an `at` that is one name, whose value is not known yet. */
function whyNeverFits(template: string, field: string, scope: Scope): string | undefined {
  const { read } = isOneExpression(template) ? outermostOf(template) : {};
  const kind = read ? shapeOf(read, scope).kind : 'anything';
  if (kind === 'anything' || kind === 'text') return undefined;
  const what = kind === 'empty' ? 'nothing' : kind;
  if (field === 'wait') return `cannot wait for ${what}. ${WAIT_FIX}`;
  return field === 'at' && kind !== 'a time'
    ? `this is ${what}, not a date and a time. Use a datetime parameter.`
    : undefined;
}
