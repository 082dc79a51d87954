// Ranks tools by their words, for a set-up with too many to offer at once.
import type MiniSearch from 'minisearch';
import { yieldIfBusy } from '../common/event-loop.ts';
import type { Tool, ToolTable } from './types.ts';

const MAX_INDEXES = 4;
const MAX_TEXT_CHARS = 1000;
const MAX_QUERY_WORDS = 40;

const STOP_WORDS = new Set(
  'a an and any are as at be by can do does for from how i in into is it its me my of on or our please that the their there this to tool use was we what when which who with you your'.split(
    ' ',
  ),
);

/** Chinese and Japanese have no spaces, so each two neighbouring characters count as a word. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}ー]{2,}/gu;
const pairsOf = (run: string) => [...run].flatMap((one, index, all) => (index > 0 ? all[index - 1] + one : []));

const wordsOf = (text: string) =>
  text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replace(UNSPACED, (run) => ` ${pairsOf(run).join(' ')} `)
    .split(/[^\p{L}\p{N}]+/u)
    .filter(Boolean);

/** Enough to join `pods` with `pod`, and `created` with `create`. */
function stemOf(word: string): string | undefined {
  const lower = word.toLowerCase();
  return STOP_WORDS.has(lower)
    ? undefined
    : lower.replace(/(?<=..)ies$/, 'y').replace(/(?<=...)(ing|ed|es|e|(?<!s)s)$/, '');
}

/** Tools' authors and their users have different words for the commonest acts. Each group also counts as its first. */
const SYNONYMS = new Map(
  [
    'create make new add open start',
    'delete remove drop destroy erase',
    'get read show view fetch retrieve describe see',
    'search find look lookup query',
    'update edit change modify patch set',
    'write save store',
    'directory folder',
    'repository repo',
    'issue ticket bug',
  ].flatMap((line) => {
    const stems = line.split(' ').map(stemOf);
    return stems.map((stem) => [stem, `=${stems[0]}`]);
  }),
);

const ABBREVIATIONS: Record<string, string> = {
  pr: 'pull request',
  mr: 'merge request',
  k8s: 'kubernetes',
  db: 'database',
};

function termsOf(word: string): string[] {
  const lower = word.toLowerCase();
  const stems = (Object.hasOwn(ABBREVIATIONS, lower) ? (ABBREVIATIONS[lower] as string) : word)
    .split(' ')
    .flatMap((one) => stemOf(one) ?? []);
  return [...stems, ...stems.flatMap((stem) => SYNONYMS.get(stem) ?? [])];
}

/** By the table's version, the one used last at the end. */
const indexes = new Map<string, Promise<MiniSearch>>();

async function buildIndex(tools: Tool[]): Promise<MiniSearch> {
  const { default: Index } = await import('minisearch');
  const index = new Index({
    fields: ['name', 'extension', 'description', 'arguments'],
    tokenize: wordsOf,
    processTerm: termsOf,
  });
  for (const { name, ownName, title = '', extension, where = '', description, inputSchema } of tools) {
    await yieldIfBusy();
    const fields = {
      name: `${ownName} ${title}`,
      extension: `${extension} ${where}`,
      description,
      arguments: Object.keys(inputSchema.properties ?? {}).join(' '),
    };
    index.add({
      id: name,
      ...Object.fromEntries(Object.entries(fields).map(([key, text]) => [key, text.slice(0, MAX_TEXT_CHARS)])),
    });
  }
  return index;
}

/** The best first. A tool's own name finds it for sure. */
export async function searchTools(
  { tools, version }: Pick<ToolTable, 'tools' | 'version'>,
  query: string,
): Promise<Tool[]> {
  const index = indexes.get(version) ?? buildIndex(tools);
  indexes.delete(version);
  indexes.set(version, index);
  for (const old of [...indexes.keys()].slice(0, -MAX_INDEXES)) indexes.delete(old);
  const text = query.slice(0, MAX_TEXT_CHARS);
  const hits = (await index).search(wordsOf(text).slice(0, MAX_QUERY_WORDS).join(' '), {
    boost: { name: 2, arguments: 0.5 },
    prefix: (term) => term.length > 3,
    fuzzy: (term) => term.length > 5 && 1,
  });
  const names = new Set(text.split(/[\s,]+/));
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const named = tools.filter(({ name, ownName }) => names.has(name) || ownName === text.trim());
  return [...new Set([...named, ...hits.flatMap(({ id }) => byName.get(id) ?? [])])];
}
