import type { JSONSchema7, LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import type { JsonSchema } from '../../common/json-schema.ts';
import type { Dialect } from '../dialect.ts';
import type { LeftOutTool, ModelTool } from '../types.ts';
import { wellFormed } from './messages.ts';
import { portableSchema } from './portable-schema.ts';
import { simpleSchema } from './simple-schema.ts';

/** About 25,000 tokens, which one tool would cost in every request. */
const MAX_SCHEMA_CHARS = 100_000;

// A server's list lives as long as its connection, so each schema is converted once.
const converted = {
  portable: new WeakMap<object, JsonSchema | string>(),
  simple: new WeakMap<object, JsonSchema | string>(),
};

/** Each tool with a schema that the provider takes. One that cannot have any is left out, and costs no other. */
export function offerTools(
  dialect: Dialect,
  given: ModelTool[],
): { tools: LanguageModelV3FunctionTool[]; leftOut: LeftOutTool[] } {
  const leftOut: LeftOutTool[] = [];
  const tools = given.flatMap(({ name, description, inputSchema }): LanguageModelV3FunctionTool[] => {
    const schema = schemaFor(dialect, inputSchema);
    if (typeof schema === 'string') {
      leftOut.push({ name, reason: schema });
      return [];
    }
    // Bedrock refuses an empty description.
    const text = description?.trim() ? description.toWellFormed() : undefined;
    return [
      { type: 'function', name, description: text, inputSchema: schema as JSONSchema7, strict: dialect.strictTools },
    ];
  });
  const surplus = surplusOf(tools, dialect.maxTools);
  for (const { name } of surplus) {
    leftOut.push({ name, reason: `this model takes only ${dialect.maxTools} tools. Choose some with available_tools` });
  }
  return { tools: tools.filter((tool) => !surplus.has(tool)), leftOut };
}

/** The schema to offer, or why there is none. */
function schemaFor({ simpleSchemas, argumentName }: Dialect, written: JsonSchema): JsonSchema | string {
  const cache = converted[simpleSchemas ? 'simple' : 'portable'];
  const schema = cache.get(written) ?? convert(written, Boolean(simpleSchemas));
  cache.set(written, schema);
  if (typeof schema === 'string' || !argumentName) return schema;
  const illegal = Object.keys(schema.properties as JsonSchema).find((name) => !argumentName.test(name));
  return illegal === undefined ? schema : `this model refuses the name of its argument ${JSON.stringify(illegal)}`;
}

function convert(written: JsonSchema, simple: boolean): JsonSchema | string {
  const portable = wellFormed(portableSchema(written));
  if (JSON.stringify(portable).length > MAX_SCHEMA_CHARS)
    return `its schema is over ${MAX_SCHEMA_CHARS} characters long`;
  return simple ? (simpleSchema(portable) ?? 'its schema is too large for this model') : portable;
}

/** The tools past the limit. Extensions take turns to keep one, so that a large one crowds out no other. */
function surplusOf<T extends { name: string }>(tools: T[], limit: number): Set<T> {
  if (tools.length <= limit) return new Set();
  const counts = new Map<string | undefined, number>();
  const ranked = tools.map((tool) => {
    const [extension] = tool.name.split('__');
    const rank = counts.get(extension) ?? 0;
    counts.set(extension, rank + 1);
    return { tool, rank };
  });
  const last = ranked.sort((a, b) => a.rank - b.rank).slice(limit);
  return new Set(last.map(({ tool }) => tool));
}
