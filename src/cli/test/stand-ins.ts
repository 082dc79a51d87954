// The tools of a case. None of them does anything but return what the case has written down.

import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { LISTING } from '../../agent/calls/examine.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import { failure, type LocalExtension, type LocalTool, success, type ToolResult } from '../../extensions/index.ts';
import { match } from '../../policy/match.ts';
import { type Parameter, recipesWithin, toolTemplates } from '../../recipes/index.ts';
import type { Args } from '../../session/events.ts';
import { allSteps } from '../../session/step-tree.ts';
import type { ScriptedResult, TestCase } from './schema.ts';

/** The tools that the case's steps, previews, lists and checks name. `reads` are those that must only read. */
export function namedTools({ recipe }: TestCase, config: Config): { all: string[]; reads: string[] } {
  const recipes = [recipe, ...recipesWithin(recipe)];
  const previews = [config, ...recipes].flatMap((one) => Object.values(one.previews ?? {}).map(({ tool }) => tool));
  const called = recipes
    .flatMap((one) => allSteps(one))
    .flatMap(({ tool, undo }) => [tool ?? [], undo?.tool ?? []].flat());
  const custom = [...Object.values(config.extensions), ...recipes.flatMap(({ extensions = [] }) => extensions)].flatMap(
    (one) => (one.type === 'custom' ? Object.values(one.tools) : []),
  );
  const lists = [...recipes, ...custom].flatMap(({ parameters }) =>
    parameters.flatMap(({ options_from }) => options_from?.tool ?? []),
  );
  const reads = [...previews, ...lists];
  return { all: [...new Set([...called, ...reads, ...(recipe.retry ? ['developer__shell'] : [])])], reads };
}

/** A recipe or some extensions, in which a value is taken as it is given unless the case has results for the tool of its list. */
export function withScriptedLists<T>(data: T, { results }: TestCase): T {
  const isOpen = (one: Partial<Parameter> | null) =>
    one?.input_type === 'select' && one.options_from && !Object.hasOwn(results, one.options_from.tool);
  const open = (_key: string, one: Parameter) =>
    isOpen(one) ? { ...one, input_type: 'string', options_from: undefined } : one;
  return JSON.parse(JSON.stringify(data, open));
}

function toResult({ text, data, error, unknown }: ScriptedResult = {}): ToolResult {
  if (unknown) return { outcome: 'unknown', text: unknown === true ? 'No result came.' : unknown };
  return error ? { ...failure(error), data } : success(text ?? JSON.stringify(data) ?? 'ok', data);
}

/** Of a tool's results, the list that a call draws on: those with the first `when` that fits it, or else those with none. */
function resultsFor(args: Args, all: ScriptedResult[] = []): { key: string; results: ScriptedResult[] } {
  const fitting = all.find(({ when }) => when && match(when, args) === 'yes')?.when;
  return { key: JSON.stringify(fitting), results: all.filter(({ when }) => isDeepStrictEqual(when, fitting)) };
}

/** A custom tool keeps its schema and its mark. A server's takes any arguments, and only reads if the case says so. */
export function createStandIn(
  one: TestCase,
  config: Config,
  pressStop: () => Promise<unknown>,
): (extension: Extension) => LocalExtension {
  const { all, reads } = namedTools(one, config);
  const counts = new Map<string, number>();
  const returned = new Map<string, ToolResult>();
  return (extension) => {
    const prefix = `${extensionKey(extension.name)}__`;
    function standIn(name: string, traits: Partial<LocalTool>): LocalTool {
      const full = prefix + name;
      const run: LocalTool['run'] = async (args, { id, purpose, signal }) => {
        // Nobody else changes a case's world, so the reads that look out for that use up none of its results.
        if (purpose) return (purpose === 'repeat' && returned.get(id)) || toResult();
        const { key, results } = resultsFor(args, one.results[full]);
        const count = counts.get(full + key) ?? 0;
        // How often a list is fetched is no business of a case.
        if (id !== LISTING) counts.set(full + key, count + 1);
        const scripted = results[count] ?? results.at(-1);
        if (scripted?.stop) {
          await Promise.all([pressStop(), signal.aborted || once(signal, 'abort')]);
          return toResult({ unknown: 'It was stopped.' });
        }
        const result = toResult(scripted);
        returned.set(id, result);
        return result;
      };
      const readOnly = one.read_only.includes(full) || reads.includes(full);
      return { name, description: '', inputSchema: { type: 'object' }, readOnly, run, ...traits };
    }
    if (extension.type !== 'custom')
      return {
        tools: all.filter((name) => name.startsWith(prefix)).map((name) => standIn(name.slice(prefix.length), {})),
      };
    const tools = Object.entries(extension.tools).map(([name, { parameters, read_only, secret }]) =>
      standIn(name, {
        readOnly: read_only,
        givesSecret: secret,
        inputSchema: toolTemplates.schemaOf(parameters),
        complete: (args) => toolTemplates.withDefaults(parameters, args),
      }),
    );
    return { tools };
  };
}
