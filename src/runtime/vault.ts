import { randomUUID } from 'node:crypto';
import { isMapping } from '../common/json.ts';
import { createQueue } from '../common/queue.ts';
import { referencesIn, type SecretReference, writeReference } from '../common/secret-references.ts';
import type { Cipher } from '../config/cipher.ts';
import { InputError } from '../config/errors.ts';
import { encodingsOf } from '../config/secrets/encodings.ts';
import { unescaped } from '../config/secrets/escapes.ts';
import { createSecrets, MASK, type Secrets } from '../config/secrets/index.ts';
import { MIN_WORD_LENGTH } from '../config/secrets/names.ts';
import type { Vault } from '../session/session.ts';
import type { State } from '../session/state.ts';
import type { Database } from '../store/database.ts';
import { eraseSealedRows, putSealedRow, readSecretRows } from '../store/sealed.ts';
import type { Lease } from '../store/threads.ts';
import type { Persist } from './persist.ts';

/** What one row holds, once it is unsealed. */
interface StoredSecret {
  id: string;
  from: string;
  value: unknown;
  /** The parts of it that are looked for in later results. */
  sought: string[];
  /** Each spelling in which one of those was found, so that a result can be sent on exactly as it came. */
  found: (string | number)[];
}

/** The first key of a path that leads into `found`. A value's own fields never have this name. */
const FOUND = '';

export interface VaultDeps {
  database: Database;
  cipher: Cipher;
  /** Told of each text that is looked for. */
  onSecretValue(text: string): void;
}

export interface OpenVault extends Vault {
  isEmpty(): boolean;
}

