// The client that the MCP conformance suite drives: the built host, used as an agent would use it.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { Keyv } from 'keyv';
import { systemClock } from '../../dist/src/common/clock.js';
import { recipeExtension } from '../../dist/src/config/extension.js';
import { createExtensionManager } from '../../dist/src/extensions/index.js';

/** More than the suite allows a client, so that it is the host that has to stop asking. */
const MAX_SIGN_INS = 10;

const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? '';
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

const extension = recipeExtension.parse({
  type: 'streamable_http',
  name: 'suite',
  uri: process.argv.at(-1),
  oauth: scenario.startsWith('auth/') ? 'per_person' : undefined,
  client_id: scenario === 'auth/basic-cimd' ? 'https://conformance-test.local/client-metadata.json' : given.client_id,
  client_secret_key: given.client_secret && 'CLIENT_SECRET',
});

const front = createServer((request, response) => host.routes[request.url.split('?')[0]](request, response));
await once(front.listen(0, '127.0.0.1').unref(), 'listening');

const log = (_fields, message) => console.error(message);
const host = createExtensionManager({
  clock: systemClock,
  env: { SKEIN_ENCRYPTION_KEY: randomUUID(), CLIENT_SECRET: given.client_secret },
  cwd: tmpdir(),
  dataDir: tmpdir(),
  log: { info: log, warn: log, debug: log },
  oauth: {
    store: new Keyv(),
    publicUrl: `http://127.0.0.1:${front.address().port}`,
    onSecret() {},
    async onSignedIn() {},
  },
});

const session = { id: 'suite', user: 'suite', channel: 'suite', private: false, folder: tmpdir() };
const open = (fresh) => host.open([extension], session, { fresh });

/** Plays the browser. The suite's issuers consent at once. */
async function signIn() {
  const { url } = await host.signInLink(extension, session.user, '');
  const pressed = await fetch(url, { method: 'POST', redirect: 'manual' });
  if (pressed.status !== 303) throw new Error('The sign-in did not start.');
  const consented = await fetch(pressed.headers.get('location'), { redirect: 'manual' });
  const [cookie] = pressed.headers.get('set-cookie').split(';');
  const page = await fetch(consented.headers.get('location'), { headers: { cookie } });
  const code = /<code>(.*)<\/code>/.exec(await page.text())?.[1] ?? '';
  if ((await host.confirmSignIn(session.user, code)) !== 'connected') throw new Error('The sign-in did not finish.');
}

async function useEverything(table) {
  const known = {
    add_numbers: { a: 2, b: 3 },
    json_schema_echo: { schema: table.resolve('json_schema_2020_12_tool').inputSchema },
  };
  const { toolCalls = table.tools.map(({ ownName }) => ({ name: ownName, arguments: known[ownName] ?? {} })) } = given;
  const context = {
    id: 'call',
    signal: new AbortController().signal,
    onProgress() {},
    onLog() {},
    elicit: async () => ({ action: 'accept', content: {} }),
  };
  // All at once, because one scenario checks that parallel calls keep their state apart.
  console.error(
    await Promise.all(toolCalls.map((call) => table.call(table.resolve(call.name), call.arguments, context))),
  );
  for (const { uri } of (await table.listResources()).data ?? []) await table.readResource('suite', uri);
}

for (let signIns = 0; signIns < MAX_SIGN_INS; signIns++) {
  let table = await open(false);
  if (!table.extensions[0].error) {
    await useEverything(table);
    // A call may have shown that another sign-in is needed.
    if (extension.oauth) table = await open(true);
  }
  const [status] = table.extensions;
  if (status.signIn) await signIn();
  else if (status.error) throw new Error(status.error);
  else break;
}
await host.close();
