// What this machine lacks, found without starting a server or asking a provider.

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { checkExtensions } from '../agent/tools/active-extensions.ts';
import { namedExtensions } from '../agent/tools/recipe-extensions.ts';
import { didYouMean, messageOf } from '../config/errors.ts';
import { type Extension, type ExtensionOf, extensionKey } from '../config/extension.ts';
import type { Config } from '../config/load.ts';
import { fillVariables } from '../config/variables.ts';
import { findBubblewrap } from '../extensions/builtin/sandbox.ts';
import { variableOf } from '../extensions/environment.ts';
import { findProgram } from '../extensions/processes.ts';
import { createModels } from '../models/index.ts';
import type { Recipe } from '../recipes/index.ts';
import { calledBy } from '../recipes/index.ts';
import { allSteps } from '../session/step-tree.ts';

/** The extensions that need no definition. */
export const BUILT_IN = [
  'computercontroller',
  'developer',
  'extensionmanager',
  'memory',
  'platform',
  'results',
  'skills',
  'summon',
];

/** A step can call these although neither its recipe nor skein.yaml lists them. */
const UNLISTED = ['platform', 'recipe', 'results', 'summon', 'user'];

/** One sentence, with its fix, for each thing that the recipe or a sub-recipe needs and this machine lacks. */
export async function missingForRecipe(config: Config, recipe: Recipe): Promise<string[]> {
  return [...new Set(await collectMissing(config, recipe, undefined))];
}

/** The same, for one extension. */
export async function missingForExtension(config: Config, extension: Extension): Promise<string[]> {
  const problems = [...missingSecrets(config, extension), await missingProgram(config, extension)];
  return problems.flatMap((problem) => (problem ? `extension "${extension.name}": ${problem}` : []));
}

/** A sub-recipe with no list of its own has its parent's. */
async function collectMissing(config: Config, recipe: Recipe, inherited: Extension[] | undefined): Promise<string[]> {
  const own = listedIn(config, recipe);
  const listed = own ?? inherited;
  const available = listed ?? Object.values(config.extensions).filter(({ enabled }) => enabled);
  const called = allSteps(recipe).flatMap(({ tool, undo }) =>
    [tool, undo?.tool].flatMap((name = '') => /^(.+?)__/.exec(name)?.[1] ?? []),
  );
  const used = own ?? available.filter(({ name }) => called.includes(extensionKey(name)));
  const checks = recipe.retry?.checks.length ? checkExtensions(config) : [];
  const absent = called.filter(
    (key) => !UNLISTED.includes(key) && !available.some(({ name }) => extensionKey(name) === key),
  );
  const fix = listed
    ? "Add it to the recipe's extensions."
    : 'Add it under extensions in skein.yaml, or enable it there.';

  const ofExtensions = await Promise.all(
    [...used, ...checks].map((extension) => missingForExtension(config, extension)),
  );
  const problems = [
    ...ofExtensions.flat(),
    ...absent.map((key) => `extension "${key}": a step calls it, and the session would not have it. ${fix}`),
    ...missingModel(config, recipe),
  ];
  const others = calledBy(recipe).filter(({ file }) => !recipe.sub_recipes.some((sub) => sub.recipe.file === file));
  for (const sub of [...recipe.sub_recipes, ...others.map((one) => ({ name: one.name, recipe: one }))]) {
    const more = (await collectMissing(config, sub.recipe, listed)).filter((problem) => !problems.includes(problem));
    problems.push(...more.map((problem) => `sub-recipe "${sub.name}": ${problem}`));
  }
  return problems;
}

/** A recipe's list, with the operator's definition for each entry that is only a name or a builtin. */
function listedIn(config: Config, recipe: Recipe): Extension[] | undefined {
  const configured = config.extensions;
  const named = namedExtensions(config, recipe).map((entry): Extension => ({ ...entry, type: 'builtin' }));
  return recipe.extensions?.concat(named).map((entry) => {
    if (entry.type === 'custom') return { ...entry, dir: recipe.dir };
    if (entry.type === 'stdio')
      return { ...entry, cmd: entry.cmd.replace(/\{\{\s*recipe_dir\s*\}\}/g, () => recipe.dir) };
    const match = (entry.type === 'builtin' || entry.type === 'platform') && configured[extensionKey(entry.name)];
    if (!match) return entry;
    const env_keys = [entry, match].flatMap((one) => ('env_keys' in one && one.env_keys) || []);
    return { ...entry, ...match, env_keys, read_only: match.read_only || entry.read_only } as Extension;
  });
}

