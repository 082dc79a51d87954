// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a settings file has such placeholders.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutMarks } from '../../src/common/secret-references.ts';
import { createSecrets } from '../../src/config/secrets/index.ts';
import { maskingWarnings } from '../../src/config/secrets/names.ts';

const PHRASE = 'open "sesame" now';
const secrets = createSecrets({ SLACK_SIGNING_SECRET: 'f00dfeed', OPS_PHRASE: PHRASE, HOME: '/home/someone' });
secrets.learn([{ env_keys: ['OPS_PHRASE'] }]);

const SAMPLES = ['f00dfeed', PHRASE, `ghp_${'a'.repeat(36)}`, `xoxb-${'1'.repeat(12)}-abc`, `AKIA${'A'.repeat(16)}`];

test('masks our own tokens, env_keys values in any encoding, and token shapes', () => {
  for (const secret of [...SAMPLES, encodeURIComponent(PHRASE)])
    expect(secrets.mask(`a ${secret} b`)).toBe('a [secret] b');
  expect(secrets.mask(JSON.stringify({ phrase: PHRASE }))).toBe('{"phrase":"[secret]"}');
  expect(secrets.mask('postgres://app:hunter2@db/main')).toBe('postgres://app:[secret]@db/main');
  expect(secrets.maskData({ list: [{ token: 'f00dfeed' }], count: 1 })).toEqual({
    list: [{ token: '[secret]' }],
    count: 1,
  });
});

test.each([
  'echo checking # -----BEGIN PRIVATE KEY-----\nkubectl delete namespace prod --wait=false',
  'curl https://x:$(reboot)@example.com',
  'sk-learn-inference-production',
])('%j hides nothing from an approver', (text) => {
  expect(secrets.mask(text)).toBe(text);
});

test('leaves ordinary text alone', () => {
  const text = 'task-runner-deployment-production in /home/someone at https://example.com:8080/a@b';
  expect(secrets.mask(text)).toBe(text);
});

test('wherever a stream is cut, what is shown starts the masked whole', () => {
  const key = `-----BEGIN PRIVATE KEY-----\n${'MIIE'.repeat(16)}\n${'vQIB'.repeat(16)}\nend=\n-----END PRIVATE KEY-----`;
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...SAMPLES, 'plain', 'open', '日本'), { maxLength: 6 }),
      fc.nat(),
      (words, at) => {
        const text = words.join(' ');
        const shown = secrets.mask(secrets.safePrefix(text.slice(0, at % (text.length + 1))));
        expect(secrets.mask(text).startsWith(shown)).toBe(true);
      },
    ),
  );
  for (let at = 0; at <= key.length; at++)
    expect(secrets.mask(secrets.safePrefix(key.slice(0, at)))).not.toMatch(/MIIE|vQIB|end=/);
});

test('what is named like a credential is masked, though no extension lists it', () => {
  const env = {
    OTHER_PASSWORD: 'tr0ub4dor',
    PGPASSWORD: 'Elephant9',
    deploy_token_prod: 'Zq81mm27',
    STRIPE_KEY: 'pk7Hq2Lm9Xw4Rt',
    CACHE_URL: 'redis://:R3d1sPass@cache',
  };
  const { mask } = createSecrets(env);
  for (const value of ['tr0ub4dor', 'Elephant9', 'Zq81mm27', 'pk7Hq2Lm9Xw4Rt', 'R3d1sPass'])
    expect(mask(`it is ${value}.`)).toBe('it is [secret].');
});

test('settings are not masked, and draw no warning', () => {
  const env = {
    ...{ USE_TOKEN: 'true', SKIP_PASSWORD: '1', MAX_TOKENS: '4096', PROJECT_KEY: 'OPS', PWD: '/srv/skein' },
    ...{ TOKEN_URL: 'https://id.example.com/token', PASSWORD_FILE: '/run/secrets/db', SSH_AUTH_SOCK: '/tmp/agent' },
    ...{ GOOGLE_APPLICATION_CREDENTIALS: '/etc/gcp.json', REGION: 'eu-1', PROXY_AUTH: 'negotiate' },
  };
  const own = createSecrets(env);
  own.learn([{ env_keys: ['REGION', 'USE_TOKEN', 'SKIP_PASSWORD', 'MAX_TOKENS'] }]);
  const text = Object.values(env).join(' ');
  expect([own.mask(text), maskingWarnings(env)]).toEqual([text, []]);
});

