import { isUtf8 } from 'node:buffer';
import querystring from 'node:querystring';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { LEFT_OUT_MARK, withoutMarks } from '../../common/secret-references.ts';
import type { Env } from '../environment.ts';
import type { Extension } from '../extension.ts';
import { isFromFile, namesFromFiles, onReading, type Reading, readingsOf, valueIfReadable } from '../file-variables.ts';
import { proxySecrets } from '../network.ts';
import { isPlatformSecret } from '../platform-variables.ts';
import { encodingsOf } from './encodings.ts';
import { findUnderEscapes, unescaped } from './escapes.ts';
import { credentialsWithin, isCredential, looksLikeCredential, MIN_WORD_LENGTH } from './names.ts';
import { createValueSearch, createWordSearch, MIN_LENGTH, type Range, type ValueSearch } from './search.ts';
import { findShapes } from './token-shapes.ts';

export const MASK = '[secret]';

/** In a step's stored result, it stands for a short-lived credential. Masking takes off its mark, and no tool is sent it. */
const LEFT_OUT = MASK + LEFT_OUT_MARK;
/** The mark outlasts a template's filters, as the mask's own letters may not. */
const LEFT_OUT_SPELLINGS = new RegExp(`${LEFT_OUT_MARK}|${encodeURIComponent(LEFT_OUT_MARK)}`, 'i');

/** Why these arguments cannot be sent, if they would write a mask where a result had a credential. */
export const whyIncomplete = (json: string): string | undefined =>
  LEFT_OUT_SPELLINGS.test(json)
    ? 'It uses a result that held a credential from a file or a sign-in, and Skein does not store those. Give the step that reads it "secret: true", which keeps its result whole and encrypted.'
    : undefined;

/** Long text is searched a slice at a time, each with a margin that holds any secret that it cuts. */
const SLICE = 2 ** 20;
const MARGIN = 2 ** 16;

const OWN_SECRETS =
  /^(DATABASE_URL|SKEIN_\w*KEY|\w+_API_KEY|AWS_(SECRET_ACCESS_KEY|\w+_TOKEN|BEARER_TOKEN_BEDROCK)|AZURE_\w*(SECRET|PASSWORD)|IDENTITY_HEADER)$/;
/** The AWS SDK gives these a `_FILE` of its own, and reads it itself. */
const READ_BY_AWS = /^AWS_(WEB_IDENTITY|CONTAINER_AUTHORIZATION)_TOKEN$/;
const PROXY = /^https?_proxy$/i;
const SECRET_NAME = /TOKEN|SECRET|PASSWORD|KEY/i;

/** `env_keys` also pass on settings, such as `production`, which the names of tools, arguments and files hold too. */
const isPlainWord = (value: string, name = 'KEY') =>
  /^[a-z]{1,12}$/.test(value) ||
  (/^[a-z0-9._-]{1,20}$/.test(value) && !/TOKEN|SECRET|PASS|KEY|CRED|AUTH|PIN/i.test(name));

export interface Secrets {
  /** Replaces every known secret, and everything shaped like a token. A reference to a secret value keeps only its words. */
  mask(text: string): string;
  /** The same, for every key, text and number in JSON data. */
  maskData<T>(data: T): T;
  /** The same, for what must go on working: only known secrets, and not those that are plain words. */
  maskKnown<T>(data: T): T;
  /** The same, for the tokens of sign-ins and the credentials from files. Those must never be stored, since a later process would not know them. */
  maskShortLived<T>(data: T): T;
  /** The same, for a file. They are overwritten, so that the rest stays in place. */
  maskShortLivedFile(bytes: Uint8Array): Promise<Uint8Array>;
  /** `text.slice(start, end)`, without any part of a secret that the cut passes through. */
  maskSlice(text: string, start: number, end: number): string;
  /** `mask`, for a text that may be too long to do in one turn of the event loop. */
  maskLong(text: string): Promise<string>;
  /** Where the known secrets stand in a text of any length, in order. Places that overlap are one. */
  locate(text: string): Promise<Range[]>;
  /** UTF-8 is masked as text. In any other bytes a known secret is overwritten, so that the rest stays in place. */
  maskFile(bytes: Uint8Array): Promise<Uint8Array>;
  /** The start of `text` that cannot turn out to be part of a secret, whatever follows. */
  safePrefix(text: string): string;
  /** Treats what these extensions are given from the environment as secret. */
  learn(extensions: Extension[] | undefined): void;
  /** Treats each value that this variable has, now or later, as a credential. */
  learnToken(variable: string): void;
  add(value: string | undefined): void;
  addSignIn(token: string): void;
  /** How many are known. None is ever forgotten, so a text is masked the same way until this changes. */
  count(): number;
}

