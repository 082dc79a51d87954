// A scriptable chat-completions server, which refuses what any of the real providers would.

import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { listenOnOwnPort } from './ports.ts';
import { chatCompletionsRules } from './provider-rules.ts';

export interface ChatMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | { type: string; text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description?: string; parameters: Record<string, unknown> } }[];
  temperature?: number;
  max_tokens?: number;
  stream_options?: { include_usage?: boolean };
}

export interface Answer {
  text?: string;
  /** Sent before `text`, each as the delta of one chunk. This is how servers send reasoning. */
  deltas?: object[];
  /** Sent after `text`. A promise holds the stream until it settles, and is sent too if it gives a string. */
  chunks?: (string | Promise<unknown>)[];
  /** `args` given as a string is sent as it is, so it can be broken JSON. */
  calls?: { name: string; args?: unknown; id?: string }[];
  /** An HTTP error, sent with `Retry-After: 0` unless `headers` is given. */
  status?: number;
  headers?: Record<string, string>;
  /** The message of the HTTP error; with no `status`, an error event that ends the stream. */
  error?: string;
  /** More fields of the HTTP error. */
  details?: object;
  /** Drops the connection in place of finishing. */
  cut?: true;
  finish?: string;
  usage?: { input?: number; output?: number; cached?: number; cacheWrite?: number };
}

export type Reply = string | Answer | Promise<string | Answer> | ((request: ChatRequest) => Reply | Promise<Reply>);

export type FakeModel = Awaited<ReturnType<typeof startModel>>;

async function settle(reply: Reply, request: ChatRequest): Promise<Answer> {
  const value = await reply;
  if (typeof value === 'function') return settle(await value(request), request);
  return typeof value === 'string' ? { text: value } : value;
}

function sendError(response: ServerResponse, answer: Answer & { status: number }): void {
  const { status, error = `HTTP ${status}`, headers = { 'retry-after': '0' } } = answer;
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify({ error: { message: error, ...answer.details } }));
}

async function sendStream(response: ServerResponse, answer: Answer, nextId: () => string): Promise<void> {
  const { text, chunks = [], calls = [], usage } = answer;
  const send = (event: object) => response.write(`data: ${JSON.stringify(event)}\n\n`);
  const delta = (fields: object) => send({ choices: [{ index: 0, delta: fields }] });

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  delta({ role: 'assistant' });
  for (const fields of answer.deltas ?? []) delta(fields);
  for (const chunk of [text, ...chunks]) {
    const content = chunk instanceof Promise ? await chunk.catch(() => undefined) : chunk;
    if (typeof content === 'string') delta({ content });
  }
  for (const [index, { name, args = {}, id = nextId() }] of calls.entries()) {
    const input = typeof args === 'string' ? args : JSON.stringify(args);
    delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] });
    delta({ tool_calls: [{ index, function: { arguments: input } }] });
  }

  if (answer.cut) {
    response.socket?.end();
    return;
  }
  if (answer.error) {
    send({ error: { message: answer.error } });
  } else {
    send({
      choices: [{ index: 0, delta: {}, finish_reason: answer.finish ?? (calls.length ? 'tool_calls' : 'stop') }],
    });
    send({
      choices: [],
      usage: {
        prompt_tokens: usage?.input ?? 10,
        completion_tokens: usage?.output ?? 5,
        prompt_tokens_details: { cached_tokens: usage?.cached ?? 0, cache_write_tokens: usage?.cacheWrite },
      },
    });
  }
  response.end('data: [DONE]\n\n');
}

export async function startModel() {
  const queue: Reply[] = [];
  let fallback: Reply = 'ok';
  let callCount = 0;
  let sendsReasoningContent = false;

  const server = createServer(async (incoming, response) => {
    let answered = false;
    response.on('close', () => {
      if (!answered) model.aborted++;
    });
    try {
      const request = (await json(incoming)) as ChatRequest;
      model.requests.push(request);
      const violations = chatCompletionsRules(request, { sendsReasoningContent });
      model.violations.push(...violations);
      const answer: Answer = violations.length
        ? { status: 400, error: violations.join('; ') }
        : await settle(queue.shift() ?? fallback, request);
      sendsReasoningContent ||= Boolean(answer.deltas?.some((delta) => 'reasoning_content' in delta));
      if (answer.status) sendError(response, { ...answer, status: answer.status });
      else await sendStream(response, answer, () => `call_${++callCount}`);
    } catch (error) {
      if (response.destroyed) return;
      model.violations.push(`the script failed: ${error}`);
      sendError(response, { status: 400, error: String(error) });
    }
    answered = true;
  });
  await listenOnOwnPort(server);

  const model = {
    env: {
      SKEIN_MODEL: 'compatible/fake',
      OPENAI_COMPATIBLE_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    },
    requests: [] as ChatRequest[],
    violations: [] as string[],
    /** How many requests the client hung up on. */
    aborted: 0,
    /** Queues replies, one for each request. */
    script(...replies: Reply[]): void {
      queue.push(...replies);
    },
    /** Sets the reply for when the queue is empty. */
    respond(reply: Reply): void {
      fallback = reply;
    },
    async close(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return model;
}
