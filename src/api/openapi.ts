import { z } from 'zod';
import { type JsonSchema, mapSubschemas, repairSchema } from '../common/json-schema.ts';
import { MAX_WAIT_SECONDS } from '../config/api.ts';
import { VERSION } from '../config/files.ts';
import { toolTemplates } from '../recipes/index.ts';
import type { Caller, WebhookToken } from './callers.ts';
import type { ApiContext } from './context.ts';
import { recipesIn, toolsIn, viewerOf } from './reach.ts';
import { MAX_KEY_CHARS, runSchema, wording } from './schemas.ts';

function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema);
  return rest;
}

const named = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema: object) => ({ 'application/json': { schema } });
const run = (description: string) => ({ description, content: json(named('Run')) });
const ANYWHERE = {
  400: 'The request cannot be read.',
  401: 'The token is not known, or no longer valid.',
  503: "Skein or a tool's server is away. Send the same request again.",
};
const refusals = (reasons: Record<number, string>) =>
  Object.fromEntries(
    Object.entries({ ...ANYWHERE, ...reasons }).map(([status, description]) => [
      status,
      { description, content: json(named('Error')) },
    ]),
  );

const WAIT = {
  name: 'wait',
  in: 'query',
  description: 'Seconds to wait for the end of the run.',
  schema: { type: 'number', minimum: 0, maximum: MAX_WAIT_SECONDS },
};
const ID = { name: 'id', in: 'path', required: true, schema: { type: 'string' } };
const KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  description: 'A request with a key that this token has used gives that run, and starts nothing.',
  schema: { type: 'string', minLength: 1, maxLength: MAX_KEY_CHARS },
};
const NOT_OWN = { 404: 'This token has no run with that id.' };

/** The API, with a schema for each thing that this token may run. */
export async function openApiDocument(api: ApiContext, caller: Caller | WebhookToken): Promise<object> {
  const requests = caller.kind === 'webhook' ? {} : await requestSchemas(api, caller);
  const start = {
    operationId: 'startRun',
    summary: 'Start a recipe, or one call of a tool',
    parameters: [WAIT, KEY],
    requestBody: { required: true, content: json({ oneOf: Object.keys(requests).map(named) }) },
    responses: {
      202: run('The run, which may have ended already.'),
      ...refusals({
        403: 'The token may not run that.',
        409: 'The key was used for another request.',
        413: 'The body is too big.',
        422: 'The values do not fit. Nothing was posted.',
        429: 'The token is over a limit.',
      }),
    },
  };
  const read = {
    operationId: 'readRun',
    summary: 'Read a run',
    parameters: [ID, WAIT],
    responses: { 200: run('The run.'), ...refusals(NOT_OWN) },
  };
  const stop = {
    operationId: 'stopRun',
    summary: 'Stop a run',
    parameters: [ID, WAIT],
    responses: { 202: run('The run, which may still be cleaning up.'), ...refusals(NOT_OWN) },
  };
  return api.secrets.maskKnown({
    openapi: '3.1.0',
    info: { title: 'Skein', version: VERSION },
    servers: [{ url: api.settings.current.env.SKEIN_PUBLIC_URL?.replace(/\/$/, '') || '/' }],
    security: [{ token: [] }],
    paths: {
      ...(Object.keys(requests).length > 0 && { '/api/v1/runs': { post: start } }),
      '/api/v1/runs/{id}': { get: read },
      ...(caller.kind !== 'webhook' && { '/api/v1/runs/{id}/stop': { post: stop } }),
    },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: { Run: jsonSchemaOf(runSchema), Error: jsonSchemaOf(z.object({ error: z.string() })), ...requests },
    },
  });
}

async function requestSchemas(api: ApiContext, caller: Caller): Promise<Record<string, JsonSchema>> {
  const words = jsonSchemaOf(caller.kind === 'person' ? wording.omit({ requester: true }) : wording);
  const needsRequester = caller.kind === 'named' && caller.needsRequester;
  const { tools } = await toolsIn(api, caller.reach, viewerOf(caller));
  const offers = [
    ...recipesIn(api, caller.reach).map(({ name, description, parameters }) => ({
      ...{ kind: 'recipe', field: 'values', name, description },
      schema: toolTemplates.schemaOf(parameters),
    })),
    ...tools.map(({ name, description, inputSchema }) => ({
      kind: 'tool',
      field: 'args',
      name,
      description,
      schema: inputSchema,
    })),
  ];
  const entries = offers.map(({ kind, field, name, description, schema }, index) => {
    const key = `${kind}.${name.replace(/[^\w.-]/g, () => `_${index}`)}`;
    const own = movedTo(`#/components/schemas/${key}/properties/${field}`, repairSchema(schema).schema);
    const needsValues = Array.isArray(own.required) && own.required.length > 0;
    const properties = { [kind]: { type: 'string', const: name }, [field]: own, ...(words.properties as object) };
    const required = [kind, ...(needsValues ? [field] : []), ...(needsRequester ? ['requester'] : [])];
    return [key, { type: 'object', description, properties, required, additionalProperties: false }];
  });
  return Object.fromEntries(entries);
}

/** A schema's references to its own parts must follow it into the document. */
function movedTo(place: string, schema: JsonSchema): JsonSchema {
  const moved = mapSubschemas(schema, (inner) => movedTo(place, inner));
  return typeof schema.$ref === 'string' ? { ...moved, $ref: place + schema.$ref.slice(1) } : moved;
}
