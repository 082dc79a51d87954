// Global set-up for the tests that run the built `skein`, so that none of them runs a stale build.
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');
const FOLDERS = ['src', 'adapters'];
const FILES = ['package.json', 'tsconfig.json', 'tsconfig.build.json', 'rolldown.config.ts'];

const changedAt = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;

function buildIfStale() {
  // Folders count too, since deleting a file changes only its folder.
  const inside = (folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name));
  const builtAt = changedAt('dist/bin/skein.js');
  if ([...FILES, ...FOLDERS, ...FOLDERS.flatMap(inside)].every((path) => changedAt(path) < builtAt)) return;
  execFileSync('npm', ['run', '--silent', 'build'], { cwd: ROOT, stdio: 'inherit' });
}

export default function setup(project) {
  buildIfStale();
  project.onTestsRerun(buildIfStale);
  project.provide('built', true);
}
