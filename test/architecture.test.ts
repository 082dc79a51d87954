import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/process.ts';

const FLOORS = [
  ['cli'],
  ['app'],
  ['adapters', 'api'],
  ['chat', 'triggers'],
  ['runtime'],
  ['agent'],
  ['approval'],
  ['extensions', 'recipes', 'policy', 'models', 'store'],
  ['session', 'config'],
  ['common'],
];

const partOf = (file) => (file.startsWith('adapters/') ? file.split('/', 2).join('/') : file.split('/')[1]);
const floorOf = (file) => FLOORS.findIndex((parts) => parts.includes(partOf(file).split('/')[0]));

const imports = ['src', 'adapters']
  .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts'))
  .flatMap((file) =>
    [...readFileSync(join(ROOT, file), 'utf8').matchAll(/\b(?:from |import\(|import |parseApart\()'([^']+)'/g)].map(
      ([, name]) => ({
        file,
        name,
        target: name.startsWith('.') ? relative(ROOT, join(ROOT, dirname(file), name)) : undefined,
      }),
    ),
  );

const crossing = imports.filter(({ file, target }) => target && partOf(target) !== partOf(file));

test('imports run down the floors, never up or sideways', () => {
  expect(crossing.length).toBeGreaterThan(100);
  expect(crossing.filter(({ file, target }) => floorOf(file) < 0 || floorOf(target) <= floorOf(file))).toEqual([]);
});

test('no files import each other in a circle, not even for types', () => {
  const circles = [];
  const cleared = new Set();
  function follow(path) {
    const file = path.at(-1);
    if (path.indexOf(file) < path.length - 1) return circles.push(path.slice(path.indexOf(file)).join(' → '));
    if (cleared.has(file)) return;
    for (const { target } of imports.filter((one) => one.file === file && one.target)) follow([...path, target]);
    cleared.add(file);
  }
  for (const { file } of imports) follow([file]);
  expect(cleared.size).toBeGreaterThan(200);
  expect(circles).toEqual([]);
});

test('of src, an adapter imports only the chat port', () => {
  const targets = crossing.filter(({ file }) => file.startsWith('adapters/')).map(({ target }) => target);
  expect(new Set(targets)).toEqual(new Set(['src/chat/port.ts']));
});

test('the time of day, and the timers of the core, come from the clock alone', () => {
  const using = (pattern) =>
    [...new Set(imports.map(({ file }) => file))].filter((file) =>
      pattern.test(readFileSync(join(ROOT, file), 'utf8')),
    );
  expect(using(/Date\.now\(|new Date\(\)/).filter((file) => file.startsWith('src/'))).toEqual([]);
  const timers = using(/setTimeout|setInterval/);
  expect(timers.length).toBeGreaterThan(0);
  expect(timers.filter((file) => /^src\/(agent|approval|chat|runtime|session|triggers)\//.test(file))).toEqual([]);
});

test('only its own adapter imports a chat SDK', () => {
  const users = (sdk) => new Set(imports.filter(({ name }) => sdk.test(name)).map(({ file }) => partOf(file)));
  expect(users(/^@slack\//)).toEqual(new Set(['adapters/slack']));
  expect(users(/discord\.?js/)).toEqual(new Set(['adapters/discord']));
});

test("a platform's folder is imported only by the list of platforms, and Slack's by its own command", () => {
  const users = crossing.filter(({ target }) => /^adapters\/(slack|discord)\//.test(target)).map(({ file }) => file);
  expect(new Set(users)).toEqual(new Set(['src/app/platforms.ts', 'src/cli/manifest.ts']));
});

test('the list of platforms loads no package, since the help loads that list', () => {
  function packagesOf(file) {
    const text = readFileSync(join(ROOT, file), 'utf8');
    const names = [...text.matchAll(/^(?:import|export) (?!type )[^;(]*?from '([^']+)'/gm)].map(([, name]) => name);
    return names.flatMap((name) => (name.startsWith('.') ? packagesOf(join(dirname(file), name)) : name));
  }
  expect(packagesOf('src/app/platforms.ts')).toEqual([]);
  expect(packagesOf('src/cli/program.ts')).toContain('commander');
});

test('every dependency is imported, and pinned', () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const isUsed = (dependency) => imports.some(({ name }) => name === dependency || name.startsWith(`${dependency}/`));
  expect(Object.keys(dependencies).filter((name) => !isUsed(name))).toEqual([]);
  expect(Object.values(dependencies).filter((version) => !/^\d+\.\d+\.\d+$/.test(version))).toEqual([]);
});

test('a test cannot connect to anything but loopback', async () => {
  const { connect } = await import('node:net');
  const lookup = () => expect.unreachable('the name was looked up');
  expect(() => connect({ host: 'example.invalid', port: 443, lookup })).toThrow('loopback only');
});
