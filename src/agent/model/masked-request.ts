import { isMapping } from '../../common/json.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import type { Message, ModelReply, ModelRequest, Models, ModelTool } from '../../models/index.ts';
import { sha256 } from '../../session/session.ts';

// The one exit to a model. Nothing else masks for it, but before a cut.

/** `models`, with every request masked. */
export function maskingModels(models: Models, secrets: Secrets): Models {
  /** A provider would refuse a mask in a name. */
  const aliasOf = (name: string) => (secrets.maskKnown(name) === name ? name : `tool_${sha256(name).slice(0, 12)}`);

  /** A schema with nothing to mask stays the same object, by which its conversions are remembered. */
  function maskTool({ name, description, inputSchema }: ModelTool): ModelTool {
    const json = JSON.stringify(inputSchema);
    return {
      name: aliasOf(name),
      description: description && secrets.mask(description),
      inputSchema: secrets.mask(json) === json ? inputSchema : maskSchema(inputSchema),
    };
  }

  /** The same tools go in request after request, and are most of its text. */
  const remembered = new WeakMap<object, ModelTool & { secretCount: number; masked: ModelTool }>();

  function maskToolOnce(tool: ModelTool): ModelTool {
    const secretCount = secrets.count();
    const last = remembered.get(tool.inputSchema);
    if (last?.secretCount === secretCount && last.name === tool.name && last.description === tool.description)
      return last.masked;
    const masked = maskTool(tool);
    remembered.set(tool.inputSchema, { ...tool, secretCount, masked });
    return masked;
  }

  /** Its names and choices must come back as they are, so only what describes them is masked like any text. */
  const maskSchema = (schema: ModelTool['inputSchema']) =>
    JSON.parse(JSON.stringify(secrets.maskKnown(schema)), (key, value) =>
      /^(description|title|examples)$/.test(key) && !isMapping(value) ? secrets.maskData(value) : value,
    );

  async function maskPart(part: Message['content'][number], role: Message['role']) {
    // What a model has made up in the shape of a token is no secret from it, and it may need to write it again.
    const maskText = role === 'assistant' ? secrets.maskKnown : secrets.maskData;
    if ('text' in part) return { ...part, text: maskText(part.text) };
    if (part.type === 'file') return { ...part, data: await secrets.maskFile(part.data as Uint8Array) };
    if (part.type === 'tool-call') return { ...part, toolName: aliasOf(part.toolName), input: maskText(part.input) };
    return part.type === 'tool-result'
      ? { ...part, toolName: aliasOf(part.toolName), output: maskText(part.output) }
      : part;
  }

  async function ask(spec: string, request: ModelRequest): Promise<ModelReply> {
    const messages: Message[] = [];
    for (const message of request.messages) {
      const content = await Promise.all(message.content.map((part) => maskPart(part, message.role)));
      messages.push({ ...message, content } as Message);
    }
    const tools = request.tools.map(maskToolOnce);
    const reply = await models.ask(spec, {
      ...request,
      system: secrets.mask(request.system),
      messages,
      tools,
      mask: secrets.mask,
    });
    const realName = (name: string) => request.tools[tools.findIndex((tool) => tool.name === name)]?.name ?? name;
    const parts = reply.parts.map((part) =>
      part.type === 'tool-call' ? { ...part, toolName: realName(part.toolName) } : part,
    );
    return { ...reply, parts };
  }

  return { ...models, ask };
}
