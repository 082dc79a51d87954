import { isMapping } from '../common/json.ts';
import { didYouMean, InputError } from '../config/errors.ts';
import { extensionKey } from '../config/extension.ts';
import { checkArguments, type LocalExtension } from '../extensions/index.ts';
import {
  emailOf,
  type ResolvedRecipe,
  type ResolvedSubRecipe,
  resolveSubRecipe,
  toText,
  withEmail,
} from '../recipes/index.ts';
import type { Agent } from '../session/agents.ts';
import type { Draft } from '../session/events.ts';
import { type MoveContext, type PermittedCall, recipeOf } from './context.ts';
import { recipeExtensions } from './tools/recipe-extensions.ts';

export const DELEGATE = 'summon__delegate';

interface Delegation {
  instructions?: string;
  source?: string;
  subrecipe?: string;
  parameters?: Record<string, unknown>;
  extensions?: string[];
  provider?: string;
  model?: string;
  temperature?: number;
  max_turns?: number;
  context?: string;
}

const DELEGATE_ARGUMENTS = {
  type: 'object',
  properties: {
    instructions: { type: 'string', description: 'The whole task. The subagent sees nothing else.' },
    source: { type: 'string', description: 'A sub-recipe to run.' },
    parameters: { type: 'object', description: 'Values for the sub-recipe.' },
    extensions: { type: 'array', items: { type: 'string' }, description: 'Give it only these.' },
    provider: { type: 'string' },
    model: { type: 'string' },
    temperature: { type: 'number' },
    max_turns: { type: 'integer', minimum: 1 },
  },
};

export function summon(recipe: ResolvedRecipe | undefined): LocalExtension {
  const subRecipes = recipe?.sub_recipes.map(describeSubRecipe) ?? [];
  return {
    instructions:
      subRecipes.length > 0 ? `Sub-recipes that delegate takes as source:\n${subRecipes.join('\n')}` : undefined,
    tools: [
      {
        name: 'delegate',
        description:
          'Run a subagent with a fresh context on a self-contained task, and get its answer. Calls in one turn run in parallel.',
        inputSchema: DELEGATE_ARGUMENTS,
        // Each call that the subagent makes passes the gate by itself.
        readOnly: true,
        startsSubagent: true,
        run: () => Promise.reject(new Error('a subagent is started through the log, so that it outlives the process')),
      },
    ],
  };
}

function describeSubRecipe({ name, recipe, description = recipe.description, values }: ResolvedSubRecipe): string {
  const open = recipe.parameters.filter(({ key }) => !Object.hasOwn(values, key));
  const wanted = open.map(({ key, requirement, description }) => `${key} (${requirement}): ${description}`);
  return `- ${name}: ${description}${wanted.length > 0 ? ` Parameters: ${wanted.join('; ')}` : ''}`;
}

function withEmailOfRun({ recipe, execution }: Agent, sub: ResolvedRecipe): ResolvedRecipe {
  const requester = execution.started?.by.id ?? '';
  const address = emailOf(recipe as ResolvedRecipe, requester);
  const missing = 'it is kept only for the person who started the recipe of this thread.';
  return withEmail(sub, requester, address ? { address } : { missing });
}

/** The event that starts a subagent. Throws an InputError, which the model can act on. */
export async function startSubagent(
  { config, secrets }: MoveContext,
  { agent, call, table, tool, args }: PermittedCall,
): Promise<Draft> {
  // An older goose nested the model's settings.
  const asked = { ...(isMapping(args.settings) && args.settings), ...args } as Delegation;
  if (asked.provider && !asked.model) throw new InputError('Give model with provider.');
  const problem = await checkArguments(tool.inputSchema, asked);
  if (problem) throw new InputError(problem);
  const source = asked.source ?? asked.subrecipe;
  const task = [asked.context, asked.instructions].filter(Boolean).join('\n\n') || undefined;
  if (!source && !task) throw new InputError('Give instructions or a source.');

  const parent = recipeOf(agent);
  const subRecipes = parent?.sub_recipes ?? [];
  const sub = subRecipes.find(({ name }) => name === source);
  if (source && !sub) {
    const names = subRecipes.map(({ name }) => name);
    throw new InputError(`There is no sub-recipe "${source}".${didYouMean(source, names)}`);
  }
  const given = Object.entries(asked.parameters ?? {}).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : toText(JSON.stringify(value)),
  ]);
  const recipe = parent && sub && withEmailOfRun(agent, resolveSubRecipe(parent, sub.name, Object.fromEntries(given)));

  const own = recipe && recipeExtensions(config, recipe);
  const extensions = asked.extensions?.map((name) => extensionKey(own?.get(extensionKey(name))?.name ?? name));
  const available = [
    ...table.extensions.map(({ key }) => key),
    ...[...(own?.values() ?? [])].map(({ name }) => extensionKey(name)),
  ];
  const unknown = extensions?.find((key) => !available.includes(key));
  if (unknown) throw new InputError(`There is no extension "${unknown}" to give.${didYouMean(unknown, available)}`);

  const provider = asked.provider ?? config.model?.split('/')[0];
  const settings = {
    model: asked.model && `${provider}/${asked.model}`,
    temperature: asked.temperature,
    maxSteps: asked.max_turns,
    extensions,
    serial: sub?.sequential_when_repeated ? sub.name : undefined,
  };
  const title =
    sub?.name ??
    secrets
      .mask(`${asked.instructions ?? task}`)
      .split('\n')[0]
      ?.slice(0, 60) ??
    '';
  return { type: 'agent_started', call: call.id, title, task, recipe, settings };
}
