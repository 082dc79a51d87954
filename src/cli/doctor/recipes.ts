// Recipes, and the triggers that start them.

import { realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { missingForRecipe } from '../../app/prerequisites.ts';
import { PACKAGE_ROOT } from '../../config/files.ts';
import { platformOf } from '../../config/ids.ts';
import type { Config } from '../../config/load.ts';
import { openLibrary, type Recipe } from '../../recipes/index.ts';
import { validateWebhook } from '../../triggers/webhooks.ts';
import { attempt, failure, ok, type Result, warning } from './result.ts';

export async function checkRecipes(config: Config): Promise<Result[]> {
  const library = openLibrary(config.recipes);
  const loaded = await Promise.all(library.list().map((recipe) => checkRecipe(config, recipe)));
  return [...loaded.flat(), ...library.problems().flatMap((problem) => failure('recipe', problem))];
}

async function checkRecipe(config: Config, recipe: Recipe): Promise<Result[]> {
  const subject = `recipe ${recipe.name}`;
  const needs = await missingForRecipe(config, recipe);
  const text = [...needs, ...recipe.warnings].join(' ');
  if (needs.length > 0 && isReliedOn(config, recipe)) return failure(subject, text);
  return text ? warning(subject, text) : ok(subject);
}

/** A shipped recipe is only an example, until a command or a trigger names it. */
export function isReliedOn({ commands, schedules, webhooks }: Config, { name, dir }: Recipe): boolean {
  const isShipped = (dir + sep).startsWith(join(realpathSync(PACKAGE_ROOT), 'recipes', sep));
  const triggered = [...Object.values(schedules), ...Object.values(webhooks)].map(({ recipe }) => recipe);
  return !isShipped || [...Object.values(commands), ...triggered].includes(name);
}

export async function checkTriggers(config: Config): Promise<Result[]> {
  const results = await Promise.all([
    ...Object.entries(config.schedules).map(([name, { channel }]) => checkChannel(config, `schedule ${name}`, channel)),
    ...Object.entries(config.webhooks).map(([name, hook]) =>
      attempt(`webhook ${name}`, () => {
        validateWebhook(config, name, hook);
        return checkChannel(config, `webhook ${name}`, hook.channel);
      }),
    ),
  ]);
  return results.flat();
}

/** Only a warning, because another replica may serve the platform. */
function checkChannel({ env }: Config, subject: string, channel: string): Result[] {
  const token = platformOf(channel) === 'slack' ? 'SLACK_BOT_TOKEN' : 'DISCORD_TOKEN';
  return env[token] ? ok(subject) : warning(subject, `it posts to ${channel}. Set ${token} to run it here.`);
}
