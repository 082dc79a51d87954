// Finds Agent Skills in folders. Every use looks at the files again, so an edit needs no restart.

import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { decodeText } from '../../common/decode.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { isWithin } from '../../common/paths.ts';
import { messageOf } from '../../config/errors.ts';
import { readInside } from '../builtin/folder.ts';
import { walk } from '../walk.ts';
import { isEnvFile } from '../workspace.ts';
import { parseSkill, type SkillFile } from './parse.ts';

const MAX_DEPTH = 6;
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
  onlyWhenAsked: boolean;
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

/** A failure is kept too, so that a bad file is read once. */
const parsed = new Map<string, { stamp: string; about: Promise<Omit<SkillFile, 'body'>> }>();

/** Nothing under `dataDir` counts as the operator's: sessions write there. */
export async function findSkills(folders: SkillFolder[], dataDir?: string): Promise<Skills> {
  const found: Skills = { skills: [], problems: [] };
  const seen = new Set<string>();
  const data = dataDir && (await realpath(dataDir).catch(() => undefined));

  function report(path: string, within: string | undefined, problem: string) {
    found.problems.push(`${within ? relative(within, path) : path}: ${problem}`);
  }

  function add(path: string, skill: Skill) {
    const { skills } = found;
    const isTaken = (name: string) =>
      skills.some(
        (other) => isSame(other.name, name) || (skill.within && !other.within && isSame(other.folderName, name)),
      );
    const name = [skill.name, skill.folderName].find((one) => !isTaken(one));
    if (name) skills.push({ ...skill, name });
    else report(path, skill.within, `another skill is named "${skill.name}" too. Rename one.`);
  }

  for (const { path: root, within } of folders) {
    // Breadth first, so that one huge folder cannot crowd out the skills beside it.
    const queue = [{ path: root, depth: 0 }];
    const read: [string, Skill][] = [];
    for (const { path, depth } of queue) {
      await yieldIfBusy();
      if (seen.size >= MAX_FOLDERS) {
        report(root, within, `over the limit of ${MAX_FOLDERS} folders, so the deepest are left out.`);
        break;
      }
      try {
        const dir = realpathSync.native(path);
        if (seen.has(dir) || !statSync(dir).isDirectory() || (data && !within && isWithin(data, dir))) continue;
        seen.add(dir);
        if (within && !isWithin(within, dir)) throw new Error('it is a link that leads out of the workspace.');
        const entries = readdirSync(dir, { withFileTypes: true }).sort(hiddenLast);
        const file = entries.find(({ name }) => name.toLowerCase() === 'skill.md')?.name;
        // A collection may be a skill itself, with the others under `skills`.
        const mayHoldSkills = ({ name }: Dirent) => depth === 0 || !file || name === 'skills';
        for (const entry of depth <= MAX_DEPTH ? entries : [])
          if (!entry.isFile() && !SKIPPED.includes(entry.name) && mayHoldSkills(entry))
            queue.push({ path: join(path, entry.name), depth: depth + 1 });
        if (file && depth > MAX_DEPTH) throw new Error(`it is over the limit of ${MAX_DEPTH} folders deep.`);
        if (file && data && !within && isWithin(dir, data))
          throw new Error("it holds Skein's data. Give the skill a folder of its own.");
        if (file && data && !within && isWithin(data, realpathSync.native(join(dir, file))))
          throw new Error(`${file} is a link into Skein's data, where sessions write. Keep it elsewhere.`);
        const place = { dir, within, folderName: basename(path), hasFiles: entries.length > 1 };
        if (file) read.push([path, await describe({ ...place, file })]);
      } catch (error) {
        const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT';
        if (!(isAbsent && within && depth === 0))
          report(path, within, isAbsent ? 'it does not exist.' : messageOf(error));
      }
    }
    // A copy that still has its original's name must not take that name.
    const isRenamed = ([, { name, folderName }]: [string, Skill]) => Number(!isSame(name, folderName));
    for (const [path, skill] of read.sort((a, b) => isRenamed(a) - isRenamed(b))) add(path, skill);
  }
  return found;
}