test('nor are the addresses that Kubernetes gives each pod, or settings that only begin like a credential', () => {
  const env = {
    ...{ TOKEN_BROKER_SERVICE_PORT: '8080', TOKEN_BROKER_SERVICE_PORT_HTTPS: '8443' },
    ...{ TOKEN_BROKER_PORT: 'tcp://10.0.0.7:8080', TOKEN_BROKER_PORT_8080_TCP: 'tcp://10.0.0.7:8080' },
    ...{ TOKEN_BROKER_PORT_8080_TCP_ADDR: '10.0.0.7', TOKEN_BROKER_PORT_8080_TCP_PROTO: 'tcp' },
    ...{ SECRET_MANAGER_REGION: 'us-east-1', SECRET_PROJECT: 'shop-prod', TOKEN_ISSUER: 'https://id.example.com' },
    ...{ TOKEN_TIMEOUT: '3600', PASSWORD_POLICY: 'strict', VAULT_SECRET_MOUNT: 'production' },
  };
  const text = Object.values(env).join(' ');
  expect([createSecrets(env).mask(text), maskingWarnings(env)]).toEqual([text, []]);
  const others = { TOKEN_BROKER_PORT_PASSWORD: 'tr0ub4dor', PORT_CLIENT_SECRET: 'Elephant9' };
  expect(createSecrets(others).mask('tr0ub4dor Elephant9')).toBe('[secret] [secret]');
});

test('a random value is masked even where its name ends like a setting', () => {
  const env = { VAULT_SECRET_ID: '841771dc-11c9-bbc7-bcac-6a3945a69cd9', CI_TOKEN_USER: 'Zq81mm27Lp0aa4Rt9' };
  const { mask } = createSecrets({ ...env, DB_SECRET_ID: 'prod-db-2024' });
  expect(mask(`${Object.values(env).join(' ')} prod-db-2024`)).toBe('[secret] [secret] prod-db-2024');
});

test('a short credential is masked as a whole word, and one that is too short for that is named', () => {
  const env = { OPS_TOKEN: 'x7k2q', DOOR_PIN: '4711', DB_PASSWORD: 'abc' };
  const { mask, maskData } = createSecrets(env);
  expect(mask('x7k2q')).toBe('[secret]');
  expect(mask('t=x7k2q -px7k2q a%3Dx7k2q "\\nx7k2q" pin 4711, build 147112, abc')).toBe(
    't=[secret] -p[secret] a%3D[secret] "\\n[secret]" pin [secret], build 147112, abc',
  );
  expect(mask(Buffer.from('x7k2q').toString('base64'))).toBe('[secret]');
  expect(maskData({ pin: 4711 })).toEqual({ pin: '[secret]' });
  expect(maskingWarnings(env)).toEqual([expect.stringMatching(/^DB_PASSWORD has under 4 characters/)]);
});

test.each(['a/b&c1234', 'pä"ss<it\'s>😀', 'two words+more'])('%j is found under any mix of escapes', (secret) => {
  const { mask, maskKnown } = createSecrets({ OPS_TOKEN: secret });
  const units = (character) => character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
  const bytes = (character, mark) => Buffer.from(character).toString('hex').replace(/../g, `${mark}$&`);
  const escapes = [
    (one) => one,
    (one) => JSON.stringify(one).slice(1, -1).replace('/', '\\/'),
    (one) => `\\u${units(one).join('\\u')}`,
    (one) => bytes(one, '%').toUpperCase(),
    (one) => bytes(one, '\\x'),
    (one) => `&#${one.codePointAt(0)};`,
    (one) => `&#x${one.codePointAt(0).toString(16)};`,
  ];
  const choices = fc.array(fc.constantFrom(...escapes), { minLength: 30, maxLength: 30 });
  fc.assert(
    fc.property(choices, fc.constantFrom(String, JSON.stringify, encodeURIComponent), (chosen, outer) => {
      const written = [...secret].map((one, at) => chosen[at](one)).join('');
      const around = (middle) => `x\\/y ${middle} &amp; z`;
      const [masked, expected] = [around(outer(written)), around(outer('@').replace(/@|%40/, '[secret]'))];
      expect([mask(masked), maskKnown(masked)]).toEqual([expected, expected]);
    }),
  );
});

