// Which variables of the environment are credentials, by their names.
import type { Env } from '../variables.ts';

/** A shorter value would be masked all over ordinary text, even as a whole word. */
export const MIN_WORD_LENGTH = 4;

const CREDENTIAL =
  /(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY)(_|\d|$)|(^|_)(PASS|PW|PAT|PIN|CREDENTIALS?|(API|ACCESS|PRIVATE|SIGNING|ENCRYPTION|LICENSE|MASTER)_KEY)(_|\d|$)|_PWD$/i;
/** These also name settings, such as the key of a project or a way to sign in. */
const MAYBE_CREDENTIAL = /(^|_)(KEY|AUTH|DSN)$/i;
/** It says something about a credential, as `TOKEN_URL` does. */
const ABOUT_ONE =
  /_(FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|ID|ARN|NAME|NAMESPACE|USER|USERNAME|TYPE|HEADER|PREFIX|TTL|EXPIRY|LIMIT|LENGTH|BUDGET|ENABLED|STORE|BACKEND|PROVIDER|HELPER|COMMAND|ENV|PORT|ADDR|ADDRESS|REGION|PROJECT|MOUNT|ISSUER|AUDIENCE|SCOPES?|POLICY|VERSION|TIMEOUT|COUNT)$/i;
/** Kubernetes gives each pod the addresses of the services beside it, under their names. */
const SERVICE_LINK = /_SERVICE_PORT_|_PORT_\d+_(TCP|UDP|SCTP)(_|$)/;

/** A UUID, or a long run of letters and digits. Vault's `SECRET_ID` is the secret itself. */
const RANDOM = /^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?=.*\d)[\w-]{0,20}[a-z\d]{16}[\w=-]*)$/i;
const SWITCH = /^(true|false|yes|no|on|off|none|null|auto|enabled|disabled|required|\d)$/i;
const FILE = /^(~|\.{0,2})\/[\w./-]*(\.\w+|\/id_\w+)$/;

export function isCredential(name: string, value: string): boolean {
  const isAboutOne = (ABOUT_ONE.test(name) || SERVICE_LINK.test(name)) && !RANDOM.test(value);
  if (isAboutOne || SWITCH.test(value) || FILE.test(value)) return false;
  return CREDENTIAL.test(name) || (MAYBE_CREDENTIAL.test(name) && value.length >= 12 && /\d/.test(value));
}

/** A name and its value, as JSON, YAML, an INI file and a connection string write them. */
const FIELD = /(?<![\w.-])([\w.-]{1,64})["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s;,&{}[\]"']+))/g;
/** A whole line of a key's base64. In JSON its line breaks are escaped. */
const KEY_LINE = /(?<=\n|\\n)[A-Za-z\d+/]{64,76}(?=\r?\n|\\[rn])/g;
/** It stands for a credential that is kept elsewhere. */
const PLACEHOLDER = /^(\$[A-Z_]+|\$\{\w+\}|\$\(\w+\)|\{\{ .* \}\}|!vault)$/;
/** Helm charts name a Kubernetes Secret so. */
const NAMES_A_SECRET = /(existing|pull)_secret$/i;
/** A port, a size, a duration or a date. Longer numbers are left out, since they may be codes. */
const MEASURE = /^(\d{1,5}(ms|[smhd])?|\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?)$/;
const ENDS_AS_CREDENTIAL = /(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|PWD?|PAT|PIN|CREDENTIALS?|KEY)_?\d*$/i;
const NAMES_A_METHOD = /_(ENCRYPTION|ALGORITHM|METHOD|MODE|FORMAT|SOURCE)$/i;

/** A file has many more settings than an environment has, and each that is masked is lost from every result. */
const isSetting = (name: string, value: string) =>
  PLACEHOLDER.test(value) ||
  (NAMES_A_SECRET.test(name) && !RANDOM.test(value)) ||
  NAMES_A_METHOD.test(name) ||
  (MEASURE.test(value) && !ENDS_AS_CREDENTIAL.test(name));

/** The credentials in a secret that is a whole file, such as a service account's key, of which a script may print a part. */
export const credentialsWithin = (secret: string): string[] => [
  ...credentialFields(secret),
  ...(secret.includes('PRIVATE KEY-----') ? (secret.match(KEY_LINE) ?? []) : []),
];

function credentialFields(secret: string): string[] {
  return [...secret.matchAll(FIELD)].flatMap(([, key = '', inDouble, inSingle, bare]) => {
    const name = key.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_').replace(/_data$/i, '');
    const value = inDouble ?? inSingle ?? bare ?? '';
    return isCredential(name, value) && !isSetting(name, value) ? value : [];
  });
}

export const hasCredentialName = (name: string): boolean => CREDENTIAL.test(name) || MAYBE_CREDENTIAL.test(name);

/** Whatever its name is, unless that says that it is a user, an id or the like. */
export const looksLikeCredential = (name: string, value: string): boolean =>
  !ABOUT_ONE.test(name) && !/USER(NAME)?$/i.test(name) && RANDOM.test(value);

/** One sentence for each credential that is too short to be masked. One whose file cannot be read has no value. */
export const maskingWarnings = (env: Env): string[] =>
  Object.entries(env)
    .filter(([name, value]) => value && value.trim().length < MIN_WORD_LENGTH && isCredential(name, value.trim()))
    .map(
      ([name]) => `${name} has under ${MIN_WORD_LENGTH} characters, so it cannot be masked. Give it a longer value.`,
    );
