import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSecrets } from '../../src/config/secrets.ts';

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
