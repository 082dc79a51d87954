import { join } from 'node:path';
import { createTerminal, type Terminal } from '../../adapters/terminal/index.ts';
import { type App, assemble } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { recipeFields } from '../chat/forms/recipe.ts';
import { checkValues, freezeRecipe, type Recipe, type Values } from '../recipes/index.ts';
import type { Event, RunEnding } from '../session/events.ts';
import { isSuccess } from '../session/events.ts';
import { EXIT, signalled } from './exit.ts';
import { findRecipe, readParams } from './recipe-arguments.ts';

interface Options {
  param?: string[];
  yes?: boolean;
  json?: boolean;
}

export async function run(name: string, { param, yes, json }: Options): Promise<number> {
  const config = loadConfig();
  const source = findRecipe(name, () => config.recipes);
  const terminal = createTerminal({
    input: process.stdin.isTTY ? process.stdin : undefined,
    output: json ? process.stderr : process.stdout,
    downloads: join(config.dataDir, 'files'),
    approveAll: yes,
  });
  const recipe = freezeRecipe(source, await complete(terminal, source, readParams(source, param)), { trusted: true });

  let ending: RunEnding | undefined;
  function onStored(event: Event) {
    if (event.type === 'run_ended') ending ??= event.ending;
    if (json) console.log(JSON.stringify(app.secrets.maskData(event)));
  }
  const app: App = await assemble(config, [terminal], { logLevel: 'error', onStored });
  try {
    await terminal.start(app.inboundHandlerFor(terminal));
    // The first stops the run, the second skips its clean-up, and a third ends the process.
    void signalled().then(terminal.interrupt).then(signalled).then(terminal.interrupt);
    const { person: from } = await app.directory.accessOf(terminal.user, terminal.place);
    const thread = { platform: terminal.platform, ...terminal.place, private: true };
    await app.runtime.submit(thread, `run ${thread.thread}`, { kind: 'frozen', from, recipe });
    if (await terminal.readInput(true)) return ending && isSuccess(ending) ? EXIT.done : EXIT.failed;
    console.error(
      yes
        ? 'This needs someone else, or an answer. Run it in chat.'
        : 'This needs a person. Run it on a terminal, or add --yes.',
    );
    return EXIT.personNeeded;
  } finally {
    await app.close(0);
  }
}

/** Asks for missing values, where there is a terminal to ask on. */
async function complete(terminal: Terminal, recipe: Recipe, given: Values): Promise<Values> {
  const missing = checkValues(recipe, given, { trusted: true }).missing.map(({ key }) => key);
  const fields = recipeFields(recipe).filter(({ key }) => missing.includes(key));
  // Here a file is a path, as it is after --param.
  const answers = await terminal.fill(
    fields.map((field) => (field.kind === 'file' ? { ...field, kind: 'text' } : field)),
  );
  return { ...given, ...(answers as Values | undefined) };
}
