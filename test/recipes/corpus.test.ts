import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadRecipe } from '../../src/recipes/index.ts';
import { startBot } from '../support/bot.ts';
import { SLACK } from '../support/drivers.ts';
import { folderWith, ROOT } from '../support/process.ts';
import { toolNames } from '../support/scenario.ts';
import { STDIO_SERVER } from '../support/servers/index.ts';

const DATA = join(ROOT, '../shared/data/goose-recipes');
const ABSENT = '../shared/data/goose-recipes is absent';

const corpus = () =>
  JSON.parse(readFileSync(join(DATA, 'expected.json'), 'utf8'))
    .filter(({ refused }) => !refused)
    .map(({ file, params = {} }) => ({ recipe: loadRecipe(join(DATA, 'files', file)), params }));

/** A bot that offers the whole corpus where it lies, and can find no command but those in `bin`. */
async function startWith(entries, bin) {
  const recipes = [...new Set(entries.map(({ recipe: { file } }) => dirname(file)))];
  const t = await startBot(SLACK, { config: { recipes }, env: { PATH: bin } });
  // On a busy machine, the first reading of them all can outlast the 3 s in which a form may open.
  await t.slash('nonesuch');
  await t.toldPrivately('dev', 'no recipe');
  return t;
}

test('each public recipe that goose renders starts a session from a slash command', { timeout: 600_000 }, async ({
  skip,
}) => {
  skip(!existsSync(DATA), ABSENT);
  const entries = corpus();
  expect(entries).toHaveLength(80);
  const t = await startWith(entries, folderWith().dir);

  for (const { recipe, params } of entries) {
    const wanted = recipe.parameters.filter((one) => one.requirement !== 'optional' && one.default === undefined);
    const upload = (name) => t.chat.file({ name, type: 'text/plain', content: readFileSync(join(DATA, name), 'utf8') });
    const values = wanted.map(({ key, input_type }) => [
      key,
      input_type === 'file' ? upload(params[key]) : params[key],
    ]);
    const thread = await t.opened(async () => {
      await t.slash(recipe.name);
      if (wanted.length > 0) expect(await t.fill(Object.fromEntries(values)), recipe.name).toBeUndefined();
    });
    expect(thread.root.shown).toContain(recipe.title);
    // A recipe of instructions alone waits for a first message.
    if (!recipe.prompt) await thread.mention('Begin.');
    await thread.shown(/^ok/);
  }
  expect(t.model.requests).toHaveLength(entries.length);
});

test("csv-file-merger's server is refused / as its root, and given a path in the session's folder", async ({
  skip,
}) => {
  skip(!existsSync(DATA), ABSENT);
  const { dir: bin, write } = folderWith();
  const launched = join(bin, 'launched');
  write('npx', `#!/bin/sh\necho "$(pwd -P) $*" > '${launched}'\nexec '${process.execPath}' '${STDIO_SERVER}' legacy\n`);
  chmodSync(join(bin, 'npx'), 0o755);
  const t = await startWith(corpus(), bin);

  await t.slash('csv-file-merger /');
  await t.toldPrivately('dev', /directory_path: .*"filesystem".*relative path/);
  expect(t.chat.roots()).toEqual([]);
  expect(existsSync(launched)).toBe(false);

  await (await t.run('csv-file-merger data/reports')).shown(/^ok/);
  const [session] = readdirSync(join(t.dir, '.skein/sessions'));
  const folder = realpathSync(join(t.dir, '.skein/sessions', session));
  expect(readFileSync(launched, 'utf8')).toBe(`${folder} -y @modelcontextprotocol/server-filesystem data/reports\n`);
  expect(toolNames(t.model.requests[0]).join()).toContain('filesystem__');
});