export function createSecrets(env: Env): Secrets {
  const values = new Set<string>();
  const [known, words, shortLived] = [createValueSearch(), createValueSearch(), createValueSearch()];
  /** The values as bytes, one to a character, in the encodings that are not masked as text. */
  const inBytes = createValueSearch();
  const short = createWordSearch();
  const phrases: string[] = [];
  /** The variables that extensions are given, and those that hold the tokens of webhooks, callers and sign-ins. */
  const [given, tokens] = [new Set<string>(), new Set<string>()];
  let hasShortLived = false;

  const isOwnSecret = (name: string) => OWN_SECRETS.test(name) || isPlatformSecret(env, name);

  function add(value: string | undefined, name?: string) {
    if (!value || value.length < MIN_WORD_LENGTH || values.has(value)) return;
    if (value.length < MIN_LENGTH) {
      if (!isCredential(name ?? 'SECRET', value)) return;
      short.add(value);
    }
    values.add(value);
    // What looks like an escape in a secret is undone with those around it.
    for (const form of new Set([...encodingsOf(value), unescaped(value)])) {
      (form === value && isPlainWord(value, name) ? words : known).add(form);
      if (/[^!-~]/.test(form)) phrases.push(form);
    }
    if (isPlainWord(value, name)) return;
    // Less its last byte, little-endian UTF-16 is found in big-endian too.
    const forms = [Buffer.from(value), Buffer.from(value, 'utf16le').subarray(0, -1)];
    for (const form of forms) inBytes.add(form.toString('latin1'));
    // A known secret may have been pasted with the line's end.
    add(value.trim(), name);
    add(passwordOf(value));
    for (const part of credentialsWithin(value)) add(part);
  }

  function addShortLived(value: string) {
    for (const form of new Set([...encodingsOf(value), unescaped(value)])) shortLived.add(form);
    hasShortLived = true;
  }

  function addSignIn(token: string) {
    if (!values.has(token)) addShortLived(token);
    add(token);
  }

  function addVariable(name: string, value: string) {
    const isToken = isOwnSecret(name) || tokens.has(name) || isCredential(name, value);
    const parts = [passwordOf(value) ?? [], proxySecrets({ [name]: value })].flat();
    if (isToken) add(value);
    else if (given.has(name)) add(value, name);
    for (const part of parts) add(part);
    if (!isFromFile(env, name)) return;
    // A user's name or an address stays in a stored result, where a later step may need it.
    const isWhole = isToken || (given.has(name) && looksLikeCredential(name, value));
    for (const one of [...(isWhole ? [value.trim()] : []), ...parts, ...credentialsWithin(value)])
      if (one.length >= MIN_LENGTH && !isPlainWord(one)) addShortLived(one);
  }

  function learnVariable(kind: Set<string>, name: string) {
    if (kind.has(name)) return;
    kind.add(name);
    const value = valueIfReadable(env, name);
    if (value) addVariable(name, value);
  }

  /** With nothing to look for, the escapes are not worth undoing. */
  const findIn = (text: string, ...searches: ValueSearch[]) =>
    values.size === 0 ? [] : findUnderEscapes(text, (layer) => searches.flatMap(({ find }) => find(layer)));

  const findAll = (text: string) => [...findIn(text, known, words, short), ...findShapes(text)].sort(byStart);

  /** The keys of Skein's own data are plain words. */
  const maskKey = masking((text) => [...findIn(text, known), ...findShapes(text)].sort(byStart));

  const maskIfShortLived = masking((text) => findIn(text, shortLived), LEFT_OUT);

  function maskSlice(text: string, start: number, end: number): string {
    const from = Math.max(0, start - MARGIN);
    const window = text.slice(from, end + MARGIN);
    return withoutMarks(replaceRanges(window, findAll(window), start - from, end - from));
  }

  function mask(text: string): string {
    if (text.length < MIN_WORD_LENGTH) return withoutMarks(text);
    if (text.length <= SLICE) return maskSlice(text, 0, text.length);
    return slicesOf(text.length).reduce((done, slice) => done + maskSlice(text, ...slice), '');
  }

  async function maskLong(text: string): Promise<string> {
    const slices: string[] = [];
    for (const slice of slicesOf(text.length)) {
      await yieldIfBusy();
      slices.push(maskSlice(text, ...slice));
    }
    return slices.every((slice) => !slice.includes(MASK)) ? withoutMarks(text) : slices.join('');
  }

  async function locate(text: string): Promise<Range[]> {
    const found: Range[] = [];
    for (const [start, end] of slicesOf(text.length)) {
      await yieldIfBusy();
      const offset = Math.max(0, start - MARGIN);
      for (const [from, to] of findIn(text.slice(offset, end + MARGIN), known, words, short)) {
        const last = found.at(-1);
        if (offset + from < start || offset + from >= end) continue;
        if (last && offset + from < last[1]) last[1] = Math.max(last[1], offset + to);
        else found.push([offset + from, offset + to]);
      }
    }
    return found;
  }

  async function maskFile(given: Uint8Array): Promise<Uint8Array> {
    const isText = isUtf8(given);
    const bytes = isText ? Buffer.from(await maskLong(Buffer.from(given).toString())) : Buffer.from(given);
    return overwrite(bytes, known, inBytes);
  }

  function safePrefix(text: string): string {
    // No token shape holds a space or leaves ASCII, so only the last word can still become one. A known value may.
    let end = text.length;
    while (end > 0 && /[!-~]/.test(text.charAt(end - 1))) end--;
    for (const phrase of phrases) {
      for (let start = Math.max(0, end - phrase.length + 1); start < end; start++) {
        if (text[start] === phrase[0] && phrase.startsWith(text.slice(start, end))) end = start;
      }
    }
    // One that is wrapped over lines goes on after white space too.
    const shown = text.slice(0, end).trimEnd();
    const begun = known.find(`${shown}…`).find(([, to]) => to === shown.length);
    return text.slice(0, Math.min(end, begun?.[0] ?? end));
  }

  const nameOf = (key: string) => (key in env ? key : key.toUpperCase());

  function learn(extensions: Extension[] = []) {
    for (const extension of extensions) {
      const required = ('env_keys' in extension && extension.env_keys) || [];
      const optional = 'optional_env_keys' in extension ? extension.optional_env_keys : [];
      for (const key of [...required, ...optional.filter((name) => SECRET_NAME.test(name))]) {
        learnVariable(given, nameOf(key));
      }
      const forSignIn = 'uri' in extension ? [extension.client_secret_key, extension.service_token_key] : [];
      for (const key of forSignIn) if (key) learnVariable(tokens, nameOf(key));
    }
  }

  // A script can print `.env`, also the variables that no extension is given.
  for (const [name, value = ''] of Object.entries(env)) addVariable(name, value);
  const addReading = ({ name, value }: Reading) => value && addVariable(name, value);
  readingsOf(env).forEach(addReading);
  onReading(env, addReading);
  for (const name of namesFromFiles(env))
    if ((isOwnSecret(name) && !READ_BY_AWS.test(name)) || PROXY.test(name)) valueIfReadable(env, name);
  return {
    ...{ mask, maskSlice, maskLong, locate, maskFile, safePrefix, learn, add, addSignIn },
    learnToken: (variable) => learnVariable(tokens, variable),
    count: () => values.size,
    maskData: (data) => mapText(data, mask, (key) => withoutMarks(maskKey(key))),
    maskKnown: (data) =>
      mapText(
        data,
        masking((text) => findIn(text, known)),
      ),
    // Each step's whole result comes here, and most set-ups have no such secret.
    maskShortLived: (data) => (hasShortLived ? mapText(data, maskIfShortLived) : data),
    maskShortLivedFile: async (bytes) => (hasShortLived ? overwrite(Buffer.from(bytes), shortLived) : bytes),
  };
}

