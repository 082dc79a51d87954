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
import { didYouMean, InputError, messageOf } from './errors.ts';
import {
  asSentInBody,
  isAmount,
  isExact,
  type SpelledNumber,
  spelledNumber,
  unclearNumberProblem,
} from './yaml-numbers.ts';

const MAX_DEPTH = 64;
const MAX_ALIASES = 100;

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
  /**
   * A number such as 1.30 is kept as its text, until a schema asks for a number. This throws for those in `places`, where
   * none ever will. It is matched against a path with dots, such as `rules.0.when.version`.
   */
  refuseUnclearNumbers(places: RegExp): void;
}

/** Such as `teams/web.yaml:12`. */
export const placeOf = (at: YamlFile['at'], path: Path): string => at(path, '').replace(/(:\d+): .*$/s, '$1');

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

  // The library drops a tag that it does not know, and with it the whole of a value such as `!important`.
  const tag = document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
  if (tag) {
    const { line } = lines.linePos(tag.pos[0]);
    throw new InputError(`${file}:${line}: YAML reads ${text.slice(...tag.pos)} as a tag. Put the value in quotes.`);
  }

  const reserved = reservedKey(document);
  if (reserved) {
    const { line } = lines.linePos(reserved.range?.[0] ?? 0);
    throw new InputError(`${file}:${line}: "__proto__" cannot be a key. Choose another name.`);
  }

  for (const path of pathsOfDigits(data)) {
    const spelled = keptAsText.get(nodeAt(document, path) as Scalar);
    const template = spelled && asSentInBody(spelled, path.join('.'));
    if (template) Object.assign(valueAt(data, path.slice(0, -1)) as object, { [path.at(-1) as string]: template });
  }

  function at(path: Path, message: string): string {
    const field = z.core.toDotPath(path);
    return `${file}:${lines.linePos(offsetOf(document, path)).line}: ${field ? `${field}: ` : ''}${message}`;
  }

  function check<T>(schema: z.ZodType<T>, root: Path = []): T {
    const tried = new Set<string>();
    for (;;) {
      const result = schema.safeParse(valueAt(data, root) ?? {}, { error: describeIssue });
      if (result.success) return result.data;
      const issues = result.error.issues.map((issue) => ({ ...issue, path: [...root, ...issue.path] }));
      if (issues.filter((issue) => coerceYamlValue(issue, data, document, tried)).length > 0) continue;
      const pathOf = (issue: z.core.$ZodIssue) =>
        issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
      throw new InputError(issues.map((issue) => at(pathOf(issue), issue.message)).join('\n'));
    }
  }

  function refuseUnclearNumbers(places: RegExp): void {
    const problems = pathsOfDigits(data).flatMap((path) => {
      const spelled = places.test(path.join('.')) && keptAsText.get(nodeAt(document, path) as Scalar);
      return spelled && isExact(spelled) ? at(path, unclearNumberProblem(spelled)) : [];
    });
    if (problems.length > 0) throw new InputError(problems.join('\n'));
  }

  return { data, at, check, refuseUnclearNumbers };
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
    if (own) return follow(own.value);
    const merges = node.items.filter((pair) => isScalar(pair.key) && pair.key.source === '<<');
    const sources = merges.map(({ value }) => follow(value)).flatMap((one) => (isSeq(one) ? one.items : [one]));
    return sources.map((source) => child(follow(source), key)).find(Boolean);
  }
  return path.reduce(child, document.contents);
}

const keptAsText = new WeakMap<Scalar, SpelledNumber>();

function toData(document: Document, file: string): unknown {
  try {
    visit(document, {
      Collection(_key, _node, ancestors) {
        if (ancestors.filter(isNode).length > MAX_DEPTH) throw new Error(`nested over ${MAX_DEPTH} levels deep`);
      },
      Scalar(_key, node, ancestors) {
        const spelled = spelledNumber(node);
        if (!spelled && node.source !== '~') return;
        const keys = ancestors.filter(isPair).map(({ key }) => String(key));
        // YAML reads a lone ~ as nothing, also where a folder is meant.
        if (!spelled && (keys.at(-1) === 'cwd' || keys.at(-2) === 'envs')) node.value = '~';
        if (!spelled || isAmount(spelled, keys)) return;
        node.value = spelled.text;
        keptAsText.set(node, spelled);
      },
    });
    // The round trip refuses an alias that holds itself, and gives each use of an alias a copy of its own.
    return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIASES })));
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error).split('\n')[0]}. Use less nesting and fewer aliases.`);
  }
}

/**
 * Mends what YAML reads otherwise than people mean it: `1.50` is a number where a setting takes no text, `3` is text
 * where text belongs, and a key with nothing after it is absent. Returns whether it changed `data`.
 */
function coerceYamlValue(issue: z.core.$ZodIssue, data: unknown, document: Document, tried: Set<string>): boolean {
  const parent = valueAt(data, issue.path.slice(0, -1)) as Record<PropertyKey, unknown> | undefined;
  const key = issue.path.at(-1);
  if (typeof parent !== 'object' || !parent || key === undefined) return false;
  const value = parent[key];
  if (value === null && !Array.isArray(parent)) return delete parent[key];
  const node = nodeAt(document, issue.path);
  const spelled = keptAsText.get(node as Scalar);
  const place = JSON.stringify(issue.path);
  if (spelled && Number.isFinite(spelled.number) && !tried.has(place)) {
    tried.add(place);
    parent[key] = spelled.number;
    return true;
  }
  const wantsText = issue.code === 'invalid_type' && issue.expected === 'string';
  if (!wantsText || (typeof value !== 'number' && typeof value !== 'boolean')) return false;
  parent[key] = (isScalar(node) && node.source) || String(value);
  return true;
}

/** The paths of the texts in `data` that may have been written as numbers. */
function pathsOfDigits(data: unknown, path: Path = []): Path[] {
  if (typeof data === 'string') return /^[+-]?\.?\d/.test(data) ? [path] : [];
  return Object.entries(data ?? {}).flatMap(([key, inner]) =>
    pathsOfDigits(inner, [...path, Array.isArray(data) ? Number(key) : key]),
  );
}

export function valueAt(data: unknown, path: Path): unknown {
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
