import { realpath } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { InputError } from '../config/errors.ts';
import { type Extension, extensionKey } from '../config/extension.ts';
import type { Config } from '../config/load.ts';
import { prepareFolder, writeInside } from '../extensions/index.ts';
import { channelOf, type Session } from '../session/session.ts';
import { type Agent, mainAgent } from '../session/state.ts';
import { type MoveContext, recipeOf } from './context.ts';
import { recipeExtensions } from './recipe-extensions.ts';

export const sessionFolder = ({ dataDir }: Config, session: string): string => join(dataDir, 'sessions', session);

/** The session's working folder, and what it starts as a copy of. */
export const folderSpecOf = (config: Config, session: Session) => ({
  folder: sessionFolder(config, session.thread.id),
  workspace: workspaceFor(config, session),
});

/** A recipe's workspace comes before a channel's. */
function workspaceFor({ workspaces, dir }: Config, { state, thread }: Session): string | undefined {
  const all = Object.values(workspaces);
  const recipe = recipeOf(mainAgent(state));
  // Subagents share the folder, so a sub-recipe's workspace is its parent's too.
  const names = recipe ? [recipe.name, ...recipe.sub_recipes.map((sub) => sub.recipe.name)] : [];
  const { source } =
    names.map((name) => all.find(({ recipes }) => recipes.includes(name))).find(Boolean) ??
    all.find(({ channels }) => channels.includes(channelOf(thread))) ??
    {};
  // A git address has a colon before any slash.
  return source && (/^[^/]+:/.test(source) ? source : resolve(dir, source));
}

/** Makes the folder, with its workspace and the thread's uploads in it. Returns its real path. */
export async function prepareSessionFolder({ config, session, log }: MoveContext): Promise<string> {
  const folder = await prepareFolder(folderSpecOf(config, session), config.env);
  const { uploads, placed } = session.state;
  const names = Object.keys(uploads).filter((name) => !placed.includes(name));
  for (const name of names) {
    const bytes = await session.getBlob(uploads[name] as string);
    await writeInside(folder, name, bytes).catch((error) =>
      log.warn({ session: session.thread.id, err: error }, 'could not place an upload'),
    );
  }
  if (names.length > 0) await session.append([{ type: 'uploads_placed', names }]);
  return folder;
}

/** A server that was given a path from chat starts in the session's folder, and that path may not lead out of it. */
export async function startInSessionFolder(
  context: MoveContext,
  agent: Agent,
  extensions: Extension[],
): Promise<Extension[]> {
  const names = [agent, mainAgent(context.session.state)].flatMap((one) => {
    const recipe = recipeOf(one);
    const listed = recipe?.start_in_session_folder.length ? recipeExtensions(context.config, recipe) : undefined;
    return recipe?.start_in_session_folder.map((name) => listed?.get(extensionKey(name))?.name) ?? [];
  });
  const inFolder = async (extension: Extension): Promise<Extension> => {
    if (extension.type !== 'stdio' || !names.includes(extension.name)) return extension;
    const cwd = await prepareSessionFolder(context);
    for (const path of extension.args.map((arg) => arg.replace(/^-[\w-]+=/, '')).filter((arg) => !isAbsolute(arg))) {
      const real = await realpath(join(cwd, path)).catch(() => cwd);
      if (/^\.\.(\/|$)/.test(relative(cwd, real))) throw new InputError(`${path} leads out of the session's folder.`);
    }
    return { ...extension, cwd };
  };
  return Promise.all(extensions.map(inFolder));
}
