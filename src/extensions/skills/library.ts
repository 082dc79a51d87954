// Finds Agent Skills in folders. Every use looks at the files again, so an edit needs no restart.

import { readdirSync, realpathSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { messageOf } from '../../config/errors.ts';
import { isWithin, readInside } from '../builtin/folder.ts';
import { isEnvFile } from '../workspace.ts';
import { parseSkill, type SkillFile } from './parse.ts';

const MAX_DEPTH = 4;
const MAX_FOLDERS = 5000;
const MAX_SKILL_BYTES = 2 ** 20;
const MAX_LISTED_FILES = 200;
const MAX_CACHED = 5000;
const SKIPPED = ['.git', 'node_modules', '__pycache__'];

export interface SkillFolder {
  path: string;
  /** The session's folder, as a real path, for a workspace's skills. No link may lead out of it. */
  within?: string;
}

export interface Skill {
  name: string;
  folderName: string;
  description: string;
  /** Its real path. */
  dir: string;
  file: string;
  within?: string;
  /** It has more than its SKILL.md. */
  hasFiles: boolean;
  warning?: string;
}

export interface Skills {
  skills: Skill[];
  /** One line for each that is left out. */
  problems: string[];
}

const parsed = new Map<string, Omit<SkillFile, 'body'> & { stamp: string }>();

export async function findSkills(folders: SkillFolder[]): Promise<Skills> {
  const found: Skills = { skills: [], problems: [] };
  const seen = new Set<string>();

  async function visit(path: string, depth: number, within?: string) {
    await yieldIfBusy();
    try {
      const dir = realpathSync.native(path);
      if (seen.has(dir) || seen.size > MAX_FOLDERS || !statSync(dir).isDirectory()) return;
      if (seen.add(dir).size > MAX_FOLDERS)
        throw new Error(`over the limit of ${MAX_FOLDERS} folders, so the rest are left out.`);
      if (within && !isWithin(within, dir)) throw new Error('it is a link that leads out of the workspace.');
      const entries = readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
      const file = entries.find(({ name }) => name.toLowerCase() === 'skill.md')?.name;
      if (file)
        return add(
          await describe({ dir, file, within, folderName: basename(path), hasFiles: entries.length > 1 }),
          path,
        );
      for (const entry of depth < MAX_DEPTH ? entries : [])
        if (!entry.isFile() && !SKIPPED.includes(entry.name)) await visit(join(path, entry.name), depth + 1, within);
    } catch (error) {
      const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT';
      if (!(isAbsent && within && depth === 0))
        found.problems.push(`${path}: ${isAbsent ? 'it does not exist.' : messageOf(error)}`);
    }
  }

  function add(skill: Skill, path: string) {
    const name = [skill.name, skill.folderName].find((one) => !found.skills.some((other) => isSame(other.name, one)));
    if (name) found.skills.push({ ...skill, name });
    else found.problems.push(`${path}: another skill is named "${skill.name}" too. Rename one.`);
  }

  for (const { path, within } of folders) await visit(path, 0, within);
  return found;
}

const isSame = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

export const skillNamed = (skills: Skill[], name: string): Skill | undefined =>
  skills.find((skill) => isSame(skill.name, name)) ?? skills.find((skill) => isSame(skill.folderName, name));

async function describe(place: Omit<Skill, 'name' | 'description'>): Promise<Skill> {
  const path = join(place.dir, place.file);
  const { ino, size, ctimeMs } = statSync(path);
  if (size > MAX_SKILL_BYTES) throw new Error(`${place.file} is over the limit of 1 MiB.`);
  const stamp = `${ino} ${size} ${ctimeMs}`;
  let known = parsed.get(path);
  if (known?.stamp !== stamp) {
    const { body: _body, ...about } = parseSkill(await readSkillFile(place, place.file));
    known = { ...about, stamp };
    if (parsed.size >= MAX_CACHED) parsed.clear();
    parsed.set(path, known);
  }
  return {
    ...place,
    name: (known.name ?? place.folderName).slice(0, 100),
    description: known.description,
    warning: known.warning,
  };
}

/** Throws for a path that leaves the skill's folder, by a link too. */
export async function readSkillFile(
  { dir, within = dir }: Pick<Skill, 'dir' | 'within'>,
  path: string,
): Promise<string> {
  const written = resolve(dir, path);
  const real = isWithin(dir, written) ? await realpath(written).catch(() => written) : written;
  if (!isWithin(dir, real) || isEnvFile(real)) throw new Error(`${path} is not one of this skill's files.`);
  const text = new TextDecoder().decode(await readInside(within, relative(within, real)));
  if (text.includes('\0')) throw new Error(`${path} is not UTF-8 text.`);
  return text;
}

/** Its other files, nearest first. No link is followed. */
export function filesOf({ dir, file }: Skill): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    if (files.length + folders.length > MAX_LISTED_FILES + 1)
      return [...files.slice(0, MAX_LISTED_FILES), '(and more)'];
    for (const entry of readdirSync(join(dir, folder), { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (path !== file && !SKIPPED.includes(entry.name) && !isEnvFile(path))
        (entry.isDirectory() ? folders : files).push(path);
    }
  }
  return files.length > MAX_LISTED_FILES ? [...files.slice(0, MAX_LISTED_FILES), '(and more)'] : files;
}
