// Servers over Streamable HTTP whose tools require a task, and whose tasks a test moves on by hand.
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { InMemoryTaskStore } from '@modelcontextprotocol/sdk/experimental/tasks';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler, McpServer as ModernServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore as ModernStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { onTestFinished } from 'vitest';
import { listen } from './index.ts';

/** Speaks 2025. With `durable` its tasks outlast their sessions. Otherwise each session has its own, as in the SDK's examples. */
export async function serveTasks({ durable = false } = {}) {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const tasks = [];
  const stores = [];
  onTestFinished(() => stores.forEach((store) => void store.cleanup()));

  function newStore() {
    const store = new InMemoryTaskStore();
    stores.push(store);
    if (!durable) return store;
    // It is not told which session asks.
    return {
      createTask: (options, id, request) => store.createTask(options, id, request),
      getTask: (id) => store.getTask(id),
      getTaskResult: (id) => store.getTaskResult(id),
      storeTaskResult: (id, status, result) => store.storeTaskResult(id, status, result),
      updateTaskStatus: (id, status, message) => store.updateTaskStatus(id, status, message),
    };
  }
  const shared = durable && newStore();

  function newServer() {
    const store = shared || newStore();
    const capabilities = { tasks: { cancel: {}, requests: { tools: { call: {} } } } };
    const server = new McpServer({ name: 'jobs', version: '1.0.0' }, { capabilities, taskStore: store });
    const handler = {
      async createTask({ taskStore, sessionId }) {
        const task = await taskStore.createTask({ pollInterval: 100 });
        const { taskId } = task;
        tasks.push({
          status: async () => (await store.getTask(taskId, sessionId)).status,
          update: (status, message) => store.updateTaskStatus(taskId, status, message, sessionId),
          finish: (text, status = 'completed') =>
            store.storeTaskResult(taskId, status, { content: [{ type: 'text', text }] }, sessionId),
        });
        return { task };
      },
      getTask: ({ taskId, taskStore }) => taskStore.getTask(taskId),
      getTaskResult: ({ taskId, taskStore }) => taskStore.getTaskResult(taskId),
    };
    for (const name of ['build', 'scan']) {
      const about = { execution: { taskSupport: 'required' }, annotations: { readOnlyHint: name === 'scan' } };
      server.experimental.tasks.registerToolTask(name, about, handler);
    }
    return server;
  }

  const http = await listen(async (request, response) => {
    const id = request.headers['mcp-session-id'] as string | undefined;
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    await newServer().connect(transport);
    return transport.handleRequest(request, response);
  });
  return { ...http, tasks, sessions, extension: { type: 'streamable_http', name: 'jobs', uri: http.url } };
}

/** Speaks 2026. `tasks` are the SDK's handles. */
export async function serveModernTasks() {
  const store = new ModernStore();
  onTestFinished(() => store.close());
  const tasks = [];
  const handler = createMcpHandler(() => {
    const extension = new TasksExtension(store, { defaultPollIntervalMs: 100, defaultTtlMs: null });
    const server = new ModernServer({ name: 'jobs', version: '2.0.0' }, { extensions: [extension] });
    server.registerTool('build', {}, async (context) => {
      const task = await extension.create(context);
      tasks.push(store.handle(task.taskId));
      return task;
    });
    return server;
  });
  const { url } = await listen(async (request, response) => {
    const { method, headers } = request;
    const body = method === 'POST' ? await buffer(request) : undefined;
    const answer = await handler.fetch(new Request('http://127.0.0.1/', { method, headers, body } as RequestInit));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    Readable.from(answer.body ?? []).pipe(response);
  });
  return { tasks, extension: { type: 'streamable_http', name: 'jobs', uri: url } };
}
