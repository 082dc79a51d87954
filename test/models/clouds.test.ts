// Each cloud's own credential chain, pointed at a token service on loopback and at nothing else.
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createModels } from '../../src/models/index.ts';
import { folderWith } from '../support/process.ts';
import { outputLimitRules } from '../support/provider-rules.ts';
import { listen } from '../support/servers/index.ts';
import { request } from './request.ts';

/** Resolves with the request that reached the model's address, or else with the failure. */
async function ask(spec, settings, token = undefined, onBody = (_body) => {}) {
  const before = new Set(Object.keys(process.env));
  onTestFinished(() => {
    for (const name of Object.keys(process.env)) if (!before.has(name)) delete process.env[name];
  });
  let seen;
  const { url } = await listen(async (incoming, response) => {
    const body = await text(incoming);
    const isToken = incoming.url.startsWith('/token');
    if (!isToken) onBody(JSON.parse(body));
    if (!isToken) seen = { path: incoming.url, authorization: incoming.headers.authorization };
    response.writeHead(isToken && token ? 200 : 400, { 'content-type': 'application/json' });
    response.end(JSON.stringify(isToken && token ? token : { error: 'invalid_grant' }));
  });
  const failure = await createModels(settings(url, folderWith()))
    .ask(spec, request())
    .catch((error) => error);
  return seen ?? failure;
}

const aws = (more) => (url, folder) => ({
  AWS_REGION: 'eu-west-1',
  AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: join(folder.dir, 'config'),
  AWS_SHARED_CREDENTIALS_FILE: join(folder.dir, 'credentials'),
  ...more(url, folder),
});

test.each([
  ['variables', () => ({ AWS_ACCESS_KEY_ID: 'KEYID', AWS_SECRET_ACCESS_KEY: 'secret' })],
  ["a container's role", (url) => ({ AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/token` })],
  [
    'a profile',
    (_url, { write }) =>
      write('credentials', '[prod]\naws_access_key_id=KEYID\naws_secret_access_key=secret') ?? { AWS_PROFILE: 'prod' },
  ],
])('Bedrock signs with the credentials of %s', async (_, more) => {
  const role = {
    AccessKeyId: 'KEYID',
    SecretAccessKey: 'secret',
    Token: 'session',
    Expiration: '2100-01-01T00:00:00Z',
  };
  expect(await ask('bedrock/amazon.nova-pro-v1:0', aws(more), role)).toEqual({
    path: '/model/amazon.nova-pro-v1%3A0/converse-stream',
    authorization: expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=KEYID\/\d+\/eu-west-1\/bedrock/),
  });
});

const azure = (url) => ({
  AZURE_OPENAI_ENDPOINT: `${url}/openai/deployments/chat/chat/completions?api-version=2025-01-01`,
  AZURE_TOKEN_CREDENTIALS: 'ManagedIdentityCredential',
  IDENTITY_ENDPOINT: `${url}/token`,
  IDENTITY_HEADER: 'header',
});

test("Azure takes a managed identity's token, and the address as the portal shows it", async () => {
  const token = { access_token: 'from-entra', expires_on: '4102444800', token_type: 'Bearer' };
  expect(await ask('azure/chat', azure, token)).toEqual({
    path: '/openai/v1/responses',
    authorization: 'Bearer from-entra',
  });
});

function google(url, { dir, write }) {
  write('subject', 'a-token-of-the-cluster');
  const account = {
    type: 'external_account',
    audience: 'pool',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/token`,
    credential_source: { file: join(dir, 'subject') },
  };
  write('account.json', JSON.stringify(account));
  return {
    GOOGLE_CLOUD_PROJECT: 'p',
    GOOGLE_VERTEX_BASE_URL: url,
    GOOGLE_APPLICATION_CREDENTIALS: join(dir, 'account.json'),
  };
}

test.each([
  ['gemini-3-pro', '/models/gemini-3-pro:streamGenerateContent?alt=sse'],
  ['claude-sonnet-5-5', '/claude-sonnet-5-5:streamRawPredict'],
])('Vertex exchanges a workload identity for %s', async (model, path) => {
  const token = { access_token: 'from-sts', expires_in: 3600 };
  expect(await ask(`vertex/${model}`, google, token)).toEqual({ path, authorization: 'Bearer from-sts' });
});

test.each(['claude-opus-4@20250514', 'claude-sonnet-4@20250514', 'claude-haiku-4-5@20251001'])(
  'Vertex is asked for no more than %s can write',
  async (model) => {
    const limits = [];
    await ask(`vertex/${model}`, google, { access_token: 'from-sts', expires_in: 3600 }, (body) =>
      limits.push(body.max_tokens),
    );
    expect(limits[0]).toBeGreaterThan(4096);
    expect(outputLimitRules(model, limits[0])).toEqual([]);
  },
);

test.each([
  ['bedrock/m', aws(() => ({})), 'AWS_PROFILE'],
  ['vertex/m', google, 'GOOGLE_APPLICATION_CREDENTIALS'],
])('%s says how to sign in when its chain finds nothing', async (spec, settings, fix) => {
  expect(await ask(spec, settings)).toMatchObject({ kind: 'auth', message: expect.stringContaining(fix) });
});

test("Google's key in place of its path is refused, and not quoted", async () => {
  const key = JSON.stringify({ client_secret: 'not-for-the-thread', refresh_token: 'x'.repeat(400) }, null, 2);
  const { message } = await ask('vertex/m', (url, folder) => ({
    ...google(url, folder),
    GOOGLE_APPLICATION_CREDENTIALS: key,
  }));
  expect(message).toMatch(/^GOOGLE_APPLICATION_CREDENTIALS holds the key itself/);
  expect(message).not.toContain('not-for-the-thread');
});
