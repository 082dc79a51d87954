import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { z } from 'zod';
import { isInexactNumber } from '../common/json.ts';
import { didYouMean, InputError, messageOf } from './errors.ts';

const MAX_DEPTH = 64;
const MAX_ALIASES = 100;

/** A schema's or a rule's limit is only compared with, and is often the largest 64-bit number. */
const BOUND = /^((exclusiveM|m)(in|ax)imum|(min|max)(Length|Items)|[gl]te?)$/;

/** By what the text holds. The last is for any. */
const SYNTAX_FIXES: [RegExp, string][] = [
  [/^\s*```/, 'Remove the ``` lines around it.'],
  [/:\u00a0|^\u00a0/m, 'It has non-breaking spaces. Replace them with plain ones.'],
  [/^/, 'Check the indentation, and quote text that starts with { or holds ": ".'],
];

export type Path = readonly PropertyKey[];

export interface YamlFile {
  /** The document as plain data, not yet checked. */
  data: unknown;
  /** Formats a problem as `file:line: field: message`. */
  at(path: Path, message: string): string;
  /** Checks the document, or its part under `root`. Throws an InputError that lists every problem. */
  check<T>(schema: z.ZodType<T>, root?: Path): T;
}

/** An object that refuses unknown keys and suggests the near one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  const explain = (key: string) => `unknown key "${key}".${didYouMean(key, known) || ` Use ${known.join(', ')}.`}`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? issue.keys.map(explain).join(' ') : undefined),
  });
}

/** Parses YAML or JSON, and remembers where each field stands so that errors can name its line. */
export function parseYaml(text: string, file: string): YamlFile {
  const lines = new LineCounter();
  const document = parseDocument(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter: lines,
    prettyErrors: false,
    merge: true,
    // The library compares each key with every other.
    uniqueKeys: false,
    logLevel: 'error',
  });
  const data = document.errors.length === 0 && toData(document, file);
  const syntax = document.errors[0] ?? repeatedKey(document);
  if (syntax) {
    const fix = SYNTAX_FIXES.find(([cause]) => cause.test(text))?.[1];
    throw new InputError(`${file}:${lines.linePos(syntax.pos[0]).line}: not valid YAML: ${syntax.message}. ${fix}`);
  }

  const reserved = reservedKey(document);
  if (reserved) {
    const { line } = lines.linePos(reserved.range?.[0] ?? 0);
    throw new InputError(`${file}:${line}: "__proto__" cannot be a key. Choose another name.`);
  }

  function at(path: Path, message: string): string {
    const field = z.core.toDotPath(path);
    return `${file}:${lines.linePos(offsetOf(document, path)).line}: ${field ? `${field}: ` : ''}${message}`;
  }

  function check<T>(schema: z.ZodType<T>, root: Path = []): T {
    for (;;) {
      const result = schema.safeParse(valueAt(data, root) ?? {}, { error: describeIssue });
      if (result.success) return result.data;
      const issues = result.error.issues.map((issue) => ({ ...issue, path: [...root, ...issue.path] }));
      if (issues.filter((issue) => coerceYamlValue(issue, data, document)).length > 0) continue;
      const pathOf = (issue: z.core.$ZodIssue) =>
        issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
      throw new InputError(issues.map((issue) => at(pathOf(issue), issue.message)).join('\n'));
    }
  }

  return { data, at, check };
}

function repeatedKey(document: Document): { pos: [number]; message: string } | undefined {
  let repeated: Scalar | undefined;
  visit(document, {
    Map(_key, { items }) {
      const seen = new Set();
      const keys = items.map(({ key }) => key).filter(isScalar);
      repeated = keys.find(({ value }) => seen.size === seen.add(value).size);
      return repeated ? visit.BREAK : undefined;
    },
  });
  return repeated && { pos: [repeated.range?.[0] ?? 0], message: 'Map keys must be unique' };
}

/** zod drops this key from a mapping without a word, which would take a condition out of a rule. */
function reservedKey(document: Document): Scalar | undefined {
  let found: Scalar | undefined;
  visit(document, {
    Pair(_place, pair) {
      const key = isAlias(pair.key) ? pair.key.resolve(document) : pair.key;
      if (isScalar(key) && key.value === '__proto__') found = key;
      return found ? visit.BREAK : undefined;
    },
  });
  return found;
}

