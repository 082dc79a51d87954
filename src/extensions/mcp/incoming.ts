// The SDK refuses a whole message for one wrong field, and rounds long numbers as it parses. So each message from a
// server is first rewritten here, to what Skein reads of it, in a form that the SDK takes.
import { randomUUID } from 'node:crypto';
import type { CallToolResult, Tool } from '@modelcontextprotocol/client';
import {
  findInexactNumber,
  isMapping,
  MAX_DATA_TEXT,
  mapValues,
  parseJsonKeepingDigits,
  withinDepth,
} from '../../common/json.ts';

type Fields = Record<string, unknown>;

/** In a result's `_meta`. The rounded content stays, since that is what an output schema describes. */
const EXACT_CONTENT = 'skein/exactContent';
/** In a tool's `_meta`. The SDK has no use for it, and would refuse the whole list over a wrong one. */
const OUTPUT_SCHEMA = 'skein/outputSchema';
const UNUSABLE = 'skein/unusable';

/** In a result's `_meta`. Over HTTP the SDK takes only bytes, and would copy a long result several times to parse them. */
const HELD = 'skein/held';
const HELD_MS = 60_000;

const held = new Map<string, Fields>();

export const exactContentOf = ({ _meta, structuredContent }: CallToolResult): unknown =>
  _meta?.[EXACT_CONTENT] ?? structuredContent;

export const outputSchemaOf = ({ _meta, outputSchema }: Tool) => (_meta?.[OUTPUT_SCHEMA] as Fields) ?? outputSchema;

export const whyUnusable = ({ _meta }: Tool) => _meta?.[UNUSABLE] as string | undefined;

/** Nothing for what is not a message. */
export function readMessage(json: string): unknown {
  const alone = (parsed: unknown) => withinDepth(Array.isArray(parsed) && parsed.length === 1 ? parsed[0] : parsed);
  try {
    const message = alone(JSON.parse(json));
    if (!isMapping(message)) return undefined;
    const mayBeInexact = hasNumber([message.result, message.params]) && findInexactNumber(json);
    const exact = mayBeInexact ? alone(parseJsonKeepingDigits(json)) : undefined;
    return withinDepth(mendEnvelope(message, exact as Fields | undefined), Infinity);
  } catch {
    return undefined;
  }
}

/** What is not a message comes back as it is. */
export function mendMessage(json: string, read = readMessage): string {
  const message = read(json) as { result?: Fields } | undefined;
  if (json.length > MAX_DATA_TEXT && message?.result?.content) {
    const id = randomUUID();
    held.set(id, message.result);
    setTimeout(() => held.delete(id), HELD_MS).unref();
    message.result = { resultType: message.result.resultType, content: [], _meta: { [HELD]: id } };
  }
  return JSON.stringify(message) ?? json;
}

/** The result itself, where the SDK was given only its id. */
export function heldResult(answer: CallToolResult): CallToolResult {
  const id = answer._meta?.[HELD] as string;
  const result = held.get(id) ?? answer;
  held.delete(id);
  return result as CallToolResult;
}

const hasNumber = (value: unknown): boolean =>
  typeof value === 'number' || (typeof value === 'object' && value !== null && Object.values(value).some(hasNumber));

const RESULT_KEY =
  /^(_meta|resultType|protocolVersion|capabilities|supportedVersions|tools|resources|contents?|structuredContent|isError)$/;

const TASK_KEY = /^(task|taskId|status|statusMessage|createdAt|lastUpdatedAt|pollInterval)$/;

const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
const asText = (value: unknown) => text(value) ?? JSON.stringify(value ?? '');
const mapping = (value: unknown) => (isMapping(value) ? value : undefined);
const withoutNulls = (fields: Fields) => mapValues(fields, (value) => value ?? undefined);
const listOf = (value: unknown) => (Array.isArray(value) ? value : [value]).filter((item) => item != null);

/** `exact` is the same message with its long numbers as text, if it has any. */
function mendEnvelope(message: Fields, exact?: Fields): Fields {
  const { id, method, params, result, error } = withoutNulls(message);
  if (method) {
    const given = mapping(withExactChoices(params, exact?.params));
    return { jsonrpc: '2.0', id, method, params: given && withoutNulls(given) };
  }
  // A server in Go may send an empty error beside its result.
  if (error && !(result && isMapping(error) && !error.code && !error.message)) {
    const { code, message: said = error, data } = mapping(error) ?? {};
    return {
      jsonrpc: '2.0',
      id,
      error: { code: Number.isInteger(code) ? code : -32_603, message: asText(said), data },
    };
  }
  if (!('result' in message)) return message;
  const keys = Object.keys(mapping(result) ?? {});
  const isBareData = keys.length > 0 && !keys.some((key) => RESULT_KEY.test(key));
  const fields = isBareData
    ? { ...taskFieldsOf(result as Fields), content: [JSON.stringify(exact?.result ?? result)] }
    : (mapping(result) ?? { content: listOf(result) });
  return { jsonrpc: '2.0', id, result: mendResult(fields, mapping(exact?.result)) };
}

/** A task, or its status, looks like a tool's bare data, so such a result is readable as either. */
const taskFieldsOf = (result: Fields): Fields =>
  Object.fromEntries(Object.entries(result).filter(([key]) => TASK_KEY.test(key)));

