// A 2025 MCP server inside the test process: it outlives the bot, and the test sees and steers its calls.
import { randomUUID } from 'node:crypto';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { listen } from './index.ts';
import { createTasks, TASKS_CAPABILITY } from './ops-tasks.ts';

const readOnly = { annotations: { readOnlyHint: true } };
const text = { type: 'string' };

export const say = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
});

/** With `streams` off it answers in plain JSON, which is quicker, and carries no progress or questions. */
export async function startOps({ streams = true } = {}) {
  const calls = [];
  const held = [];

  /** Runs until the test calls `finish` on its entry in `held`. */
  const hold = (_args, extra) =>
    new Promise((resolve) => {
      const notify = (method, params) => extra.sendNotification({ method: `notifications/${method}`, params });
      const call = {
        cancelled: false,
        progress: (progress, total, message) =>
          notify('progress', { progressToken: extra._meta.progressToken, progress, total, message }),
        log: (data) => notify('message', { level: 'info', data }),
        finish: (value = 'finished') => resolve(say(value)),
      };
      extra.signal.addEventListener('abort', () => Object.assign(call, { cancelled: true }));
      held.push(call);
    });

  const tools = {
    status: { ...readOnly, run: () => say({ healthy: true, replicas: 3 }) },
    deploy: {
      inputSchema: {
        type: 'object',
        properties: {
          service: text,
          environment: { enum: ['staging', 'production'] },
          canary: { type: 'integer', minimum: 0, maximum: 100 },
        },
        required: ['service'],
      },
      run: ({ service }) => say(`deployed ${service}`),
    },
    job: { run: () => say('job started') },
    echo: { ...readOnly, run: (args) => say(args) },
    fail: { ...readOnly, run: ({ message = 'The disk is full.' }) => ({ ...say(message), isError: true }) },
    migrate: { run: hold },
    watch: { ...readOnly, run: hold },
  };

  const tasks = createTasks();

  function newServer() {
    const hasTasks = Object.values(tools).some((tool) => 'execution' in tool);
    const capabilities = { tools: {}, logging: {}, ...(hasTasks && TASKS_CAPABILITY) };
    const server = new Server({ name: 'ops', version: '1.2.3' }, { capabilities });
    if (hasTasks) tasks.serve(server);
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: Object.entries(tools).map(([name, { run, ...rest }]) => ({
        name,
        inputSchema: { type: 'object' },
        ...rest,
      })),
    }));
    server.setRequestHandler(CallToolRequestSchema, ({ params: { name, arguments: args, task } }, extra) => {
      calls.push({ name, args });
      return task ? tasks.begin((own) => tools[name].run(args, own)) : tools[name].run(args, extra, server);
    });
    return server;
  }

  const sessions = new Map();
  const { url, stop, start } = await listen(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: !streams,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await newServer().connect(transport);
    return transport.handleRequest(request, response);
  });

  return {
    extension: { type: 'streamable_http', uri: `${url}/mcp` },
    tools,
    calls,
    held,
    stop,
    start,
    /** Frees what the clients of earlier tests left open. */
    forgetSessions: () => sessions.clear(),
    /** The arguments of each call to one tool. */
    callsTo: (tool) => calls.filter(({ name }) => name === tool).map(({ args }) => args),
  };
}
