import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { CI_TOKEN, ROLLOUT, startApi } from '../support/api.ts';
import { AWKWARD_TOOLS, giveAwkwardTools } from '../support/awkward-tools.ts';

const HOOK_TOKEN = 'hook-0123456789abcdefghijkl';
const JSON_SCHEMA = ['content', 'application/json', 'schema'];
const START = ['paths', '/api/v1/runs', 'post'];

const rollout = {
  ...ROLLOUT,
  parameters: [
    ...ROLLOUT.parameters,
    { key: 'region', input_type: 'select', options: ['eu', 'us'], requirement: 'optional', default: 'eu' },
    { key: 'canary', input_type: 'number', requirement: 'optional', default: 5 },
    { key: 'day', input_type: 'date', requirement: 'optional', default: '2030-01-01' },
  ],
};

async function start(ci = {}) {
  const api = await startApi({
    ci: { tools: ['ops__*'], ...ci },
    recipes: { rollout },
    env: { HOOK_TOKEN },
    webhooks: {
      push: { recipe: 'rollout', channel: 'slack:CGENERAL', token_env: 'HOOK_TOKEN', parameters: { version: '1' } },
    },
  });
  giveAwkwardTools(api.t.ops);
  return api;
}

/** The token's document, once a validator has passed it. `problems` checks a value against the schema at a place in it. */
async function documentOf({ send }, token = CI_TOKEN) {
  const { status: _status, ...document } = await send('/openapi.json', { token });
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe('3.1');
  // OpenAPI's own schema does not look inside the schemas of a document.
  const ajv = addFormats(new Ajv2020({ strict: false })).addSchema(document, 'api');
  for (const [name, schema] of Object.entries(document.components.schemas))
    expect(ajv.validateSchema(schema), `${name}: ${ajv.errorsText()}`).toBe(true);
  function problems(place, value) {
    const pointer = [...place, ...JSON_SCHEMA].map((key) => encodeURIComponent(`${key}`.replaceAll('/', '~1')));
    const validate = ajv.compile({ $ref: `api#/${pointer.join('/')}` });
    return validate(value) ? '' : ajv.errorsText(validate.errors);
  }
  return { document, problems };
}

test('the document takes the requests that Skein takes, and refuses those that it refuses', async () => {
  const api = await start();
  const { problems } = await documentOf(api);
  const requests = [
    ...Object.entries(AWKWARD_TOOLS).flatMap(([name, { fits, unfit }]) => [
      [{ tool: `ops__${name}`, args: fits }, true],
      [{ tool: `ops__${name}`, args: unfit }, false],
    ]),
    [{ tool: 'ops__status', reason: 'To look.', requester: 'octocat' }, true],
    [{ tool: 'ops__tree' }, false],
    [{ tool: 'developer__shell' }, false],
    [{ recipe: 'rollout', values: { version: '1.2', region: 'us', canary: 10, day: '2031-02-03' } }, true],
    [{ recipe: 'rollout', values: { version: 'latest' } }, false],
    [{ recipe: 'rollout', values: { version: '1.2', region: 'ap' } }, false],
    [{ recipe: 'rollout', values: { version: '1.2', typo: 1 } }, false],
    [{ recipe: 'rollout' }, false],
  ];
  for (const [body, fits] of requests) {
    const verdicts = {
      document: !problems([...START, 'requestBody'], body),
      skein: (await api.post(body)).status === 202,
    };
    expect(verdicts, JSON.stringify(body)).toEqual({ document: fits, skein: fits });
  }
});

test('each answer is one that the document describes', async () => {
  const api = await start({ max_bytes: 200, per_minute: 3 });
  const { document, problems } = await documentOf(api);
  async function check(wanted, path, options = {}) {
    const { status, ...body } = await api.send(path, options);
    const template = `/api/v1${path.split('?')[0].replace(/^\/runs\/[^/]+/, '/runs/{id}')}`;
    const [[method, { responses }]] = Object.entries(document.paths[template]);
    expect(status).toBe(wanted);
    expect(Object.keys(responses), path).toContain(`${status}`);
    expect(problems(['paths', template, method, 'responses', status], body)).toBe('');
    return body;
  }
  const deploy = (version) => ({ recipe: 'rollout', values: { version }, requester: 'octocat' });
  const headers = { 'idempotency-key': 'one' };

  const { id } = await check(202, '/runs', { body: deploy('1'), headers });
  await api.t.idle();
  expect(await check(200, `/runs/${id}`)).toMatchObject({ state: 'waiting', onBehalfOf: 'slack:USRE1' });
  await check(202, `/runs/${id}/stop`, { method: 'POST' });
  await api.t.idle();
  expect(await check(200, `/runs/${id}`)).toMatchObject({ ending: 'stopped' });
  const second = await check(202, '/runs', { body: { ...deploy('2'), requester: 'dependabot' } });
  await api.press('Approve', 'sre1', 'sre2');
  expect(await check(200, `/runs/${second.id}`)).toMatchObject({ outputs: { deployed: '2' } });
  expect(await check(202, '/runs?wait=45', { body: { tool: 'ops__fail' } })).toMatchObject({ ending: 'failed' });

  await check(400, '/runs', { body: 'not JSON' });
  await check(400, `/runs/${id}?wait=46`);
  await check(400, `/runs/${id}/stop?wait=46`, { method: 'POST' });
  await check(401, `/runs/${id}`, { token: 'wrong' });
  await check(403, '/runs', { body: { recipe: 'other' } });
  await check(404, '/runs/none');
  await check(409, '/runs', { body: deploy('3'), headers });
  await check(413, '/runs', { body: deploy('1'.repeat(200)) });
  await check(422, '/runs', { body: deploy('latest') });
  await check(429, '/runs', { body: deploy('4') });
  api.t.app.database.write = () => Promise.reject(new Error('The database is away.'));
  await check(503, '/runs', { body: deploy('5') });
});

test("a person's and a webhook's documents are valid too, and hold only what those tokens may do", async () => {
  const api = await start();
  const person = await documentOf(api, await api.tokenOf('dev'));
  expect(person.problems([...START, 'requestBody'], { tool: 'ops__get' })).toBe('');
  expect(person.problems([...START, 'requestBody'], { tool: 'ops__get', requester: 'octocat' })).not.toBe('');
  expect(Object.keys((await documentOf(api, HOOK_TOKEN)).document.paths)).toEqual(['/api/v1/runs/{id}']);
});
