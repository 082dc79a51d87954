// Holds a recipe's steps, and any previews, against the tools that they name.
import { isMapping } from '../common/json.ts';
import { didYouMean } from '../config/errors.ts';
import { type Extension, extensionKey } from '../config/extension.ts';
import type { Previews } from '../config/previews.ts';
import type { Path } from '../config/yaml.ts';
import type { Tool } from '../extensions/index.ts';
import { calledBy, isLive, type Parameter, type Recipe, toolTemplates } from '../recipes/index.ts';
import { allSteps } from '../session/step-tree.ts';

type CheckedTool = Pick<Tool, 'name' | 'inputSchema' | 'readOnly'>;

/** Nothing where it cannot be known, as when the tool's server is away. */
export type FindTool = (name: string) => CheckedTool | { error: string } | undefined;

/** A schema with one of these may take arguments that its `properties` do not list. */
const OPEN_ENDED = ['additionalProperties', 'patternProperties', 'allOf', 'anyOf', 'oneOf', '$ref'];

const namesOf = ({ inputSchema: schema }: CheckedTool) =>
  isMapping(schema.properties) && !OPEN_ENDED.some((keyword) => schema[keyword])
    ? Object.keys(schema.properties)
    : undefined;

function callProblems(find: FindTool, name: string, given: string[] | undefined, mustOnlyRead = false): string[] {
  const tool = find(name);
  if (!tool || 'error' in tool) return tool ? [tool.error] : [];
  const known = namesOf(tool);
  const unknown = given?.filter((key) => known && !known.includes(key)) ?? [];
  const required = Array.isArray(tool.inputSchema.required) && unknown.length === 0 ? tool.inputSchema.required : [];
  return [
    ...(mustOnlyRead && !tool.readOnly ? [`${tool.name} is not marked read-only.`] : []),
    ...unknown.map((key) => `${tool.name} has no argument "${key}".${didYouMean(key, known ?? [])}`),
    ...required
      .filter((key) => given && !given.includes(key))
      .map((key) => `${tool.name} needs the argument "${key}".`),
  ];
}

/** Of a recipe, and of those that run with its tools. */
export function stepProblems(recipe: Recipe, find: FindTool): string[] {
  const inner = sharingToolsOf(recipe).flatMap((one) =>
    ownProblems(one, find).map((text) => `in ${one.name}, ${text}`),
  );
  return [...ownProblems(recipe, find), ...new Set(inner)];
}

function ownProblems(recipe: Recipe, find: FindTool): string[] {
  const ofSteps = allSteps(recipe).flatMap(({ id, tool, args, poll, undo }) => [
    ...(tool ? callProblems(find, tool, Object.keys(args), Boolean(poll)) : []).map((text) => `step "${id}": ${text}`),
    ...(undo ? callProblems(find, undo.tool, Object.keys(undo.args)) : []).map(
      (text) => `the undo of step "${id}": ${text}`,
    ),
  ]);
  return [
    ...listProblems(recipe.parameters, find),
    ...toolListProblems(recipe.extensions ?? [], find).map(([, text]) => text),
    ...ofSteps,
    ...previewProblems(recipe.previews ?? {}, find).map(([[, of], text]) => `the preview of ${String(of)}: ${text}`),
  ];
}

const listProblems = (parameters: Parameter[], find: FindTool): string[] =>
  parameters
    .filter(isLive)
    .flatMap(({ key, options_from: { tool, args } }) =>
      callProblems(find, tool, Object.keys(args), true).map((text) => `the options of "${key}": ${text}`),
    );

/** Of the `options_from` in custom tools. */
export const toolListProblems = (extensions: Extension[], find: FindTool): [Path, string][] =>
  extensions.flatMap((one) =>
    Object.entries(one.type === 'custom' ? one.tools : {}).flatMap(([name, { parameters }]) =>
      listProblems(parameters, find).map((text): [Path, string] => [
        ['extensions', one.name, 'tools', name],
        `in ${extensionKey(one.name)}__${name}, ${text}`,
      ]),
    ),
  );

/** The recipes that run with this one's tools: those that it calls or delegates to, at any depth, until one has a list of its own. */
const sharingToolsOf = (recipe: Recipe): Recipe[] =>
  innerRecipes(recipe)
    .filter((inner) => !hasOwnTools(inner))
    .flatMap((inner) => [inner, ...sharingToolsOf(inner)]);

export const hasOwnTools = ({ extensions, named_extensions }: Recipe): boolean =>
  extensions !== undefined || named_extensions.length > 0;

const innerRecipes = (recipe: Recipe) => [...recipe.sub_recipes.map((sub) => sub.recipe), ...calledBy(recipe)];

export function previewProblems(previews: Previews, find: FindTool): [Path, string][] {
  return Object.entries(previews).flatMap(([of, { tool, args }]) => {
    const call = find(of);
    if (call && 'error' in call) return [[['previews', of], call.error]];
    const own = call && namesOf(call);
    const read = [...JSON.stringify(args ?? {}).matchAll(/\bargs\.(\w+)/g)].map(([, key = '']) => key);
    const problems = [
      ...callProblems(find, tool, args ? Object.keys(args) : own, true),
      ...read
        .filter((key) => own && !own.includes(key))
        .map((key) => `${of} has no argument "${key}".${didYouMean(key, own ?? [])}`),
    ];
    return problems.map((text): [Path, string] => [['previews', of], text]);
  });
}

/** Custom tools are known with nothing connected. The first extension of a name counts. */
export function customToolFinder(extensions: Extension[]): FindTool {
  return (name) => {
    const extension = extensions.find((one) => name.startsWith(`${extensionKey(one.name)}__`));
    if (extension?.type !== 'custom') return undefined;
    const own = name.slice(`${extensionKey(extension.name)}__`.length);
    const tool = Object.hasOwn(extension.tools, own) && extension.tools[own];
    if (!tool) return { error: `There is no tool named "${name}".${didYouMean(own, Object.keys(extension.tools))}` };
    return { name, readOnly: tool.read_only, inputSchema: toolTemplates.schemaOf(tool.parameters) };
  };
}
