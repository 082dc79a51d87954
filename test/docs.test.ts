import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { IDS, templateProblems } from '../src/app/config.ts';
import { casesFile } from '../src/cli/eval/schema.ts';
import { EXIT } from '../src/cli/exit.ts';
import { jsonSchemas } from '../src/cli/json-schemas.ts';
import { testFile } from '../src/cli/test/schema.ts';
import { readSettings } from '../src/config/load.ts';
import { parseYaml } from '../src/config/yaml.ts';
import { PROVIDERS } from '../src/models/providers/index.ts';
import { loadRecipe } from '../src/recipes/index.ts';
import { allSteps } from '../src/session/step-tree.ts';
import { examplesIn, PAGES, textOf, tokensOf } from './support/pages.ts';
import { folderWith, ROOT, skein } from './support/process.ts';

/** Beside a stub for each of its sub-recipes and called recipes. A fragment gets the parameters that the loader finds it to use. */
function loadExample(text, omitsParameters) {
  const declare = (key) => ({ key, input_type: 'string', requirement: 'required' });
  const { dir, write } = folderWith({ 'own/example.yaml': text });
  function stub(path, values, bodyOf) {
    const keys = Object.keys(values ?? {});
    const body = bodyOf(['Go.', ...keys.map((key) => `{{ ${key} }}`)].join(' '));
    write(join('own', path), { title: 'Stub', description: 'A stub.', parameters: keys.map(declare), ...body });
  }
  const { sub_recipes = [], steps = [] } = parse(text);
  for (const { path, values } of sub_recipes) stub(path.replace(/^\{\{.*?\}\}/, ''), values, (prompt) => ({ prompt }));
  for (const { recipe, values } of allSteps({ steps }).filter(({ recipe }) => recipe))
    stub(`${recipe}.yaml`, values, (ask) => ({ steps: [{ ask }] }));
  try {
    const { warnings } = loadRecipe(join(dir, 'own/example.yaml'));
    if (warnings.length > 0) throw new Error(warnings.join('\n'));
  } catch (error) {
    const used = new Set(error.message.match(/(?<=")\w+(?=" is undefined)/g));
    if (!omitsParameters || used.size === 0) throw error;
    loadExample(`${text}\nparameters: ${JSON.stringify([...used].map(declare))}`, false);
  }
}

const LOADERS = {
  config: (text) => expect(templateProblems(readSettings(parseYaml(text, 'skein.yaml'), IDS))).toEqual([]),
  cases: (text) => parseYaml(text, 'cases.yaml').check(casesFile),
  tests: (text) => parseYaml(text, 'cases.test.yaml').check(testFile),
  foreign: (text) => parse(text),
  // test/shipped/chart.test.ts installs these.
  chart: (text) => parse(text),
  recipe: (text, { omitsParameters }) => loadExample(text, omitsParameters),
  unknown: () => expect.unreachable('Its top-level keys are not those of skein.yaml, a recipe or eval cases.'),
};

test.each(PAGES.flatMap(examplesIn))('$where loads as $kind', (example) => {
  LOADERS[example.kind](example.text, example);
});

/** As GitHub makes them. */
function anchorsOf(page) {
  const slugs = tokensOf(page, 'heading').map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

test.each(PAGES)('the links of %s lead somewhere, in the installed package too', (page) => {
  const { files } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const resolves = (href) => {
    const [path, anchor] = href.split('#').map(decodeURIComponent);
    const target = path ? join(dirname(page), path) : page;
    const isShipped = [...files, 'README.md', 'LICENSE'].some((entry) => target.startsWith(entry.split('*')[0]));
    return (
      isShipped &&
      existsSync(join(ROOT, target)) &&
      (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor))
    );
  };
  const relative = tokensOf(page, 'link', 'image')
    .map(({ href }) => href)
    .filter((href) => !/^[a-z]+:/.test(href));
  expect(relative.filter((href) => !resolves(href))).toEqual([]);
});

test.each(PAGES)('no table of %s has run together into a paragraph', (page) => {
  expect(tokensOf(page, 'paragraph').filter(({ text }) => /^\||\|---/m.test(text))).toEqual([]);
});

describe('docs/configuration.md', () => {
  const page = 'docs/configuration.md';
  const spans = tokensOf(page, 'codespan').map(({ text }) => text);
  const words = new Set(spans.flatMap((span) => span.split(/[^\w-]+/)));
  const unnamed = (names) => [...new Set(names)].filter((name) => !words.has(name));

  const keysOf = (schema) =>
    typeof schema === 'object' && schema
      ? [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysOf)]
      : [];

  /** Each command that has none under it, with its flags, from the program's own help. */
  async function commandsUnder(path, dir) {
    const { stdout } = await skein([...path, '--help'], { dir });
    const [options, commands = ''] = stdout.split('Commands:');
    const names = [...commands.matchAll(/^ {2}(?!help)(\w[\w-]*)/gm)].map(([, name]) => name);
    const flags = [...options.matchAll(/^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm)].map(([, flag]) => flag);
    if (names.length === 0) return [{ command: `skein ${path.join(' ')}`, flags }];
    return (await Promise.all(names.map((name) => commandsUnder([...path, name], dir)))).flat();
  }

  test('names every key of skein.yaml', () => {
    expect(unnamed(keysOf(jsonSchemas()['skein.schema.json']))).toEqual([]);
  });

  test('names every variable', () => {
    const inExample = readFileSync(join(ROOT, '.env.example'), 'utf8').match(/^\w+(?==)/gm);
    const ofModels = [...PROVIDERS.values()].flatMap(({ keyVariables, urlVariables }) =>
      keyVariables.concat(urlVariables),
    );
    expect(unnamed([...inExample, ...ofModels])).toEqual([]);
  });

  test('has a row for every command with its flags, and for every exit code', async () => {
    const rowOf = (start) =>
      textOf(page)
        .split('\n')
        .find((line) => line.startsWith(`| ${start}`));
    const commands = await commandsUnder([], folderWith().dir);
    expect(commands.length).toBeGreaterThan(10);
    const isListed = ({ command, flags }) => [command, ...flags].every((part) => rowOf(`\`${command}`)?.includes(part));
    expect(commands.filter((command) => !isListed(command))).toEqual([]);
    expect(Object.values(EXIT).filter((code) => !rowOf(`${code} |`))).toEqual([]);
  });
});
