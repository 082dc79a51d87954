import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { MAIN } from '../../session/events.ts';
import { mainAgent, type State } from '../../session/state.ts';
import { USER_TOOLS } from '../calls/questions.ts';
import { recipeOf, runningRecipe } from '../context.ts';
import { recipesOver } from '../runbooks/scope.ts';
import { DELEGATE } from '../subagents.ts';
import { ON_BY_DEFAULT, recipeExtensions } from './recipe-extensions.ts';

const platform = (name: string): Extension => ({ type: 'platform', name, available_tools: [] });

/** These only read the session's own results and take its final output. No other extension can have their names. */
const OWN_EXTENSIONS = ['results', 'recipe'];

const DEFAULTS: Record<string, Extension> = {
  ...Object.fromEntries(ON_BY_DEFAULT.map((name) => [name, platform(name)])),
  user: { type: 'frontend', name: 'user', tools: USER_TOOLS, available_tools: [] },
};

/** A subagent or a called recipe that has no list of its own takes that of its parent. */
function listedFor(config: Config, state: State, agent: Agent) {
  const main = mainAgent(state);
  const isOver = (recipe: ResolvedRecipe) =>
    recipe.afterwards && recipe === recipeOf(main) && !runningRecipe(state, main);
  for (const recipe of recipesOver(state, agent)) {
    const listed = !isOver(recipe) && recipeExtensions(config, recipe);
    if (listed) return listed;
  }
  return undefined;
}

/** A tool's name as a recipe or an older goose would write it, under the name that its extension has here. */
export function configuredToolName(config: Config, state: State, agent: Agent, name: string): string {
  if (name === 'subagent' || name === 'summon__subagent') return DELEGATE;
  const [prefix = '', ...rest] = name.split('__');
  const extension = rest.length > 0 && listedFor(config, state, agent)?.get(prefix);
  return extension ? [extensionKey(extension.name), ...rest].join('__') : name;
}

export const CHECK_TOOL = 'developer__shell';

/** Where a recipe's `retry` commands run: the sandbox as the operator set it up, whether or not the model has it. */
export function checkExtensions({ extensions: { developer } }: Config): Extension[] {
  return [{ type: 'builtin', name: 'developer', ...developer, available_tools: [], read_only: false } as Extension];
}

/** The extensions that an agent has now. */
export function activeExtensions(config: Config, state: State, agent: Agent): Extension[] {
  const recipe = recipeOf(agent);
  const listed = listedFor(config, state, agent);
  const configured = new Map<string, Extension>(Object.entries(DEFAULTS));
  for (const [key, extension] of Object.entries(config.extensions)) {
    if (extension.enabled) configured.set(key, extension);
    else configured.delete(key);
  }

  // A recipe's list replaces the configured one, but for what any tool needs beside it.
  const kept = [...(listed?.size ? ['user', 'results'] : []), ...(recipe?.sub_recipes.length ? ['summon'] : [])];
  const chosen = new Map([...configured].filter(([key]) => !listed || kept.includes(key)));
  for (const extension of listed?.values() ?? []) {
    const key = extensionKey(extension.name);
    chosen.set(key, key === 'user' && extension.type === 'builtin' ? (DEFAULTS.user as Extension) : extension);
  }

  for (const [key, on] of Object.entries(state.switches)) {
    const extension = config.extensions[key];
    if (!on) chosen.delete(key);
    else if (extension && !chosen.has(key)) chosen.set(key, extension);
  }
  if (chosen.delete('results')) chosen.set('results', DEFAULTS.results as Extension);
  if (runningRecipe(state, agent)?.response) chosen.set('recipe', platform('recipe'));
  else chosen.delete('recipe');
  if (agent.id !== MAIN) chosen.delete('summon');
  const only = agent.settings.extensions;
  return [...chosen]
    .filter(([key]) => !only || only.includes(key) || OWN_EXTENSIONS.includes(key))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, extension]) => extension);
}

/** Why a tool of a configured extension is not there, if that is because a recipe has a list of its own. */
export function whyReplaced(config: Config, state: State, agent: Agent, tool: string): string | undefined {
  const key = extensionKey(tool.split('__')[0] as string);
  const recipe = recipeOf(agent) ?? recipeOf(mainAgent(state));
  const isActive = activeExtensions(config, state, agent).some(({ name }) => extensionKey(name) === key);
  const listed = listedFor(config, state, agent);
  if (
    isActive ||
    !listed ||
    listed.has(key) ||
    !Object.hasOwn(config.extensions, key) ||
    !config.extensions[key]?.enabled
  )
    return undefined;
  return `The recipe ${recipe?.name} replaced this thread's extensions with its own, and ${key} is not among them. Start a new thread, or mention me with "new" here.`;
}
