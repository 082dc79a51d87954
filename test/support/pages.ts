// The README and the manual, read as Markdown.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import { parseDocument } from 'yaml';
import { IDS } from '../../src/app/config.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { recipeSchema } from '../../src/recipes/schema.ts';
import { ROOT } from './process.ts';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
  ...readdirSync(join(ROOT, 'examples')).map((name) => `examples/${name}/README.md`),
].filter((name) => name.endsWith('.md'));

export const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');

export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(textOf(page)), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

const read = (text) => parseDocument(text, { merge: true }).toJS();

/** What a fragment of a recipe may leave out. */
const RECIPE_BASE = { title: 'Example', description: 'An example.' };

/** By its top-level keys. `extensions` is a list in a recipe and a mapping in skein.yaml. */
function kindOf(data) {
  const keys = Object.keys(data ?? {});
  if (Array.isArray(data)) return 'tests';
  if (keys.includes('cases')) return 'cases';
  if (keys.includes('services') || keys.includes('jobs')) return 'foreign';
  if (keys.some((key) => ['image', 'postgres', 'ingress', 'serviceAccount'].includes(key))) return 'chart';
  const isOfRecipe = (key) =>
    key === 'extensions' ? Array.isArray(data[key]) : key !== 'previews' && key in recipeSchema.shape;
  if (keys.some(isOfRecipe)) return 'recipe';
  return keys.some((key) => key in settingsSchema(IDS).shape) ? 'config' : 'unknown';
}

/** A bare list is one of steps or of cases. */
function underItsKey(text) {
  const [first] = [read(text)].filter(Array.isArray).flat();
  if (first?.tool || (first?.recipe && !first.expect)) return `steps:\n${text}`;
  return first?.expect && !first.call ? `recipe: example\ncases:\n${text}` : text;
}

function completed(text, data) {
  const base = { ...RECIPE_BASE, ...(!(data.prompt || data.instructions || data.steps) && { prompt: 'Go.' }) };
  const missing = Object.entries(base).filter(([key]) => !(key in data));
  return [text, ...missing.map(([key, value]) => `${key}: ${value}`)].join('\n');
}

export function examplesIn(page) {
  return tokensOf(page, 'code')
    .filter(({ lang }) => /^ya?ml\b/.test(lang ?? ''))
    .map((block, index) => {
      const text = underItsKey(block.text);
      const data = read(text);
      const kind = kindOf(data);
      const where = `${page}, example ${index + 1}`;
      if (kind !== 'recipe') return { where, kind, text };
      return { where, kind, text: completed(text, data), omitsParameters: !data.title && !data.parameters };
    });
}