const hiddenLast = ({ name: a }: Dirent, { name: b }: Dirent) =>
  Number(a[0] === '.') - Number(b[0] === '.') || (a < b ? -1 : 1);

const isSame = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

/** Skills name each other as `collection:name` too. */
export function skillNamed(skills: Skill[], given: string): Skill | undefined {
  const find = (name: string) =>
    skills.find((skill) => isSame(skill.name, name)) ?? skills.find((skill) => isSame(skill.folderName, name));
  return find(given) ?? find(given.slice(given.lastIndexOf(':') + 1));
}

/** The other skill that a path from this one leads to. */
export function skillBeside(skills: Skill[], { dir }: Skill, path: string): Skill | undefined {
  const target = resolve(dir, path);
  return isWithin(dir, target) ? undefined : skills.findLast((other) => isWithin(other.dir, target));
}

/** The operator's SKILL.md may be a link to anywhere. A workspace's stays in its folder, since others write there. */
function instructionsPath({ dir, file, within }: Pick<Skill, 'dir' | 'file' | 'within'>): string {
  const path = realpathSync.native(join(dir, file));
  if (within && !isWithin(dir, path))
    throw new Error(`${file} is a link that leads out of its folder. Link the whole folder instead.`);
  return path;
}

async function readInstructions(skill: Pick<Skill, 'dir' | 'file' | 'within'>): Promise<string> {
  const path = instructionsPath(skill);
  return skill.within ? readInFolder(skill, skill.file) : readInFolder({ dir: dirname(path) }, basename(path));
}

async function describe(place: Omit<Skill, 'name' | 'description' | 'onlyWhenAsked'>): Promise<Skill> {
  const path = instructionsPath(place);
  const { ino, size, ctimeMs } = statSync(path);
  if (size > MAX_SKILL_BYTES) throw new Error(`${place.file} is over the limit of 1 MiB.`);
  const stamp = `${ino} ${size} ${ctimeMs}`;
  let entry = parsed.get(path);
  if (entry?.stamp !== stamp) {
    const read = readInstructions(place).then(parseSkill);
    entry = { stamp, about: read.then(({ body: _body, ...about }) => about) };
    if (parsed.size >= MAX_CACHED) parsed.clear();
    parsed.set(path, entry);
  }
  const { name = place.folderName, ...about } = await entry.about;
  return { ...place, ...about, name: name.slice(0, 100) };
}

/** Throws for any file but its SKILL.md that is outside the skill's folder, by a link too. */
export const readSkillFile = (skill: Skill, path: string): Promise<string> =>
  path === skill.file ? readInstructions(skill) : readInFolder(skill, path);

async function readInFolder({ dir, within = dir }: Pick<Skill, 'dir' | 'within'>, path: string): Promise<string> {
  const written = resolve(dir, path);
  const real = isWithin(dir, written) ? await realpath(written).catch(() => written) : written;
  if (!isWithin(dir, real) || isEnvFile(real) || relative(dir, real).split(sep).includes('.git'))
    throw new Error(`${path} is not one of this skill's files.`);
  const text = decodeText(await readInside(within, relative(within, real)));
  if (text.includes('\0')) throw new Error(`${path} is not UTF-8 text.`);
  return text;
}

/** Its other files, nearest first. No link is followed. */
export function filesOf({ dir, file }: Skill): string[] {
  const files: string[] = [];
  const isListed = (path: string) => path !== file && !SKIPPED.includes(basename(path)) && !isEnvFile(path);
  let folders = 0;
  for (const { path, kind } of walk(dir, isListed)) {
    if (kind === 'folder') folders++;
    if (kind === 'file' && isListed(path)) files.push(path);
    if (files.length > MAX_LISTED_FILES || folders > MAX_FOLDERS)
      return [...files.slice(0, MAX_LISTED_FILES), '(and more)'];
  }
  return files;
}
