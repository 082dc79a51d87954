import { type JsonSchema, repairSchema } from '../../common/json-schema.ts';
import type { LocalExtension } from '../../extensions/index.ts';
import type { Agent } from '../../session/agents.ts';
import { type MoveContext, recipeOf } from '../context.ts';

export const FINAL_OUTPUT = 'recipe__final_output';

/** A recipe's `response`. The gate checks the output against the schema, as it does any call's arguments. */
export function finalOutput({ session }: MoveContext, agent: Agent): LocalExtension {
  const schema = recipeOf(agent)?.response?.json_schema ?? {};
  // A tool's arguments are always an object.
  const isWrapped = schema.type !== undefined && schema.type !== 'object';
  return {
    instructions: `End the task by calling ${FINAL_OUTPUT} with its result.`,
    tools: [
      {
        name: 'final_output',
        description: 'Give the final result of the task. This ends the task.',
        inputSchema: isWrapped ? wrapped(schema) : { ...schema, type: 'object' },
        readOnly: true,
        threadOnly: true,
        async run(args) {
          await session.append([{ type: 'output_given', agent: agent.id, value: isWrapped ? args.output : args }]);
          return { outcome: 'ok', text: 'The output fits the schema.' };
        },
      },
    ],
  };
}

/** References point from the root, so their definitions move up with it. */
function wrapped(schema: JsonSchema): JsonSchema {
  const { $defs, ...repaired } = repairSchema(schema).schema;
  return {
    type: 'object',
    properties: { output: $defs ? repaired : schema },
    required: ['output'],
    ...($defs ? { $defs } : {}),
  };
}
