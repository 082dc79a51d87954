import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLATFORM_VARIABLES } from '../../src/app/platforms.ts';
import { withoutMarks } from '../../src/common/secret-references.ts';
import { readEnv } from '../../src/config/environment.ts';
import { recipeExtension } from '../../src/config/extension.ts';
import { readingsOf, withLastValues, withVariables } from '../../src/config/file-variables.ts';
import { declarePlatformVariables } from '../../src/config/platform-variables.ts';
import { createSecrets } from '../../src/config/secrets/index.ts';
import { maskingWarnings } from '../../src/config/secrets/names.ts';
import { serverHash } from '../../src/extensions/destination.ts';
import { variablesOf } from '../../src/extensions/environment.ts';
import { folderWith } from '../support/process.ts';

function envWith(files, variables) {
  const folder = folderWith(files);
  return { ...folder, env: readEnv(join(folder.dir, '.env'), variables) };
}

test('NAME wins over NAME_FILE, and the process over .env', () => {
  const { env } = envWith(
    { a: 'from a file\r\n', lines: ' one\n\ntwo \n\n', '.env': 'A=saved\nB_FILE=a\nD=saved\nD_FILE=a\nE_FILE=lines' },
    { A_FILE: 'a', B: 'own', C: 'own', C_FILE: 'missing', E: '' },
  );
  expect([env.A, env.B, env.C, env.D, env.E]).toEqual(['from a file', 'own', 'own', 'saved', ' one\n\ntwo ']);
  expect(withVariables(env, { A: undefined }).A).toBeUndefined();
  expect(withVariables(env, { B: 'other' }).A).toBe('from a file');
});

test('a file is read only when its variable is asked for, and one that holds no value names the variable', () => {
  const variables = { LOG_FILE: 'pipe', AWS_WEB_IDENTITY_TOKEN_FILE: 'none', A_FILE: 'none', B_FILE: 'empty' };
  const { env, dir } = envWith({ empty: '\n' }, variables);
  execFileSync('mkfifo', [join(dir, 'pipe')]);
  createSecrets(env);
  expect({ ...env }).toEqual(variables);
  expect(readingsOf(env)).toEqual([]);
  expect(() => env.A).toThrow(`A_FILE: ${join(dir, 'none')}: no such file`);
  expect(() => env.B).toThrow(/^B_FILE: .*is empty/);
  expect(() => env.LOG).toThrow(/^LOG_FILE: .*not a regular file/);
});

test('the encryption key stays as it was first read', () => {
  const { env, write, dir } = envWith({ key: 'first' }, { SKEIN_ENCRYPTION_KEY_FILE: 'key', OTHER_FILE: 'key' });
  expect([env.SKEIN_ENCRYPTION_KEY, env.OTHER]).toEqual(['first', 'first']);
  write('key', 'second');
  expect([env.SKEIN_ENCRYPTION_KEY, env.OTHER]).toEqual(['first', 'second']);
  rmSync(join(dir, 'key'));
  expect(env.SKEIN_ENCRYPTION_KEY).toBe('first');
});

test.each(['DATABASE_URL', 'DATABASE_URL_FILE', 'discord_token_file', 'SKEIN_ENCRYPTION_KEY_FILE'])(
  'no extension gets %s',
  (key) => {
    const { env } = envWith(
      { a: 'a' },
      { DATABASE_URL_FILE: 'a', DISCORD_TOKEN_FILE: 'a', SKEIN_ENCRYPTION_KEY_FILE: 'a' },
    );
    expect(() => variablesOf({ env_keys: [key] }, declarePlatformVariables(env, PLATFORM_VARIABLES))).toThrow(
      "is Skein's own",
    );
  },
);

