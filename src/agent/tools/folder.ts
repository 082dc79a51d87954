import { realpath } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { InputError } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import { prepareFolder, readInside, writeInside } from '../../extensions/index.ts';
import { recipesWithin } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import { awaitsApproval } from '../../session/calls.ts';
import { channelOf, type Session, sha256 } from '../../session/session.ts';
import { dayOf, mainAgent, openCalls } from '../../session/state.ts';
import { type MoveContext, recipeOf } from '../context.ts';
import { recipesOver } from '../runbooks/scope.ts';
import { recipeExtensions } from './recipe-extensions.ts';

/** A session that is begun afresh gets a new one. */
export const sessionFolder = ({ dataDir }: Config, session: string, renewals = 0): string =>
  join(dataDir, 'sessions', renewals > 0 ? `${session}-${renewals}` : session);

/** The session's working folder, and what it starts as a copy of. */
export function folderSpecOf(config: Config, session: Session) {
  const workspace = workspaceFor(config, session)?.source;
  const name = session.thread.id || unstoredName(session, workspace);
  return { folder: sessionFolder(config, name, session.state.renewals), workspace };
}

/**
 * A read with no thread has no id. One requester's reads in a channel share a folder for a day, so that none waits for a
 * copy of the workspace of its own. It is named as a session's is, and so is pruned like one.
 */
const unstoredName = ({ thread, state: { run } }: Session, workspace?: string): string =>
  sha256(JSON.stringify([channelOf(thread), run?.requester.id, dayOf(run?.startedAt ?? 0), workspace])).slice(0, 12);

/** A recipe's workspace comes before a channel's. */
export function workspaceFor({ workspaces }: Config, { state, thread }: Session) {
  const all = Object.values(workspaces);
  const recipe = recipeOf(mainAgent(state));
  // Subagents share the folder, so a sub-recipe's workspace is its parent's too.
  const within = recipe ? recipesWithin(recipe).filter(({ isRestricted }) => !isRestricted) : [];
  const names = recipe ? [recipe, ...within].map(({ name }) => name) : [];
  return (
    names.map((name) => all.find(({ recipes }) => recipes.includes(name))).find(Boolean) ??
    all.find(({ channels }) => channels.includes(channelOf(thread)))
  );
}

/** Makes the folder, with its workspace and the thread's uploads in it, of which none replaces a file. Returns its real path. */
export async function prepareSessionFolder({ config, session, log }: MoveContext): Promise<string> {
  const folder = await prepareFolder(folderSpecOf(config, session), config.env);
  // A file could be the very script that a waiting call is to run.
  if (openCalls(session.state).some(awaitsApproval)) return folder;
  const { uploads, placed } = session.state;
  const names = Object.keys(uploads).filter((name) => !placed.includes(name));
  const renamed: Record<string, string> = Object.create(null);
  for (const name of names) {
    const blob = uploads[name] as string;
    const bytes = await session.getBlob(blob);
    const existing = await readInside(folder, name).catch(() => undefined);
    if (existing && !existing.equals(bytes)) renamed[name] = `attached-${blob.slice(0, 6)}-${name}`;
    await writeInside(folder, renamed[name] ?? name, bytes).catch((error) =>
      log.warn({ session: session.thread.id, err: error }, 'could not place an upload'),
    );
  }
  if (names.length > 0) await session.append([{ type: 'uploads_placed', names, renamed }]);
  return folder;
}

/** A server that was given a path from chat starts in the session's folder, and that path may not lead out of it. */
export async function startInSessionFolder(
  context: MoveContext,
  agent: Agent,
  extensions: Extension[],
): Promise<Extension[]> {
  const names = recipesOver(context.session.state, agent).flatMap((recipe) => {
    const listed = recipe.start_in_session_folder.length ? recipeExtensions(context.config, recipe) : undefined;
    return recipe.start_in_session_folder.map((name) => listed?.get(extensionKey(name))?.name);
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
