// What a recipe's templates see of its run.

import { asReference, referenceTo, withPlainLabels } from '../../common/secret-references.ts';
import { InputError } from '../../config/errors.ts';
import {
  emailOf,
  isSecretField,
  itemName,
  outputsOf,
  type ResolvedRecipe,
  type RunVariables,
  type Step,
  type StepResult,
} from '../../recipes/index.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import type { StepAddress, StoredResult } from '../../session/events.ts';
import { effectOf, resultOf } from '../../session/execution.ts';
import { failedIteration } from '../../session/iterations.ts';
import { allSteps, blocksAround, callersAround, FINALLY, inside, isPast, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { itemOf, itemsIn } from './loop-items.ts';
import { definitionAt, recipeAt, recipeIn } from './scope.ts';
import type { ReadResult } from './step-results.ts';
import { withResults } from './step-results.ts';
import { dataAsWritten } from './written-data.ts';

/** Of a loop and the loops around it. */
export const MAX_ITERATIONS = 10_000;

export const stepsNamedIn = (templates: unknown): string[] =>
  [...(JSON.stringify(templates) ?? '').matchAll(/\bsteps(?:\.|\[\\?["'])([\w-]+)/g)].map(([, id = '']) => id);

/** Whether templates read no step but these. With `| default`, one over a later step would render now, and differently then. */
export function readsOnly(recipe: ResolvedRecipe, templates: unknown, steps: RunVariables['steps']): boolean {
  if (/\bsteps\[\w/.test(JSON.stringify(templates) ?? '')) return false;
  const isToCome = (id: string) => !Object.hasOwn(steps, id) && allSteps(recipe).some((step) => step.id === id);
  return !stepsNamedIn(templates).some(isToCome);
}

/** Gives a field of a step that is no block. It is called only for the fields that a template reads. */
export type ReadStep = (step: StepState, address: StepAddress, field: keyof CallFields) => unknown;

type CallFields = Omit<StepResult, 'items' | 'by_item' | 'failed'>;

/** In place of a secret that never came, a result has Skein's own words, and those must not become a password. */
export const readingStored =
  (read: ReadResult): ReadStep =>
  (step, address, field) => {
    if (step.call?.givesSecret && step.status !== 'skipped' && isSecretField(field) && !resultOf(step).isSecret)
      throw new InputError(`step "${step.id}" gave no secret.`);
    return readingForPeople(read)(step, address, field);
  };

const readingForPeople =
  (read: ReadResult): ReadStep =>
  (step, _address, field) =>
    field === 'ok' ? hasSucceeded(step) : fieldOf(read, step.status === 'skipped' ? NOTHING : resultOf(step), field);

/** A command's warnings are no part of its value. */
export function fieldOf(read: ReadResult, result: StoredResult, field: Exclude<keyof CallFields, 'ok'>): unknown {
  const secret = result.isSecret && isSecretField(field) && asReference(result.text);
  if (secret) return referenceTo(secret, field);
  if (field === 'data') return dataAsWritten(read(result, field), () => shownPart(read, result, 'stdout'));
  if (field === 'status') return result.http?.status ?? null;
  if (field === 'headers') return result.http?.headers ?? {};
  if (field === 'stdout' && result.stdout?.exact) return read(result.stdout.exact, 'text');
  return shownPart(read, result, field);
}

/** Of the text, which is as a terminal would have left it. */
function shownPart(read: ReadResult, result: StoredResult, field: 'text' | 'stdout' | 'stderr'): string | undefined {
  const text = read(result, 'text') as string | undefined;
  const { length = text?.length ?? 0, end = '', hasFailed } = result.stdout ?? {};
  if (text === undefined || (field === 'text' && hasFailed)) return text;
  if (field !== 'stderr') return text.slice(0, length) + (field === 'stdout' ? end : '');
  return text.slice(length, hasFailed ? Math.max(0, text.lastIndexOf('\n')) : undefined).replace(/^\n/, '');
}

/** Only commands and HTTP tools have these. */
const SPECIAL_FIELDS = ['stdout', 'stderr', 'status', 'headers'] as const;
const CALL_FIELDS = ['ok', 'text', 'data', ...SPECIAL_FIELDS] as const;

const NOTHING = { text: '', data: null };

function hasSucceeded(step: StepState): boolean {
  if (step.status === 'skipped') return false;
  if (step.block?.failed?.length) return false;
  if (step.block)
    return step.block.iterations.flat().every((inner) => inner.status === 'skipped' || hasSucceeded(inner));
  return step.problem === undefined && (effectOf(step) ?? 'ok') === 'ok';
}

/** Renders something with the variables at a step or, with no `address`, with those after the steps. */
export function withVariables<T>(
  { session }: MoveContext,
  agent: Agent,
  address: StepAddress | undefined,
  use: (variables: RunVariables) => T,
): Promise<T> {
  return withResults(session, agent.execution, (read) => use(variablesAt(agent, readingStored(read), address)));
}

/** The same, for people or the model. Secrets are masked first, since a filter could hide one from the search. */
export function withMaskedVariables<T>(
  { session, secrets }: MoveContext,
  agent: Agent,
  address: StepAddress | undefined,
  use: (variables: RunVariables) => T,
): Promise<T> {
  return withResults(session, agent.execution, (read) => {
    const stored = readingForPeople((result, part) => read({ ...result, blobIsMasked: false }, part));
    const masked: ReadStep = (step, ...asked) => {
      const value = stored(step, ...asked);
      // A secret's fields are reached through its reference. A result that only repeats one is text here like any other.
      return step.result?.isSecret ? value : withPlainLabels(secrets.maskKnown(value));
    };
    const variables = variablesAt(agent, masked, address);
    return use({ ...variables, locals: secrets.maskKnown(variables.locals) });
  });
}

/** In a loop, the steps are those of the iteration that `address` is in. */
export function variablesAt(agent: Agent, read: ReadStep, address?: StepAddress): RunVariables {
  const { execution } = agent;
  const own = address && stepAt(execution, address);
  const isClosing = Boolean(execution.closing || (address && failedIteration(execution, address)));

  /** Clean-up must know of what was made, also by a step that then failed its check or was stopped. */
  function isReadable(step: StepState): boolean {
    if (isPast(step) || (step === own && !step.block && (step.status === 'returned' || step.status === 'failed')))
      return true;
    return isClosing && (Boolean(step.block) || effectOf(step) === 'ok');
  }

  /** By id. The steps of a block that is no loop stand beside it. */
  function resultsOf(steps: StepState[], within: StepAddress['within']): Record<string, StepResult> {
    const entries = steps.filter(isReadable).flatMap((step) => {
      const at = { step: step.id, within };
      if (!step.block) return [[step.id, callResult(step, at)] as const];
      const inner = (index: number) => resultsOf(step.block?.iterations[index] ?? [], inside(at, index, '').within);
      const definition = definitionAt(agent, at);
      if (definition.kind === 'recipe') return [[step.id, calledResult(step, at)] as const];
      const beside = definition.for_each === undefined ? Object.entries(inner(0)) : [];
      return [...beside, [step.id, blockResult(definition, step, inner)] as const];
    });
    return Object.fromEntries(entries);
  }

  const callResult = (step: StepState, at: StepAddress) =>
    lazily(Object.fromEntries(CALL_FIELDS.map((field) => [field, () => read(step, at, field)])), SPECIAL_FIELDS);

  /** Its outputs are filled from its own steps as they are read, so they are stored nowhere. */
  function calledResult(step: StepState, at: StepAddress) {
    const end = inside(at, 0, '');
    const data = () => (isPast(step) ? (outputsOf(recipeAt(agent, end), variablesAt(agent, read, end)) ?? {}) : null);
    return lazily({ ok: () => isPast(step) && hasSucceeded(step), text: () => '', data });
  }

  let steps = resultsOf(execution.steps, undefined);
  let locals: Record<string, unknown> = {};
  for (const [depth, around] of (address ? blocksAround(address) : []).entries()) {
    const [definition, { block } = {}] = [definitionAt(agent, around), stepAt(execution, around)];
    const index = address?.within?.[depth]?.[1] ?? 0;
    // A called recipe sees nothing of its caller.
    if (definition.kind === 'recipe') [steps, locals] = [{}, {}];
    if (definition.for_each !== undefined) locals[itemName(definition)] = block && itemOf(block, index);
    const { parameters } = (around.step === FINALLY && recipeWritten(agent, around)) || {};
    if (parameters && !parameters.some(({ key }) => key === 'ending'))
      locals.ending = depth === 0 ? execution.closing?.ending : block?.items[0];
    Object.assign(steps, resultsOf(block?.iterations[index] ?? [], inside(around, index, '').within));
  }
  const { by, at = 0 } = execution.started ?? {};
  const email = emailOf(recipeIn(agent), by?.id);
  const requester = by && email ? { ...by, email } : by;
  return { steps, locals, requester, now: new Date(at).toISOString() };
}

function recipeWritten(agent: Agent, address: StepAddress) {
  const caller = callersAround(agent.execution, address).at(-1);
  return caller ? definitionAt(agent, caller).called : recipeIn(agent);
}

function blockResult(definition: Step, step: StepState, resultsIn: (index: number) => Record<string, StepResult>) {
  const fields = { ok: () => isPast(step) && hasSucceeded(step), text: () => '', data: () => null };
  if (definition.for_each === undefined) return lazily(fields);
  const { items = [], iterations = [], failed = [] } = step.block ?? {};
  const itemAt = (index: number) => (definition.kind === 'block' ? resultsIn(index) : resultsIn(index)[definition.id]);
  const begun = () => [...iterations.keys()].filter((index) => definition.kind === 'block' || itemAt(index));
  const named = () =>
    begun().flatMap((index) => (typeof items[index] === 'object' ? [] : [[items[index], () => itemAt(index)]]));
  return lazily(
    {
      ...fields,
      items: () => begun().map(itemAt),
      by_item: () => lazily(Object.fromEntries(named())),
      failed: () =>
        (step.block ? itemsIn(step.block) : []).filter((_, index) => failed.some((one) => one.index === index)),
    },
    definition.max_failures === undefined ? ['failed'] : [],
  );
}

/** An object whose fields are worked out when they are first read, since a template reads few of them. The `unlisted` are left out when it is printed whole. */
function lazily(fields: Record<string, () => unknown>, unlisted: readonly string[] = []): StepResult {
  const object = {};
  for (const [key, compute] of Object.entries(fields)) {
    let known: { value: unknown } | undefined;
    function get() {
      known ??= { value: compute() };
      return known.value;
    }
    Object.defineProperty(object, key, { get, enumerable: !unlisted.includes(key) });
  }
  return object as StepResult;
}