/** What a template stands for is known only once a run has its values. */
const isFixed = (text = '') => !/\{[{%]/.test(text);

function missingSecrets({ env }: Config, extension: Extension): string[] {
  if (extension.type === 'frontend') return [];
  const envs = 'envs' in extension ? extension.envs : {};
  const clientSecret = ('uri' in extension && extension.client_secret_key) || [];
  return (extension.env_keys ?? [])
    .concat(clientSecret)
    .filter(isFixed)
    .flatMap((key) => {
      try {
        variableOf(key, envs, env);
        return [];
      } catch (error) {
        return messageOf(error);
      }
    });
}

async function missingProgram(config: Config, extension: Extension): Promise<string | undefined> {
  switch (extension.type) {
    case 'stdio':
      return hasCommand(config, extension)
        ? undefined
        : `the command "${extension.cmd}" was not found. Install it, or fix PATH.`;
    case 'custom': {
      const programs = Object.values(extension.tools).flatMap(({ run }) => run?.[0] ?? []);
      const absent = programs.find((cmd) => !hasCommand(config, { ...extension, cmd }));
      return (
        absent && `the command "${absent}" was not found, or may not be run. Install it, fix its path, or chmod +x it.`
      );
    }
    case 'inline_python':
      return hasCommand(config, { cmd: 'uv', envs: extension.envs })
        ? undefined
        : 'uv is not on PATH. Install it: https://docs.astral.sh/uv/';
    case 'builtin':
    case 'platform':
      return missingBuiltin(config, extension);
    default:
      return undefined;
  }
}

function hasCommand(
  { dir: configDir, env }: Config,
  { cmd, cwd, envs, dir = configDir }: Pick<ExtensionOf<'stdio'>, 'cmd' | 'cwd' | 'envs' | 'dir'>,
): boolean {
  if (!isFixed(cmd)) return true;
  if (cmd.includes('/')) return !isFixed(cwd) || isExecutable(resolve(dir, cwd ?? '', cmd));
  return !isFixed(envs.PATH) || findProgram(cmd, { PATH: fillVariables(envs.PATH ?? '$PATH', env).text }) !== undefined;
}

const isExecutable = (path: string) => ((statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o111) !== 0;

async function missingBuiltin(config: Config, extension: ExtensionOf<'builtin' | 'platform'>) {
  const { name, sandbox, read_only, available_tools } = extension;
  const key = extensionKey(name);
  if (isFixed(name) && !BUILT_IN.includes(key)) {
    const near = didYouMean(
      key,
      [...BUILT_IN, ...Object.keys(config.extensions)].filter((one) => one !== key),
    );
    return `it is neither built in nor configured.${near || ' Add it under extensions in skein.yaml.'}`;
  }
  const hasShell =
    key === 'developer' && !read_only && (available_tools.length === 0 || available_tools.includes('shell'));
  const problem = hasShell && sandbox !== 'none' && (await findBubblewrap(config.env)).problem;
  return problem ? `there is no sandbox: ${problem}.` : undefined;
}

function missingModel({ env, model }: Config, { prompt, instructions, settings }: Recipe): string[] {
  if (!prompt && !instructions) return [];
  const { missingSetup } = createModels(env);
  const provider = settings.goose_provider ?? model?.split('/')[0];
  const preferred = settings.goose_model && provider && `${provider}/${settings.goose_model}`;
  const missing = missingSetup(preferred && isFixed(preferred) ? preferred : model);
  if (!missing) return [];
  return [`model: ${missing}${missingSetup(model) ? '' : ` Until then it runs on ${model}.`}`];
}
