import { isMapping } from '../template/data.ts';
import type { Step, Values } from '../types.ts';
import { type Scope, valueAhead } from './scope.ts';

/** A recipe that a step starts, by a subagent or as part of its own run. */
export interface Delegation {
  name: string;
  /** Those of its values that are known ahead. */
  values: Values;
  /** The keys of the others. */
  unknown: string[];
}

/** Nothing for another call, or where it is not known ahead which sub-recipe it starts and with which keys. */
export function delegationOf(
  { tool, args, continue_on_error, called, values: given }: Step,
  scope: Scope,
): Delegation | undefined {
  if (!called && (tool !== 'summon__delegate' || continue_on_error)) return undefined;
  const name = called?.name ?? valueAhead(args.source ?? args.subrecipe, scope)?.value;
  const parameters = given ?? args.parameters ?? {};
  if (typeof name !== 'string' || !name || !isMapping(parameters)) return undefined;
  const tried = Object.entries(parameters).map(([key, template]) => ({ key, ahead: valueAhead(template, scope) }));
  const values = tried.flatMap(({ key, ahead: { value } = {} }) =>
    value === undefined ? [] : [[key, typeof value === 'string' ? value : JSON.stringify(value)]],
  );
  return {
    name,
    values: Object.fromEntries(values),
    unknown: tried.filter(({ ahead }) => !ahead).map(({ key }) => key),
  };
}
