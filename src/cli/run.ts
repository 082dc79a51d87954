import { join } from 'node:path';
import { createTerminal, type Terminal } from '../../adapters/terminal/index.ts';
import type { FetchChoices } from '../../adapters/terminal/live-fields.ts';
import { loadConfig } from '../app/config.ts';
import { escapeHidden } from '../chat/cards/text.ts';
import { choicesFor } from '../chat/forms/choices.ts';
import { recipeFields } from '../chat/forms/recipe.ts';
import { sealTyped } from '../chat/typed-secrets.ts';
import type { Config } from '../config/load.ts';
import {
  checkValues,
  isLive,
  isSecretParameter,
  normalise,
  type Parameter,
  type Recipe,
  resolveRecipe,
  type Values,
  withEmail,
} from '../recipes/index.ts';
import { secretValueCipher } from '../store/secret-key.ts';
import { attendRun } from './attend.ts';
import { findRecipeToRun, operator, readParams } from './recipe-arguments.ts';

interface Options {
  param?: string[];
  yes?: boolean;
  json?: boolean;
}

export async function run(name: string, { param, yes, json }: Options): Promise<number> {
  const config = loadConfig();
  const source = findRecipeToRun(name, config.recipes);
  const terminal = createTerminal({
    input: process.stdin.isTTY ? process.stdin : undefined,
    output: json ? process.stderr : process.stdout,
    downloads: join(config.dataDir, 'files'),
    approveAll: yes,
  });
  const given = readParams(source, param);
  const { missing } = checkValues(source, given, operator());
  // A live list needs the tools. Any other mistake is found before anything is started.
  const ready =
    missing.some(isLive) && process.stdin.isTTY ? undefined : await prepare(config, terminal, source, given);

  return attendRun(config, terminal, { yes, json }, async (app) => {
    const { person: from, timeZone } = await app.directory.accessOf(terminal.user, terminal.place);
    const chooser = {
      recipe: source,
      person: from,
      platform: terminal.platform,
      where: terminal.place,
      timeZone,
      trusted: true,
    };
    const { recipe, sealed } =
      ready ?? (await prepare(config, terminal, source, given, (query) => choicesFor(app, chooser, query)));
    const thread = { platform: terminal.platform, ...terminal.place, private: true };
    await app.runtime.submit(thread, `run ${thread.thread}`, { kind: 'resolved', from, recipe, sealed });
  });
}

async function prepare(config: Config, terminal: Terminal, source: Recipe, given: Values, fetchChoices?: FetchChoices) {
  const answers = await askForMissing(terminal, source, given, fetchChoices);
  const secretKeys = source.parameters.filter(isSecretParameter).map(({ key }) => key);
  const { values, sealed } = sealTyped(secretValueCipher(config.env, config.dataDir), answers, secretKeys);
  const resolved = resolveRecipe(source, { ...given, ...values }, operator());
  const recipe = withEmail(resolved, terminal.user, {
    missing: "a terminal tells nobody's address. Run it from Slack.",
  });
  return { recipe, sealed };
}

/** Asks for missing values until each is right, where there is a terminal to ask on. */
async function askForMissing(
  terminal: Terminal,
  recipe: Recipe,
  given: Values,
  fetchChoices?: FetchChoices,
): Promise<Values> {
  const { missing, errors } = checkValues(recipe, given, operator());
  const answers: Values = {};
  // The run is bound to be refused, so nobody should type a password for it.
  if (Object.keys(errors).length > 0) return answers;
  for (const parameter of missing) {
    const { key } = parameter;
    // Here a file is a path, as it is after --param.
    const fields = recipeFields(recipe)
      .filter((field) => field.key === key)
      .map((field) => (field.kind === 'file' ? { ...field, kind: 'text' as const } : field));
    while (!Object.hasOwn(answers, key)) {
      const filled = await terminal.fill(fields, fetchChoices, { ...given, ...answers });
      if (!filled) return answers;
      const text = `${filled[key] ?? ''}`;
      const problem = problemWith(recipe, parameter, text);
      if (problem) console.error(escapeHidden(`${key}: ${problem}`));
      else answers[key] = text;
    }
  }
  return answers;
}

function problemWith(recipe: Recipe, parameter: Parameter, text: string): string | undefined {
  const { key } = parameter;
  if (!text) return 'needs a value. Ctrl-C leaves.';
  if (!isSecretParameter(parameter)) return checkValues(recipe, { [key]: text }, operator()).errors[key];
  const checked = normalise(parameter, text);
  return 'error' in checked ? checked.error : undefined;
}
