// The live lists of a recipe that someone is about to run. Each is fetched as that person, and kept for them alone.

import { listOptions, type NoList, ownerOf } from '../../agent/live-options.ts';
import { askingAlone } from '../../agent/lone-read.ts';
import { withinTime } from '../../common/clock.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { InputError } from '../../config/errors.ts';
import { type LiveParameter, type Option, type Recipe, resolveRecipe, type Values } from '../../recipes/index.ts';
import type { Person } from '../../session/events.ts';
import { sha256 } from '../../session/session.ts';
import type { ChatServices } from '../context.ts';
import type { Where } from '../port.ts';
import { createRecent, type Recent } from '../recent.ts';

/** For this long a list serves each letter of a search, with no new call. */
const FRESH_MS = 30_000;
const FAILURE_MS = 5000;
/** For this long it stands in for a new one that is slow to come. */
const KEPT_MS = 15 * 60_000;
const MAX_KEPT = 200;

/** Someone who is giving a recipe its values. */
export interface Chooser {
  recipe: Recipe;
  person: Person;
  platform: string;
  where: Where;
  timeZone?: string;
  /** They are at the operator's own command line. */
  trusted?: boolean;
}

export type List = { options: Option[] } | NoList;

interface Kept {
  last?: { list: List; until: number };
  coming?: Promise<List>;
}

const keptBy = new WeakMap<ChatServices['settings'], Recent<Kept>>();

function listsOf({ settings, clock }: ChatServices): Recent<Kept> {
  const all = keptBy.get(settings) ?? createRecent<Kept>(KEPT_MS, MAX_KEPT, clock);
  keptBy.set(settings, all);
  return all;
}

const idOf = (
  { settings }: ChatServices,
  { person, where, recipe }: Chooser,
  parameter: LiveParameter,
  values: Values,
) =>
  sha256(
    JSON.stringify([person.id, where.channel, settings.current.hash, recipe.name, recipe.source, parameter, values]),
  );

/** The one that this person was offered last, however old. */
export const keptList = (
  chat: ChatServices,
  chooser: Chooser,
  parameter: LiveParameter,
  values: Values,
): List | undefined => listsOf(chat).get(idOf(chat, chooser, parameter, values))?.last?.list;

/** `values` are those that the list reads. Nothing, if there is none after `waitMs`. */
export async function listFor(
  chat: ChatServices,
  chooser: Chooser,
  parameter: LiveParameter,
  values: Values,
  { fresh, waitMs }: { fresh?: boolean; waitMs?: number },
): Promise<List | undefined> {
  const { clock } = chat;
  const [all, id] = [listsOf(chat), idOf(chat, chooser, parameter, values)];
  const kept = all.get(id) ?? {};
  if (!fresh && kept.last && clock.now() < kept.last.until) return kept.last.list;
  if (!kept.coming) all.set(id, kept);
  kept.coming ??= fetchList(chat, chooser, parameter, values)
    .then((list) => {
      kept.last = { list, until: clock.now() + ('options' in list ? FRESH_MS : FAILURE_MS) };
      return list;
    })
    .finally(() => {
      kept.coming = undefined;
    });
  if (waitMs === undefined) return kept.coming;
  return (await withinTime(clock, waitMs, kept.coming)) ?? (fresh ? undefined : kept.last?.list);
}

async function fetchList(
  chat: ChatServices,
  chooser: Chooser,
  parameter: LiveParameter,
  values: Values,
): Promise<List> {
  const { recipe, person: from, platform, where, trusted = false } = chooser;
  try {
    const resolved = resolveRecipe(onlyTools(recipe), values, { trusted });
    chat.secrets.learn(resolved.extensions);
    const asking = askingAlone(
      chat,
      { platform, ...where, private: true },
      { type: 'recipe_requested', from, recipe: resolved },
    );
    const list = await listOptions(asking, ownerOf(resolved), parameter);
    // Before anything is cut or searched.
    return 'options' in list ? { options: await maskedOptions(chat, list.options) } : list;
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message, needsRun: true };
    throw error;
  }
}

async function maskedOptions({ secrets }: ChatServices, options: Option[]): Promise<Option[]> {
  const masked: Option[] = [];
  for (const { value, label } of options) {
    await yieldIfBusy();
    masked.push({ value: secrets.maskKnown(value), label: secrets.mask(label) });
  }
  return masked;
}

/** A recipe's name, limits and extensions, without the parts that may need values which are not there yet. */
function onlyTools(recipe: Recipe): Recipe {
  const { name, isRestricted, isLimited, dir, source, version, parameters, extensions, named_extensions } = recipe;
  return {
    ...{ name, isRestricted, isLimited, dir, source, version, extensions, named_extensions },
    ...{
      title: name,
      description: '',
      file: '',
      settings: {},
      activities: [],
      steps: [],
      sub_recipes: [],
      warnings: [],
    },
    parameters: parameters.map((one) => ({ ...one, requirement: 'optional' })),
  };
}
