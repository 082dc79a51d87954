// Tools whose schemas are written as real servers write them, each with arguments that fit and arguments that do not.
import { say } from './servers/ops.ts';

const object = (properties, more = {}) => ({ type: 'object', properties, ...more });

export const AWKWARD_TOOLS = {
  tree: {
    schema: object(
      { root: { $ref: '#/$defs/node' } },
      {
        ...{ $schema: 'https://json-schema.org/draft/2020-12/schema', $id: 'https://example.com/tree' },
        $defs: { node: object({ size: { type: 'integer' }, child: { $ref: '#/$defs/node' } }) },
        required: ['root'],
      },
    ),
    fits: { root: { child: { size: 1 } } },
    unfit: { root: { child: { size: 'big' } } },
  },
  itself: {
    schema: object({ on: { type: 'boolean' }, next: { $ref: '#' } }),
    fits: { next: { on: true } },
    unfit: { next: { on: 'perhaps' } },
  },
  draft7: {
    schema: object(
      { pair: { type: 'array', items: [{ $ref: '#/definitions/a%20name' }, { type: 'integer' }] } },
      { $schema: 'http://json-schema.org/draft-07/schema#', definitions: { 'a name': { enum: ['api'] } } },
    ),
    fits: { pair: ['api', 1] },
    unfit: { pair: ['web', 1] },
  },
  draft4: {
    schema: object(
      { count: { type: 'integer', minimum: 0, exclusiveMinimum: true }, note: { type: 'string', nullable: true } },
      { $schema: 'http://json-schema.org/draft-04/schema#', id: 'old' },
    ),
    fits: { count: 1, note: null },
    unfit: { count: 0 },
  },
  sloppy: {
    schema: object({
      ...{ anything: true, nothing: false, word: 'string' },
      lost: { $ref: '#/$defs/gone' },
      name: { type: 'str', required: true },
    }),
    fits: { anything: [1], lost: 2, name: 'a' },
    unfit: { nothing: 1 },
  },
  'odd.name': {
    // This is data. The validator follows it all the same, so it names a place that an OpenAPI document has.
    schema: object({ target: { const: { $ref: '#/info' } } }),
    fits: { target: { $ref: '#/info' } },
    unfit: { target: { $ref: '#/other' } },
  },
  either: {
    schema: object(
      { ids: { type: 'array' }, all: { type: 'boolean' } },
      { oneOf: [{ required: ['ids'] }, { required: ['all'] }] },
    ),
    fits: { ids: [1] },
    unfit: { ids: [1], all: true },
  },
  routed: {
    schema: object({ where: object({ region: { type: 'string', 'x-mcp-header': 'Region' } }) }),
    fits: { where: { region: 'eu' } },
    unfit: { where: { region: [] } },
  },
};

export function giveAwkwardTools(ops) {
  for (const [name, { schema }] of Object.entries(AWKWARD_TOOLS))
    ops.tools[name] = { inputSchema: schema, annotations: { readOnlyHint: true }, run: (args) => say(args) };
}