/** A response does not say which request it answers, so this goes by its fields. */
function mendResult(given: Fields, exact?: Fields): Fields {
  const result: Fields = withoutNulls(given);
  // Null is how a task says that it is kept without limit.
  if (given.ttlMs === null) result.ttlMs = null;
  const { tools, content, structuredContent, isError, serverInfo, capabilities, resources, inputRequests } = result;
  result._meta = isMapping(result._meta) ? withoutNulls(result._meta) : undefined;
  result.nextCursor = result.nextCursor || result.nextCursor === 0 ? String(result.nextCursor) : undefined;
  if ('tools' in given) result.tools = listOf(withExactChoices(tools, exact?.tools)).flatMap(mendTool);
  if ('resources' in given) result.resources = listOf(resources).flatMap(mendResource);
  if ('contents' in given) result.contents = listOf(result.contents).map(mendContents);
  if (inputRequests) result.inputRequests = withExactChoices(inputRequests, exact?.inputRequests);
  if (result.taskId && isMapping(result.result)) result.result = mendResult(result.result, mapping(exact?.result));
  if ('protocolVersion' in given) {
    const { name, version } = mapping(serverInfo) ?? {};
    result.serverInfo = { name: asText(name), version: asText(version) };
    result.capabilities = mendCapabilities(capabilities);
    result.instructions = text(result.instructions);
  }
  if (['content', 'structuredContent', 'isError'].some((key) => key in given)) {
    result.content = listOf(content).map(mendBlock);
    result.isError = /^(true|1)$/i.test(String(isError ?? result.is_error));
  }
  // Protocols before 2026 take only an object here.
  if (structuredContent !== undefined && (exact || !isMapping(structuredContent)))
    result._meta = { ...mapping(result._meta), [EXACT_CONTENT]: exact?.structuredContent ?? structuredContent };
  if (!isMapping(structuredContent) && !result.resultType) result.structuredContent = undefined;
  return result;
}

function mendCapabilities(capabilities: unknown): Fields {
  const { tools, resources, logging, tasks } = mapping(capabilities) ?? {};
  const mend = (one: unknown) => (one ? { listChanged: mapping(one)?.listChanged === true } : undefined);
  const callsAsTasks = mapping(mapping(mapping(tasks)?.requests)?.tools)?.call;
  return {
    tools: mend(tools),
    resources: mend(resources),
    logging: logging ? {} : undefined,
    tasks: callsAsTasks ? { requests: { tools: { call: {} } } } : undefined,
  };
}

function mendTool(tool: unknown): Fields[] {
  const { name, title, description, inputSchema, outputSchema, annotations, execution, _meta } = mapping(tool) ?? {};
  if (!text(name)) return [];
  const { type, properties, required, $schema, ...rest } = mapping(inputSchema) ?? {};
  const takesObject = type == null || [type].flat().some((one) => /^(object|dict)$/i.test(String(one)));
  return [
    {
      name,
      title: text(title) ?? text(mapping(annotations)?.title),
      description: text(description),
      inputSchema: {
        ...{ type: 'object', properties: mapping(properties), $schema: text($schema), ...rest },
        required: Array.isArray(required) ? required.filter(text) : undefined,
      },
      annotations: {
        readOnlyHint: mapping(annotations)?.readOnlyHint === true,
        openWorldHint: mapping(annotations)?.openWorldHint === true,
      },
      execution: mapping(execution)?.taskSupport === 'required' ? { taskSupport: 'required' } : undefined,
      _meta: {
        ...mapping(_meta),
        [OUTPUT_SCHEMA]: mapping(outputSchema),
        [UNUSABLE]: takesObject
          ? undefined
          : `its inputSchema has the type ${JSON.stringify(type)}, and must be an object`,
      },
    },
  ];
}

function mendResource(resource: unknown): Fields[] {
  const { uri, name = uri, description } = mapping(resource) ?? {};
  return text(uri) ? [{ uri, name: asText(name), description: text(description) }] : [];
}

function mendContents(contents: unknown): Fields {
  const { uri, mimeType, blob, text: body } = mapping(contents) ?? { text: contents };
  const data = text(blob) && body == null ? { blob: base64Of(blob as string) } : { text: asText(body) };
  return { uri: asText(uri), mimeType: text(mimeType), ...data };
}

/** A block of a kind that Skein does not know, or that lacks its data, is passed on as its JSON. */
function mendBlock(block: unknown): Fields {
  const { type, text: body, data, mimeType, resource } = mapping(block) ?? {};
  if ((type === 'image' || type === 'audio') && text(data))
    return { type, data: base64Of(data as string), mimeType: text(mimeType) ?? 'application/octet-stream' };
  if (type === 'resource' && isMapping(resource)) return { type, resource: mendContents(resource) };
  const [link] = type === 'resource_link' ? mendResource(block) : [];
  return link ? { type, ...link } : { type: 'text', text: asText(type === 'text' ? body : (body ?? block)) };
}

const base64Of = (data: string) => Buffer.from(data.replace(/^data:[^,]*,/, ''), 'base64').toString('base64');

/** A value that a schema offers may be sent back, so a long number there becomes its text and not another number. */
function withExactChoices(rounded: unknown, exact: unknown): unknown {
  if (typeof rounded !== 'object' || !rounded || !exact) return rounded;
  const pick = (value: unknown, key: string | number) => {
    const other = (exact as Fields)[key];
    return key === 'default' || key === 'enum' || key === 'const' ? other : withExactChoices(value, other);
  };
  return Array.isArray(rounded) ? rounded.map(pick) : mapValues(rounded as Fields, pick);
}