function passwordOf(url: string): string | undefined {
  const password = URL.parse(url)?.password;
  return password && !isPlainWord(password) ? querystring.unescape(password) : undefined;
}

async function overwrite(bytes: Buffer, ...searches: ValueSearch[]): Promise<Buffer> {
  for (const [start, end] of slicesOf(bytes.length)) {
    await yieldIfBusy();
    const window = bytes.toString('latin1', start, end + MARGIN);
    for (const [from, to] of searches.flatMap(({ find }) => find(window))) bytes.fill('*', start + from, start + to);
  }
  return bytes;
}

const byStart = ([a]: Range, [b]: Range) => a - b;

const masking =
  (find: (text: string) => Range[], mask = MASK) =>
  (text: string) =>
    text.length < MIN_LENGTH ? text : replaceRanges(text, find(text), 0, text.length, mask);

/** The text from `start` to `end`, with one mask for each run of ranges that overlap. */
function replaceRanges(text: string, ranges: Range[], start: number, end: number, mask = MASK): string {
  let [masked, at] = ['', start];
  for (const [from, to] of ranges) {
    // The mask itself may be somebody's password.
    if (to <= at || from >= end || text.slice(from - 1, to + 1) === MASK) continue;
    if (from >= at || at === start) masked += text.slice(at, Math.max(at, from)) + mask;
    at = to;
  }
  return masked + text.slice(at, Math.max(at, end));
}

function slicesOf(length: number): Range[] {
  const slices: Range[] = [];
  for (let start = 0; start < length; start += SLICE) slices.push([start, start + SLICE]);
  return slices;
}

function mapText<T>(data: T, change: (text: string) => string, changeKey = change): T {
  if (typeof data === 'string') return change(data) as T;
  if (typeof data === 'number') return (withoutMarks(change(`${data}`)) === MASK ? change(`${data}`) : data) as T;
  if (data instanceof Number) return (change(`${data}`) === `${data}` ? data : change(`${data}`)) as T;
  if (Array.isArray(data)) return data.map((item) => mapText(item, change, changeKey)) as T;
  if (typeof data !== 'object' || !data || data instanceof Uint8Array) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [changeKey(key), mapText(value, change, changeKey)]),
  ) as T;
}
