// The tools of a case. None of them does anything but return what the case has written down.

import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import { failure, type LocalExtension, type LocalTool, success, type ToolResult } from '../../extensions/index.ts';
import { match } from '../../policy/match.ts';
import { recipesWithin, toolTemplates } from '../../recipes/index.ts';
import type { Args } from '../../session/events.ts';
import { allSteps } from '../../session/step-tree.ts';
import type { ScriptedResult, TestCase } from './schema.ts';

/** The tools that the case's steps, previews and checks name. */
export function namedTools({ recipe }: TestCase, config: Config): { all: string[]; previews: string[] } {
  const recipes = [recipe, ...recipesWithin(recipe)];
  const previews = [config, ...recipes].flatMap((one) => Object.values(one.previews ?? {}).map(({ tool }) => tool));
  const called = recipes
    .flatMap((one) => allSteps(one))
    .flatMap(({ tool, undo }) => [tool ?? [], undo?.tool ?? []].flat());
  return { all: [...new Set([...called, ...previews, ...(recipe.retry ? ['developer__shell'] : [])])], previews };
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
  const { all, previews } = namedTools(one, config);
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
        counts.set(full + key, count + 1);
        const scripted = results[count] ?? results.at(-1);
        if (scripted?.stop) {
          await Promise.all([pressStop(), signal.aborted || once(signal, 'abort')]);
          return toResult({ unknown: 'It was stopped.' });
        }
        const result = toResult(scripted);
        returned.set(id, result);
        return result;
      };
      const readOnly = one.read_only.includes(full) || previews.includes(full);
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
