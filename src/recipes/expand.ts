import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseDocument, visit } from 'yaml';
import { isWithin } from '../common/paths.ts';
import { InputError, messageOf } from '../config/errors.ts';
import { scan } from './template/scan.ts';

export type FileReader = (file: string) => string;

type Part = string | TemplateBlock;
interface TemplateBlock {
  name: string;
  parts: Part[];
}

const MAX_LENGTH = 1024 * 1024;
const MAX_FILES = 100;

const FILE_TAG = /^\{%-?\s*(extends|include)\s+(["'])(.+?)\2\s*(ignore\s+missing\s*)?-?%\}$/;
const BLOCK_TAG = /^\{%-?\s*(?:block\s+(\w+)|endblock(?:\s+\w+)?)\s*-?%\}$/;
const SUPER = /^\{\{-?\s*super\(\)\s*-?\}\}$/;

/** Resolves `extends`, `block` and `include` as text. No value is known yet, so none can add to the structure. */
export function expand(recipeFile: string, dir: string, read: FileReader): string {
  let files = 0;

  function limited(text: string): string {
    if (text.length <= MAX_LENGTH) return text;
    throw new InputError(`${recipeFile}: over the limit of 1 MiB once expanded. Include less.`);
  }

  /** `blocks` holds each block's definitions, the most derived first. */
  function expandFile(file: string, chain: string[], blocks = new Map<string, TemplateBlock[]>()): string {
    const text = read(file).replace(/\r\n?/g, '\n');
    if (!/\{%-?\s*(extends|include|block)\s/.test(text)) return text;
    const open: TemplateBlock[] = [{ name: '', parts: [] }];
    let parent: (() => string) | undefined;
    let offset = 0;
    const fail = (at: number, message: string) =>
      new InputError(`${file}:${text.slice(0, at).split('\n').length}: ${message}`);

    function follow(name: string, at: number, inherited?: typeof blocks): string {
      const path = resolve(dir, name);
      const target = existsSync(path) ? realpathSync(path) : path;
      if (!isWithin(dir, target)) throw fail(at, `"${name}" is outside the recipe's folder. Move it into ${dir}.`);
      if (chain.includes(target)) throw fail(at, `"${name}" leads back to itself. Remove the cycle.`);
      if (++files > MAX_FILES) throw fail(at, `over the limit of ${MAX_FILES} included files. Include fewer.`);
      try {
        return expandFile(target, [...chain, target], inherited);
      } catch (error) {
        throw fail(at, messageOf(error));
      }
    }

    for (const { kind, source } of scan(text)) {
      const at = offset;
      offset += source.length;
      const { parts } = open.at(-1) as TemplateBlock;
      const [, verb, , name = '', optional] = (kind === 'tag' && FILE_TAG.exec(source)) || [];
      const block = kind === 'tag' && BLOCK_TAG.exec(source);
      if (verb === 'extends') parent = () => follow(name, at, blocks);
      else if (verb === 'include') {
        if (optional && !existsSync(resolve(dir, name))) continue;
        parts.push(indentToTag(follow(name, at), text.slice(text.lastIndexOf('\n', at) + 1, at)));
      } else if (!block) parts.push(source);
      else if (block[1]) {
        const opened: TemplateBlock = { name: block[1], parts: [] };
        parts.push(opened);
        open.push(opened);
        blocks.set(opened.name, [...(blocks.get(opened.name) ?? []), opened]);
      } else if (open.length > 1) open.pop();
      else throw fail(at, 'this {% endblock %} closes no block. Remove it.');
    }
    if (open.length > 1) throw fail(offset, `block "${open.at(-1)?.name}" is not closed. Add {% endblock %}.`);

    function write([block, ...overridden]: TemplateBlock[], inside: string[]): string {
      const texts = block?.parts.map((part) => {
        if (typeof part === 'string') return SUPER.test(part) ? write(overridden, inside) : part;
        if (inside.includes(part.name)) throw fail(0, `block "${part.name}" holds itself. Rename one of the two.`);
        return write(blocks.get(part.name) ?? [], [...inside, part.name]);
      });
      return limited(texts?.join('') ?? '');
    }
    return parent ? parent() : write(open, []);
  }

  return expandFile(recipeFile, [resolve(recipeFile)]);
}

/** Indents included text to the line of its tag, unless it was written with that indentation, as goose needs. */
function indentToTag(included: string, lineStart: string): string {
  const margin = /^ */.exec(lineStart)?.[0] ?? '';
  const [first, ...rest] = included.replace(/\n$/, '').split('\n');
  const fits = rest.every((line) => !line || line.startsWith(margin));
  return [first, ...rest.map((line) => (fits || !line ? line : margin + line))].join('\n');
}

/**
 * goose renders before it parses, so its recipes write `indent(n)` to keep a value inside a YAML block, and the parser
 * then strips that much. Rendering comes second here, so the block's own indentation is taken off `n`.
 */
export function discountIndents(text: string): string {
  if (!/\|\s*indent\b/.test(text)) return text;
  const ranges: [number, number][] = [];
  visit(parseDocument(text, { logLevel: 'silent' }), {
    Scalar(_key, { type, range }) {
      if (range && type?.startsWith('BLOCK')) ranges.push([range[0], range[1]]);
    },
  });
  return ranges.reduceRight((whole, [start, end]) => {
    const block = whole.slice(start, end);
    const margin = /\n( *)\S/.exec(block)?.[1]?.length ?? 0;
    const less = (width: string) => Math.max(0, Number(width) - margin);
    const pieces = scan(block).map(({ kind, source }) => {
      if (kind !== 'expression') return source;
      return source
        .replace(/(\|\s*indent)\b(?:\(\s*\)|(?!\s*\())/g, '$1(4)')
        .replace(/(\|\s*indent\s*\(\s*(?:width\s*=\s*)?)(\d+)/g, (_all, head, width) => head + less(width));
    });
    return whole.slice(0, start) + pieces.join('') + whole.slice(end);
  }, text);
}
