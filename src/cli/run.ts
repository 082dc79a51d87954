import { join } from 'node:path';
import { createTerminal, type Terminal } from '../../adapters/terminal/index.ts';
import { loadConfig } from '../app/config.ts';
import { recipeFields } from '../chat/forms/recipe.ts';
import { sealTyped } from '../chat/typed-secrets.ts';
import { InputError } from '../config/errors.ts';
import {
  checkValues,
  freezeRecipe,
  isSecretParameter,
  normalise,
  type Recipe,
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
  const answers = await askForMissing(terminal, source, given);
  const secretKeys = source.parameters.filter(isSecretParameter).map(({ key }) => key);
  const { values, sealed } = sealTyped(secretValueCipher(config.env, config.dataDir), answers, secretKeys);
  const frozen = freezeRecipe(source, { ...given, ...values }, operator());
  const recipe = withEmail(frozen, terminal.user, { missing: "a terminal tells nobody's address. Run it from Slack." });

  return attendRun(config, terminal, { yes, json }, async (app) => {
    const { person: from } = await app.directory.accessOf(terminal.user, terminal.place);
    const thread = { platform: terminal.platform, ...terminal.place, private: true };
    await app.runtime.submit(thread, `run ${thread.thread}`, { kind: 'frozen', from, recipe, sealed });
  });
}

/** Asks for missing values, where there is a terminal to ask on. */
async function askForMissing(terminal: Terminal, recipe: Recipe, given: Values): Promise<Values> {
  const missing = checkValues(recipe, given, operator()).missing.map(({ key }) => key);
  const fields = recipeFields(recipe).filter(({ key }) => missing.includes(key));
  // Here a file is a path, as it is after --param.
  const answers = await terminal.fill(
    fields.map((field) => (field.kind === 'file' ? { ...field, kind: 'text' } : field)),
  );
  for (const parameter of recipe.parameters.filter((one) => isSecretParameter(one) && answers?.[one.key])) {
    const checked = normalise(parameter, `${answers?.[parameter.key]}`);
    if ('error' in checked) throw new InputError(`${recipe.name}: ${parameter.key}: ${checked.error}`);
  }
  return { ...(answers as Values | undefined) };
}
