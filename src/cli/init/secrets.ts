// Moves what may be secret out of an imported extension, so that skein.yaml can be shared.
import { InputError } from '../../config/errors.ts';
import { type Extension, type ExtensionOf, extensionKey } from '../../config/extension.ts';
import { createSecrets } from '../../config/secrets/index.ts';
import { fillVariables } from '../../config/variables.ts';
import type { Variables } from './env-file.ts';

const SECRET_NAME = /token|secret|pass|key|auth|cred|cookie|dsn|connection|(?<![a-z])(pat|pwd?|sig)(?![a-z])/i;
const PLAIN_HEADER = /^(accept|content-type|user-agent)$/i;
const RANDOM_RUN = /(?=[a-z]*\d)[a-z\d]{20,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;

/** `${NAME}`, as hosts spell it: with `env:` or `input:` before it, or a default after. */
const REFERENCE = /\$\{\s*(?:env:|input:)?([\w-]+?)(?::-([^}]*))?\s*\}/g;

/** Every child has these already. */
const INHERITED = /^(HOME|PATH|USER|TMPDIR)$/;

const { mask } = createSecrets({});

/** A name that suggests a secret with a value after it, as in `--token=…`, `?key=…` and `Authorization: …`. */
const assignsSecret = (text: string) =>
  [...text.matchAll(/([\w-]+)["']?\s*[=:]\s*(?!(?:Bearer|Basic)\s*$)[^\s/&]/g)].some(([, name = '']) =>
    SECRET_NAME.test(name),
  );

function looksSecret(text: string): boolean {
  const written = text.replace(REFERENCE, '');
  return mask(written) !== written || RANDOM_RUN.test(written) || assignsSecret(written);
}

/** Hands one extension's values to .env, and lists the variables that it needs as a result. */
interface SecretCollector {
  keys: Set<string>;
  isFree: Variables['isFree'];
  /** Returns the variable's name. */
  keep(name: string, value: string): string;
}

/** With `expands`, `${NAME}` in a command's arguments and variables is a reference. goose reads it as text. */
export function withoutSecrets(extension: Extension, variables: Variables, expands: boolean): Extension {
  const immovable = JSON.stringify({ ...extension, envs: null, args: null, uri: null, headers: null });
  if (mask(immovable) !== immovable) {
    throw new InputError('it holds a token where no variable can stand. Add it by hand.');
  }
  if (!('envs' in extension) || extension.type === 'custom') return extension;
  const keys = new Set<string>();
  const collector: SecretCollector = {
    keys,
    isFree: variables.isFree,
    keep(name, value) {
      if ((expands || 'uri' in extension) && value.match(REFERENCE)) {
        throw new InputError('one of its values mixes a secret with a variable. Add it by hand.');
      }
      const kept = variables.keep(extensionKey(extension.name), name, value);
      keys.add(kept);
      return kept;
    },
  };
  // goose keeps the values of `env_keys` in its keyring, so they are left for the person to fill in.
  const envs = { ...Object.fromEntries(extension.env_keys.map((key) => [key, undefined])), ...extension.envs };
  const cleaned =
    'uri' in extension ? cleanRemote(extension, collector) : cleanLocal(extension, envs, collector, expands);
  return { ...cleaned, env_keys: [...keys] };
}

const refer = (name: string) => `\${${name}}`;

function cleanRemote(extension: ExtensionOf<'streamable_http' | 'sse'>, collector: SecretCollector) {
  const { envs, env_keys } = extension;
  const owner = extensionKey(extension.name);
  const unfilled = Object.fromEntries(env_keys.map((key) => [key, refer(key)]));

  function clean(label: string, written: string, isSecret: (text: string) => boolean): string {
    const { text } = fillVariables(written, { ...unfilled, ...envs });
    if (!isSecret(text)) return withReferences(text, collector);
    const [, scheme = '', value = ''] = /^((?:Bearer|Basic) )?(.*)$/s.exec(text) ?? [];
    return scheme + refer(collector.keep(`${owner}_${label}`.replace(/\W/g, '_').toUpperCase(), value));
  }

  const headers = Object.entries(extension.headers).map(([name, value]) => {
    const isSecret = (text: string) => looksSecret(text) || !(PLAIN_HEADER.test(name) || text.match(REFERENCE));
    return [name, clean(name, value, isSecret)];
  });
  const uri = clean('url', extension.uri, looksSecret);
  return { ...extension, uri, headers: Object.fromEntries(headers), envs: {} };
}

const withReferences = (text: string, { keep }: SecretCollector) =>
  text.replace(REFERENCE, (_, name: string, fallback = '') =>
    refer(INHERITED.test(name) ? name : keep(name.replaceAll('-', '_'), fallback)),
  );

const quote = (text: string) => (/^[\w./:@=+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** A variable reaches a child only under its own name, and never as an argument. For anything else, `sh` passes it on. */
function cleanLocal(
  extension: ExtensionOf<'stdio' | 'inline_python'>,
  written: Record<string, string | undefined>,
  collector: SecretCollector,
  expands: boolean,
) {
  const hasReferences = (text: string) => expands && Boolean(text.match(REFERENCE)) && !looksSecret(text);
  const asShellWord = (text: string) =>
    withReferences(text, collector)
      .split(/(\$\{\w+\})/)
      .map((part, index) => (index % 2 ? `"${part}"` : part && quote(part)))
      .join('');
  const hidden = (name: string, value: string) => `"${refer(collector.keep(name, value))}"`;

  const envs: Record<string, string> = {};
  const optional = [...extension.optional_env_keys];
  const assignments: string[] = [];
  for (const [name, value] of Object.entries(written)) {
    const isPlain = value === '' || (value !== undefined && !SECRET_NAME.test(name) && !looksSecret(value));
    if (value && hasReferences(value)) assignments.push(`${quote(name)}=${asShellWord(value)}`);
    else if (!isPlain) assignments.push(`${quote(name)}=${hidden(name, value ?? '')}`);
    else if (!value || !collector.isFree(name, value)) envs[name] = value;
    else {
      // It may be a secret all the same, so it goes to .env. As an optional key it is not masked wherever it appears.
      optional.push(collector.keep(name, value));
      collector.keys.delete(name);
    }
  }
  const renamed = assignments.filter((assignment) => !/^(\w+)="\$\{\1\}"$/.test(assignment));
  const cleaned = { ...extension, envs, optional_env_keys: optional };
  if (cleaned.type === 'inline_python') {
    if (renamed.length === 0) return cleaned;
    throw new InputError('one of its variables has a name that is taken. Add it by hand.');
  }

  const owner = extensionKey(cleaned.name).replace(/\W/g, '_').toUpperCase();
  const words = cleaned.args.map((arg, index) => {
    if (hasReferences(arg)) return asShellWord(arg);
    const flag = cleaned.args[index - 1] ?? '';
    const followsSecretFlag = /^-[\w-]+$/.test(flag) && SECRET_NAME.test(flag) && !arg.startsWith('-');
    return followsSecretFlag || looksSecret(arg) ? hidden(`${owner}_ARG_${index + 1}`, arg) : quote(arg);
  });
  const line = [hasReferences(cleaned.cmd) ? asShellWord(cleaned.cmd) : quote(cleaned.cmd), ...words].join(' ');
  if (renamed.length === 0 && line === [cleaned.cmd, ...cleaned.args].map(quote).join(' ')) return cleaned;
  const exports = renamed.length > 0 ? `export ${renamed.join(' ')}; ` : '';
  return { ...cleaned, cmd: 'sh', args: ['-c', `${exports}exec ${line}`] };
}
