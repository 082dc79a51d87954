import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnOwnPort } from '../ports.ts';
import { Refusal, refuse } from './errors.ts';
import { TOKEN } from './guild.ts';
import { checkAgainstOpenApi } from './openapi.ts';
import { findRoute, ROUTES } from './routes.ts';

/** Returns a function that lifts the fault. */
export function addFault(state, route, options) {
  if (!ROUTES[route]) throw new Error(`No route "${route}" among ${Object.keys(ROUTES).join(', ')}`);
  const fault = { times: 1, skip: 0, ...options, route };
  state.faults.push(fault);
  return () => {
    fault.times = 0;
  };
}

function takeFault(state, route, args) {
  for (const fault of state.faults) {
    if (fault.route !== route || fault.times <= 0 || (fault.when && !fault.when(args)) || fault.skip-- > 0) continue;
    fault.times--;
    return fault;
  }
}

function faultReply({ code, retryAfter, status = retryAfter ? 429 : code ? new Refusal(code).status : 500 }) {
  if (status !== 429)
    return { status, json: { code: code ?? 0, message: code ? new Refusal(code).message : 'Failed' } };
  const seconds = retryAfter ?? 1;
  return { status, headers: { 'retry-after': seconds }, json: { message: 'Rate limited', retry_after: seconds } };
}

async function readBody(request) {
  const bytes = await buffer(request);
  const type = request.headers['content-type'] ?? '';
  if (!type.startsWith('multipart/')) return { body: bytes.length > 0 ? JSON.parse(bytes) : undefined };
  const form = await new Response(bytes, { headers: { 'content-type': type } }).formData();
  const files = [...form.values()].filter((value) => value instanceof Blob);
  const upload = async (file) => ({ name: file.name, content: Buffer.from(await file.arrayBuffer()) });
  return { body: JSON.parse(form.get('payload_json')), uploads: await Promise.all(files.map(upload)) };
}

function apply(state, call, authorization) {
  try {
    const carriesOwnToken = call.params.interaction_token ?? call.params.webhook_token;
    if (!carriesOwnToken && authorization !== `Bot ${TOKEN}`) refuse(0);
    checkAgainstOpenApi(call);
    const json = call.handle(state, call);
    return { status: json === undefined ? 204 : 200, json };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.violation) state.violations.push(`${call.route}: ${error.violation}`);
    return { status: error.status, json: { code: error.code, message: error.message } };
  }
}

async function download(state, id, { authorization }) {
  if (authorization) state.violations.push('download: a token was sent to the CDN');
  const file = state.hosted.get(id);
  await file?.onDownload?.();
  return file ? { status: 200, headers: { 'content-type': file.mimetype }, bytes: file.bytes } : { status: 404 };
}

async function answer(state, request) {
  const arrivedAt = Date.now();
  const url = new URL(request.url, state.origin);
  const [, root, id] = url.pathname.split('/');
  if (root === 'attachments') return download(state, id, request.headers);
  const route = findRoute(request.method, decodeURIComponent(url.pathname));
  if (!route) throw new Error('no such route');

  const call = { ...route, ...(await readBody(request)), query: Object.fromEntries(url.searchParams), arrivedAt };
  const args = { ...call.params, ...call.query, ...(Array.isArray(call.body) ? { body: call.body } : call.body) };
  const fault = takeFault(state, call.route, args);
  const reply = fault && fault.drop !== 'after' ? faultReply(fault) : apply(state, call, request.headers.authorization);
  const failure = reply.status >= 400 ? reply.json.code || reply.status : undefined;
  state.calls.push({ method: call.route, args, error: fault?.drop ? `dropped_${fault.drop}` : failure });
  return fault?.drop ? undefined : reply;
}

export async function listen(state) {
  const server = createServer(async (request, response) => {
    const reply = await answer(state, request).catch((error) => {
      if (request.complete) state.violations.push(`${request.method} ${request.url}: ${error.message}`);
      return { status: 500 };
    });
    if (!reply) return response.destroy();
    const { status, headers, json, bytes = JSON.stringify(json) } = reply;
    response.writeHead(status, { ...(json && { 'content-type': 'application/json' }), ...headers }).end(bytes);
  });
  await listenOnOwnPort(server);
  state.origin = `http://127.0.0.1:${server.address().port}`;
  return server;
}
