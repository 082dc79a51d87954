import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { InputError, messageOf } from '../config/errors.ts';
import { EXIT } from './exit.ts';
import { gatherAnswers, type Options } from './init/answers.ts';
import { addToEnvFile, ENV_FILE, envLines, openVariables } from './init/env-file.ts';
import { importExtensions } from './init/import.ts';
import { nextSteps } from './init/next-steps.ts';
import {
  afterRuleText,
  CONFIG_FILE,
  configText,
  extensionsText,
  STARTER_FILE,
  starterText,
  wantedVariables,
} from './init/templates.ts';

export async function init(options: Options): Promise<number> {
  const answers = await gatherAnswers(options);
  if (!answers) return EXIT.failed;

  // All that can be wrong with the input is found before the first file is written.
  const variables = openVariables(process.env);
  const { extensions, notes } = importExtensions(answers.imports, variables);
  const hasImports = Object.keys(extensions).length > 0;
  const isFirstEnv = !existsSync(ENV_FILE);
  if (isFirstEnv) for (const name of wantedVariables(answers)) variables.want(name);
  const lines = envLines(variables.added);

  const wroteConfig = create(CONFIG_FILE, configText(answers.model, extensions));
  if (isFirstEnv || lines) addToEnvFile(lines);
  console.log(`${isFirstEnv ? 'Wrote' : lines ? 'Added to' : 'Kept'} ${ENV_FILE}. Keep it out of version control.`);
  create(STARTER_FILE, starterText());

  for (const note of notes) console.log(note);
  if (!wroteConfig && answers.model) console.log(`\nSet this in ${CONFIG_FILE}:\n\nmodel: ${answers.model}`);
  if (!wroteConfig && hasImports)
    console.log(`\nAdd these to ${CONFIG_FILE}:\n\n${extensionsText(extensions)}${afterRuleText(extensions)}`);
  const blank = [...variables.added].flatMap(([name, value]) => (value ? [] : name));
  console.log(`\n${(await nextSteps(answers, blank)).join('\n\n')}`);
  return EXIT.done;
}

/** Returns whether the file is new. */
function create(file: string, text: string): boolean {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: 'wx' });
    console.log(`Wrote ${file}.`);
    return true;
  } catch (error) {
    if (!existsSync(file)) throw new InputError(`${file} could not be written: ${messageOf(error)}`);
    console.log(`Kept ${file}.`);
    return false;
  }
}
