// A server with as many tools as its argument says, each of about a real one's size.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const field = (name) => [name, { type: 'string', description: `The ${name} of the object, as its owner wrote it.` }];
const tools = Array.from({ length: Number(process.argv[2]) }, (_, index) => ({
  name: `tool_${index}`,
  description: `Does task ${index} to an object, and says what became of it. `.repeat(3),
  inputSchema: { type: 'object', properties: Object.fromEntries(['name', 'owner', 'kind', `part${index}`].map(field)) },
}));

const server = new Server({ name: 'many', version: '1.0.0' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
await server.connect(new StdioServerTransport());