test('each value is masked, and only credentials are kept out of stored results', async () => {
  const values = {
    DB_PASSWORD: 'pw-one-12345',
    DB_USER: 'v-app-0123456789abcdef0123',
    DB: 'postgres://app:in-url-12345@db/app',
    GH: '0123456789abcdef4567',
    WORD_TOKEN: 'production',
  };
  const names = Object.keys(values);
  const { env, write } = envWith(values, Object.fromEntries(names.map((name) => [`${name}_FILE`, name])));
  const secrets = createSecrets(env);
  secrets.learn([{ env_keys: names }]);
  write('DB_PASSWORD', 'pw-two-12345');
  const all = [...Object.values(values), env.DB_PASSWORD, btoa('pw-two-12345')];
  expect(new Set(secrets.maskData(all))).toEqual(new Set(['[secret]']));
  expect(`${await secrets.maskShortLivedFile(Buffer.from('production pw-one-12345'))}`).toBe('production ************');
  expect(secrets.maskShortLived(all).map(withoutMarks)).toEqual([
    ...['[secret]', values.DB_USER, 'postgres://app:[secret]@db/app', '[secret]', 'production'],
    ...['[secret]', '[secret]'],
  ]);
});

test('a file that cannot be read is not taken for a short credential', () => {
  const variables = { A_API_KEY_FILE: 'none', B_API_KEY_FILE: 'empty', C_API_KEY_FILE: 'short' };
  const { env } = envWith({ empty: '', short: 'abc' }, variables);
  createSecrets(env);
  expect(maskingWarnings(withLastValues(env))).toEqual([expect.stringMatching(/^C_API_KEY has under 4/)]);
});

test("the files of a sign-in's client secret and service token are checked and masked before their first use", () => {
  const { env } = envWith({ client: 'client-0123456789' }, { CLIENT_FILE: 'client', BOT_TOKEN_FILE: 'none' });
  const secrets = createSecrets(env);
  secrets.learn([{ uri: 'https://ops.example/mcp', client_secret_key: 'CLIENT', service_token_key: 'BOT_TOKEN' }]);
  expect(secrets.mask('client-0123456789')).toBe('[secret]');
  expect(readingsOf(env).flatMap(({ problem }) => problem ?? [])).toEqual([expect.stringMatching(/^BOT_TOKEN_FILE/)]);
});

const stdio = { type: 'stdio', cmd: 'ops' };
const remote = { type: 'streamable_http', uri: 'https://ops.example/mcp', headers: { 'X-Value': '${NAME}' } };

test.each([
  ['API_TOKEN', 'one', 'two', true],
  ['PGUSER', 'v-one', 'v-two', true],
  ['MYSQL_PWD', 'one', 'two', true],
  ['DB', 'postgres://one:1@a/app', 'postgres://two:2@a/app', true],
  ['DB', 'host=a user=one password=1', 'host=a user=two password=2', true],
  ['DB', 'postgres://one:1@a/app', 'postgres://one:1@b/app', false],
  ['DB_DSN', 'postgres://one:1@a/app', 'postgres://one:1@a/other', false],
  ['CLUSTER', 'staging', 'prod', false],
  ['CREDS', '{"client_secret":"old-secret-1","expires":1}', '{"client_secret":"new-secret-2","expires":2}', true],
  ['KUBE', 'server: https://staging\ntoken: old-token-123', 'server: https://staging\ntoken: new-token-456', true],
  ['KUBE', 'namespace: staging\ntoken: old-token-123', 'namespace: prod\ntoken: old-token-123', false],
  ['DEPLOY_CREDENTIALS', '{"url":"pg://a:old-pass@staging/app"}', '{"url":"pg://b:new-pass@staging/app"}', true],
  ['DEPLOY_CREDENTIALS', '{"url":"pg://a:old-pass@staging/app"}', '{"url":"pg://a:old-pass@prod/app"}', false],
  ['DB_SECRET', '{"host": "staging", "password": "old-pass"}', '{"host": "prod", "password": "old-pass"}', false],
])('%s from %s to %s is the same destination: %s', (name, before, after, isSame) => {
  for (const written of [stdio, remote]) {
    const { env, write } = envWith({ value: before }, { [`${name}_FILE`]: 'value' });
    const named = JSON.parse(JSON.stringify(written).replace('NAME', name));
    const hash = () =>
      serverHash(recipeExtension.parse({ name: 'ops', ...named, env_keys: [name] }), { cwd: '/', env });
    const first = hash();
    write('value', after);
    expect(hash() === first).toBe(isSame);
  }
});