/** Unless it `mayHaveRows`, nothing is read, so a thread without secrets pays nothing. */
export async function openVault(
  { database, cipher, onSecretValue }: VaultDeps,
  lease: Lease,
  persist: Persist,
  mayHaveRows: boolean,
): Promise<OpenVault> {
  /** A row that does not open has only its id here. */
  const secrets = new Map<string, StoredSecret | undefined>();
  const bySpelling = new Map<string, StoredSecret>();
  /** Of the texts that have several. A result keeps them, since many are as common as `kind: Config`. */
  const lines = new Set<string>();
  const writes = createQueue();
  let search: Secrets | undefined;
  let latest: StoredSecret | undefined;

  const put = (id: string, text: string, until: number | null) =>
    persist(() => putSealedRow(database, lease, id, cipher.seal(`${lease.id} ${id}`, text), until));
  const save = (secret: StoredSecret) => writes.run(secret.id, () => put(secret.id, JSON.stringify(secret), null));

  function lookFor(text: string, secret: StoredSecret) {
    search ??= createSecrets({});
    search.add(text);
    onSecretValue(text);
    latest = secret;
    for (const line of text.includes('\n') ? textsIn(text.split('\n')) : [])
      if (line.length >= MIN_WORD_LENGTH) lines.add(line);
    for (const spelling of encodingsOf(text)) bySpelling.set(spelling, secret);
  }

  /** Returns whether any of it is new. */
  function seek(secret: StoredSecret, part: unknown): boolean {
    const added = [...new Set(textsIn(part))].filter((text) => text && !secret.sought.includes(text));
    secret.sought.push(...added);
    for (const text of added) lookFor(text, secret);
    return added.length > 0;
  }

  async function referenceFor(spelling: string | number): Promise<string> {
    // One that was clipped or wrapped is not among the spellings, and only its label depends on the choice.
    const secret =
      bySpelling.get(`${spelling}`) ?? bySpelling.get(unescaped(`${spelling}`)) ?? (latest as StoredSecret);
    if (!secret.found.includes(spelling)) {
      secret.found.push(spelling);
      await save(secret);
    }
    return writeReference({ from: secret.from, id: secret.id, path: [FOUND, secret.found.indexOf(spelling)] });
  }

  async function concealText(text: string): Promise<string> {
    const references = new Map<string, string>();
    let [concealed, at] = ['', 0];
    for (const [start, end] of (await search?.locate(text)) ?? []) {
      const spelling = text.slice(start, end);
      if (!references.has(spelling)) references.set(spelling, await referenceFor(spelling));
      concealed += text.slice(at, start) + references.get(spelling);
      at = end;
    }
    return concealed + text.slice(at);
  }

  async function conceal(data: unknown): Promise<unknown> {
    if (typeof data === 'string') return concealText(data);
    if (typeof data === 'number') return (await concealText(`${data}`)) === `${data}` ? data : referenceFor(data);
    if (typeof data !== 'object' || !data) return data;
    const entries: [string, unknown][] = [];
    for (const [key, value] of Object.entries(data))
      entries.push([Array.isArray(data) ? key : await concealText(key), await conceal(value)]);
    return Array.isArray(data) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
  }

  for (const { id, body } of mayHaveRows ? await persist(() => readSecretRows(database.db, lease.id)) : []) {
    const secret: StoredSecret | undefined =
      JSON.parse(cipher.unseal(`${lease.id} ${id}`, body) ?? 'null') ?? undefined;
    secrets.set(id, secret);
    for (const text of secret?.sought ?? []) lookFor(text, secret as StoredSecret);
  }

  return {
    assertUsable: () => void cipher.digest(''),

    async keep({ from, step }, value, paths) {
      const id = cipher.digest(JSON.stringify([lease.id, from, value]));
      const secret = secrets.get(id) ?? { id, from, value, sought: [], found: [] };
      secrets.set(id, secret);
      for (const path of paths) seek(secret, partAt(value, path));
      await save(secret);
      return { from, id, step, path: [] };
    },

    async reveal({ from, id = '', path }) {
      const secret = secrets.get(id);
      const name = `The secret from ${from}`;
      if (!secret) {
        const why = secrets.has(id) ? 'It was stored under another key.' : 'It is no longer stored.';
        throw new InputError(`${name} cannot be read. ${why}`);
      }
      if (path[0] === FOUND) return secret.found[Number(path[1])];
      const part = partAt(secret.value, path);
      // Nobody could see that an empty password was about to be set.
      if (part === undefined || part === null || part === '')
        throw new InputError(`${name} ${path.length > 0 ? `has nothing at "${path.join('.')}"` : 'is empty'}.`);
      if (seek(secret, part)) await save(secret);
      return part;
    },

    conceal: async (data) => (search ? ((await conceal(data)) as typeof data) : data),
    unreadableIds: () => [...secrets].flatMap(([id, secret]) => (secret ? [] : id)),
    mask: (text) =>
      [...lines]
        .filter((line) => text.includes(line))
        .sort((a, b) => b.length - a.length)
        .reduce((left, line) => left.replaceAll(line, MASK), search?.mask(text) ?? text),
    maskFile: async (bytes) => search?.maskFile(bytes) ?? bytes,

    async keepNote(text, until) {
      const id = randomUUID();
      await put(id, text, until);
      return id;
    },

    isEmpty: () => secrets.size === 0,
  };
}

/** Between runs, erases each secret that is not wanted for a run to come, a Retry or a clean-up. */
export async function eraseUnwantedSecrets(database: Database, lease: Lease, { run, queue, failed, unclean }: State) {
  if (run) return;
  const wanted = new Set(referencesIn([queue, failed, unclean]).map(({ id }) => id));
  const unwanted = (await readSecretRows(database.db, lease.id)).map(({ id }) => id).filter((id) => !wanted.has(id));
  if (unwanted.length > 0) await eraseSealedRows(database, lease, unwanted);
}

function partAt(value: unknown, path: SecretReference['path']): unknown {
  return path.reduce((whole: unknown, key) => {
    if (Array.isArray(whole)) return typeof key === 'number' ? whole.at(key) : undefined;
    return isMapping(whole) && Object.hasOwn(whole, key) ? whole[key] : undefined;
  }, value);
}

/** Trimmed, since programs drop the space around a value. */
function textsIn(data: unknown): string[] {
  if (typeof data === 'string' || typeof data === 'number') return [`${data}`.trim()];
  return typeof data === 'object' && data ? Object.values(data).flatMap(textsIn) : [];
}
