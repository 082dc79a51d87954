// The extensions of skein.yaml, as far as a model would see them, and the rules about their tools.

import type { App } from '../../app/assemble.ts';
import { openCatalog } from '../../app/catalog.ts';
import { missingForExtension } from '../../app/prerequisites.ts';
import { didYouMean } from '../../config/errors.ts';
import { type Extension, oauthMode } from '../../config/extension.ts';
import type { ConfiguredExtension } from '../../config/schema.ts';
import type { Catalog } from '../../policy/catalog.ts';
import { reportRules } from '../policy.ts';
import { escalationProblems } from './escalations.ts';
import { failure, ok, type Result, warning } from './result.ts';

/** Has signed in to nothing, so no person's account is used. */
export const VIEWER = 'doctor';

export async function checkExtensions(app: App): Promise<Result[]> {
  const catalog = await openCatalog(app, [], VIEWER);
  const results = Object.entries(app.settings.current.extensions).map(([key, one]) =>
    checkExtension(app, catalog, key, one),
  );
  return (await Promise.all(results)).flat();
}

async function checkExtension(app: App, catalog: Catalog, key: string, extension: ConfiguredExtension) {
  const subject = `extension ${key}`;
  if (!extension.enabled) return ok(subject, 'configured, and not enabled');
  const needs = await missingForExtension(app.settings.current, extension);
  if (needs.length > 0) return failure(subject, needs.map((need) => need.replace(/^extension ".*?": /, '')).join(' '));

  const error = catalog.unlisted.get(key);
  if (!error) return [...checkTools(catalog, key, extension), ...checkOffered(app, catalog, key)];
  if (!(await awaitsSignIn(app, extension))) return failure(subject, `configured, and not connected: ${error}`);
  return app.settings.current.env.SKEIN_PUBLIC_URL
    ? warning(subject, 'configured, and connects once a person signs in. Ask for one of its tools in chat.')
    : failure(subject, 'it needs a sign-in. Set SKEIN_PUBLIC_URL to where browsers reach Skein.');
}

function checkTools({ tools, hidden }: Catalog, key: string, { available_tools }: Extension): Result[] {
  const subject = `extension ${key}`;
  const own = (names: string[]) =>
    names.filter((name) => name.startsWith(`${key}__`)).map((name) => name.slice(`${key}__`.length));
  const visible = own(tools.map(({ name }) => name));
  const all = [...visible, ...own(hidden)];
  const absent = available_tools.find((name) => !all.includes(name));
  if (absent) {
    const fix = didYouMean(absent, all) || ' Remove it.';
    return failure(subject, `available_tools names "${absent}", which it does not have.${fix}`);
  }
  const text = `connected, ${visible.length} of ${all.length} tools visible`;
  return visible.length === 0 && all.length > 0
    ? warning(subject, `${text}. Loosen its read_only or available_tools.`)
    : ok(subject, text);
}

function checkOffered({ models, settings }: App, { tools }: Catalog, key: string): Result[] {
  const { model } = settings.current;
  const offered = tools.map(({ name, inputSchema }) => ({ name, description: undefined, inputSchema }));
  return models
    .leftOut(model, offered)
    .filter(({ name }) => name.startsWith(`${key}__`))
    .flatMap(({ name, reason }) => warning(`extension ${key}`, `${name} is not offered to ${model}: ${reason}.`));
}

async function awaitsSignIn(
  { extensions, settings: { current: config } }: App,
  extension: Extension,
): Promise<boolean> {
  if (!oauthMode(extension)) return false;
  const scope = { id: VIEWER, user: VIEWER, channel: 'terminal:local', private: true, folder: config.dataDir };
  return (await extensions.open([extension], scope)).extensions.some(({ signIn }) => signIn);
}

export async function checkRules(app: App): Promise<Result[]> {
  const told = await reportRules(app);
  const problems = [...told, ...(await escalationProblems(app, told))];
  if (problems.length > 0) return problems.flatMap((problem) => failure('rules', problem));
  return ok('rules', `${app.settings.current.rules.length}, in mode ${app.settings.current.mode}`);
}
