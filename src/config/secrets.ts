import type { Env } from './environment.ts';
import type { Extension } from './extension.ts';

export const MASK = '[secret]';

// Masking a shorter value would blank out ordinary words and numbers.
const MIN_LENGTH = 6;

const OWN_SECRETS =
  /^(SLACK_(BOT_TOKEN|APP_TOKEN|SIGNING_SECRET)|DISCORD_TOKEN|DATABASE_URL|SKEIN_\w*KEY|\w+_API_KEY|AWS_(SECRET_ACCESS_KEY|\w+_TOKEN|BEARER_TOKEN_BEDROCK)|AZURE_\w*(SECRET|PASSWORD)|IDENTITY_HEADER)$/;
const SECRET_NAME = /TOKEN|SECRET|PASSWORD|KEY/i;

const TOKEN_SHAPES = [
  /\b(?:xox[abeprs]|xapp)-[\w-]{10,}/,
  /\b(?:gh[opsur]_|github_pat_|glpat-|glsa_|npm_|hvs\.)[\w-]{20,}/,
  /\b(?:sk-|[sr]k_live_)(?=[\w-]{0,80}[A-Za-z0-9]{20})[\w-]+/,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /\bAIza[\w-]{35}/,
  /(?<![\w-])eyJ[\w-]{10,4096}\.[\w-]{10,65536}\.[\w-]{10,4096}/,
  /(?<=\bBearer )[\w.~+/-]{20,}=*/,
  /(?<=:\/\/[^\s:/@"]{1,100}:)[\w%+=.~!*^-]{1,200}(?=@)/,
  // Only whole lines of base64, so that nothing else can hide behind the header. It needs no end, as in a stream.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\[nr])+[A-Za-z0-9+/]{60,}=*)+(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]+(?=\s|\\[nr]))?(?:(?:\s|\\[nr])+-----END [A-Z ]*PRIVATE KEY-----)?/,
];

export interface Secrets {
  /** Replaces every known secret, and everything shaped like a token. */
  mask(text: string): string;
  /** The same, for every string in JSON data. */
  maskData<T>(data: T): T;
  /** The start of `text` that cannot turn out to be part of a secret, whatever follows. */
  safePrefix(text: string): string;
  /** Treats what these extensions are given from the environment as secret. */
  learn(extensions: Extension[] | undefined): void;
  add(value: string | undefined): void;
}

export function createSecrets(env: Env): Secrets {
  const values = new Set<string>();
  let pattern: RegExp | undefined;

  function add(value: string | undefined) {
    if (!value || value.length < MIN_LENGTH || values.has(value)) return;
    for (const form of encodingsOf(value)) values.add(form);
    pattern = undefined;
  }

  function mask(text: string): string {
    pattern ??= new RegExp(
      [
        ...[...values].sort((a, b) => b.length - a.length).map(escapeRegExp),
        ...TOKEN_SHAPES.map(({ source }) => source),
      ].join('|'),
      'g',
    );
    return text.replace(pattern, MASK);
  }

  function maskData<T>(data: T): T {
    if (typeof data === 'string') return mask(data) as T;
    if (Array.isArray(data)) return data.map(maskData) as T;
    if (typeof data !== 'object' || !data || data instanceof Uint8Array) return data;
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [mask(key), maskData(value)])) as T;
  }

  function safePrefix(text: string): string {
    // No token shape holds a space or leaves ASCII, so only the last word can still become one. A known value may.
    let end = text.length;
    while (end > 0 && /[!-~]/.test(text.charAt(end - 1))) end--;
    for (const value of values) {
      for (let start = Math.max(0, end - value.length + 1); start < end; start++) {
        if (value.startsWith(text.slice(start, end))) end = start;
      }
    }
    return text.slice(0, end);
  }

  function learn(extensions: Extension[] = []) {
    for (const extension of extensions) {
      const required = ('env_keys' in extension && extension.env_keys) || [];
      const optional = 'optional_env_keys' in extension ? extension.optional_env_keys : [];
      for (const key of [...required, ...optional.filter((name) => SECRET_NAME.test(name))]) {
        add(env[key] ?? env[key.toUpperCase()]);
      }
    }
  }

  for (const [name, value] of Object.entries(env)) if (OWN_SECRETS.test(name)) add(value);
  return { mask, maskData, safePrefix, learn, add };
}

/** A value as it is, in JSON as JavaScript, Go and PHP write it, in a URL, in a form, and in base64. */
function encodingsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const ascii = json.replace(/[^ -~]/g, escaped);
  const inJson = [json, ascii, json.replace(/[<>&]/g, escaped), ascii.replaceAll('/', '\\/')];
  const inUrl = [encodeURIComponent(value.toWellFormed()), `${new URLSearchParams({ '': value })}`.slice(1)];
  return [value, ...inJson, ...inUrl, ...base64Forms(Buffer.from(value))];
}

/** Amid other bytes a value has three forms, by where it starts. Each is the characters that depend on it alone. */
function base64Forms(bytes: Buffer): string[] {
  const forms = [0, 1, 2].flatMap((offset) => {
    const padded = Buffer.concat([Buffer.alloc(offset), bytes]);
    const [start, end] = [Math.ceil((offset * 4) / 3), Math.floor((padded.length * 4) / 3)];
    return [padded.toString('base64').slice(start, end), padded.toString('base64url').slice(start, end)];
  });
  return [bytes.toString('base64'), ...forms];
}

const escapeRegExp = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