const pairsByKey = new WeakMap<YAMLMap, Map<string, Pair>>();

function pairIn(map: YAMLMap, key: PropertyKey | undefined): Pair | undefined {
  if (!pairsByKey.has(map)) pairsByKey.set(map, new Map(map.items.map((pair) => [String(pair.key), pair])));
  return pairsByKey.get(map)?.get(String(key));
}

/** As `document.getIn`, which searches a mapping anew for each key, and follows neither aliases nor `<<`. */
function nodeAt(document: Document, path: Path): unknown {
  const follow = (node: unknown) => (isAlias(node) ? node.resolve(document) : node);
  function child(node: unknown, key: PropertyKey): unknown {
    if (!isMap(node)) return isSeq(node) ? follow(node.items[key as number]) : undefined;
    const own = pairIn(node, key);
    const merged = own ? undefined : node.items.find((pair) => isScalar(pair.key) && pair.key.source === '<<');
    return merged ? child(follow(merged.value), key) : follow(own?.value);
  }
  return path.reduce(child, document.contents);
}

function toData(document: Document, file: string): unknown {
  try {
    visit(document, {
      Collection(_key, _node, ancestors) {
        if (ancestors.filter(isNode).length > MAX_DEPTH) throw new Error(`nested over ${MAX_DEPTH} levels deep`);
      },
      Scalar(_key, node, ancestors) {
        const pair = ancestors.at(-1);
        const isBound = isPair(pair) && isScalar(pair.key) && BOUND.test(String(pair.key.value));
        if (typeof node.value === 'number' && !isBound) node.value = exactValue(node.value, node.source ?? '');
      },
    });
    // The round trip refuses an alias that holds itself, and gives each use of an alias a copy of its own.
    return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIASES })));
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error).split('\n')[0]}. Use less nesting and fewer aliases.`);
  }
}

/** A number that JSON would change becomes its text. */
function exactValue(value: number, source: string): number | string {
  const text = /^0[ox]/.test(source) ? String(BigInt(source)) : source;
  return isInexactNumber(text) || !Number.isFinite(value) ? text : value;
}

/**
 * Mends two things that YAML reads otherwise than people mean them: `1.50` where text belongs is the text "1.50",
 * and a key with nothing after it is absent. Returns whether it changed `data`.
 */
function coerceYamlValue(issue: z.core.$ZodIssue, data: unknown, document: Document): boolean {
  const parent = valueAt(data, issue.path.slice(0, -1)) as Record<PropertyKey, unknown> | undefined;
  const key = issue.path.at(-1);
  if (typeof parent !== 'object' || !parent || key === undefined) return false;
  const value = parent[key];
  if (value === null && !Array.isArray(parent)) return delete parent[key];
  // A setting, such as a price, may be written with more digits than it needs.
  if (issue.code === 'invalid_type' && issue.expected === 'number' && isInexactNumber(String(value))) {
    parent[key] = Number(value);
    return true;
  }
  const wantsText = issue.code === 'invalid_type' && issue.expected === 'string';
  if (!wantsText || (typeof value !== 'number' && typeof value !== 'boolean')) return false;
  const node = nodeAt(document, issue.path);
  parent[key] = (isScalar(node) && node.source) || String(value);
  return true;
}

function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], data);
}

/** Where `path` starts in the text or, when it is absent, where its nearest ancestor does. */
function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent = nodeAt(document, path.slice(0, -1));
  const node = isMap(parent) ? pairIn(parent, path.at(-1))?.key : nodeAt(document, path);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

const SHAPES: Record<string, string> = {
  string: 'text. Put it in quotes',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const oneOf = (typed: unknown, values: readonly unknown[]) =>
    `must be one of ${values.join(', ')}.${typeof typed === 'string' ? didYouMean(typed, values.map(String)) : ''}`;
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing. Add it.' : `must be ${SHAPES[issue.expected] ?? issue.expected}.`;
    case 'invalid_value':
      return oneOf(issue.input, issue.values);
    case 'invalid_union':
      return Array.isArray(issue.options)
        ? oneOf(valueAt(issue.input, issue.path?.slice(-1) ?? []), issue.options)
        : undefined;
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'too_small':
      if (issue.origin !== 'number') return 'must not be empty.';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`;
    default:
      return undefined;
  }
}