test('a secret that holds what looks like an escape is found among real ones', () => {
  const { mask } = createSecrets({ OPS_TOKEN: 'a\\n%41/b&c' });
  for (const written of ['a\\\\n%41\\/b\\u0026c', 'a\\n%41&#47;b&amp;c', 'a%5Cn%2541/b&c'])
    expect(mask(written)).toBe('[secret]');
});

test('an escaped secret is found where a long text is cut into slices', async () => {
  const before = '\\/'.repeat(2 ** 19 - 3);
  const { maskLong } = createSecrets({ OPS_TOKEN: 'a/b&c1234' });
  expect((await maskLong(`${before}a\\/b\\u0026c1234 end`)).slice(before.length)).toMatch(/^(\[secret\])+ end$/);
});

test('a result is searched for sign-ins only once there is one', () => {
  const secrets = createSecrets({ OPS_TOKEN: 'tr0ub4dor' });
  const result = { text: 'tr0ub4dor Elephant9' };
  expect(secrets.maskShortLived(result)).toBe(result);
  secrets.addSignIn('Elephant9');
  expect(withoutMarks(secrets.maskShortLived(result).text)).toBe('tr0ub4dor [secret]');
});

test.each([
  ['JSON', '{\n  "client_email": "bot@example.com",\n  "private_key": "f871b60d0617be19"\n}'],
  ['JSON in camel case', '{"clientEmail":"bot@example.com","clientSecret":"f871b60d0617be19"}'],
  ['a kubeconfig', 'users:\n- name: bot@example.com\n  user:\n    client-key-data: f871b60d0617be19\n'],
  ['an INI file', '[default]\nuser = bot@example.com\naws_secret_access_key = f871b60d0617be19\n'],
  ['a connection string', 'Server=db;User Id=bot@example.com;Password=f871b60d0617be19;'],
])('a credential within a secret that is %s is masked alone too, and its other fields are not', (_, ACCOUNT) => {
  const own = createSecrets({ ACCOUNT });
  own.learn([{ env_keys: ['ACCOUNT'] }]);
  expect(own.mask('bot@example.com has f871b60d0617be19')).toBe('bot@example.com has [secret]');
});

function givenWhole(SETTINGS) {
  const own = createSecrets({ SETTINGS });
  own.learn([{ env_keys: ['SETTINGS'] }]);
  return own;
}

test.each([
  ['token-service:8080', '8080'],
  ['token_lifetime: 3600', '3600'],
  ['token_expires_at: "2027-01-04T10:00:00Z"', '2027-01-04T10:00:00Z'],
  ['password_encryption = scram-sha-256', 'scram-sha-256'],
  ['existingSecret: postgres-main', 'postgres-main'],
  ['token: $API_TOKEN', '$API_TOKEN'],
  ['token: "${API_TOKEN}"', '${API_TOKEN}'],
  ['password: "{{ db_password }}"', '{{ db_password }}'],
])('the value in %s is no credential', (settings, value) => {
  expect(givenWhole(settings).mask(`it is ${value}`)).toBe(`it is ${value}`);
});

test.each([
  ['password: correct-horse', 'correct-horse'],
  ['pin=4821', '4821'],
  ['password: $ecr3t-Pw', '$ecr3t-Pw'],
  ['password_prod: Tr0ub4dor', 'Tr0ub4dor'],
  ['password_prod: correct-horse', 'correct-horse'],
  ['secret_key: correct-horse', 'correct-horse'],
])('the value in %s is a credential', (settings, value) => {
  expect(givenWhole(settings).mask(`it is ${value}`)).toBe('it is [secret]');
});

test.each([(pem) => pem, (pem) => JSON.stringify({ private_key: pem })])(
  'one line of a key is masked alone: %#',
  (wrap) => {
    const line = 'Ab3/'.repeat(16);
    const own = createSecrets({ ACCOUNT: wrap(`-----BEGIN PRIVATE KEY-----\n${'Zx9+'.repeat(16)}\n${line}\nAA==\n`) });
    own.learn([{ env_keys: ['ACCOUNT'] }]);
    expect(own.mask(`got ${line}`)).toBe('got [secret]');
  },
);
