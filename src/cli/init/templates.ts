import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { stringify } from 'yaml';
import { PACKAGE_ROOT } from '../../config/files.ts';
import { PROVIDERS, SUGGESTED_MODEL } from '../../models/providers/index.ts';
import type { InitAnswers } from './answers.ts';
import type { Entries } from './import.ts';

export const CONFIG_FILE = 'skein.yaml';
export const STARTER = 'hello';
export const STARTER_FILE = `recipes/${STARTER}.yaml`;
export const SHIPPED_RECIPES = join(PACKAGE_ROOT, 'recipes');

/** Relative where Skein is installed in this folder, so that the path holds in a clone of it too. */
function pathFrom(file: string, target: string): string {
  return relative('.', target).startsWith('..') ? target : `./${relative(dirname(file), target)}`.replace('./..', '..');
}

const schemaLine = (file: string, name: string) =>
  `# yaml-language-server: $schema=${pathFrom(file, join(PACKAGE_ROOT, 'schemas', name))}`;

/** A folder that is missing stops Skein, so a path that holds only on this machine is left as a comment. */
function recipesText(): string {
  const shipped = pathFrom(CONFIG_FILE, SHIPPED_RECIPES);
  const item = stringify([shipped], { lineWidth: 0 });
  if (resolve('recipes') === SHIPPED_RECIPES) return 'recipes:\n  - ./recipes\n';
  return `recipes:\n  - ./recipes\n  # The recipes that ship with Skein:\n  ${isAbsolute(shipped) ? '# ' : ''}${item}`;
}

export const extensionsText = (extensions: Entries): string => stringify({ extensions }, { lineWidth: 0 });

export const afterRuleText = (extensions: Entries): string => `rules:
  # Once a thread has read text that strangers can write, these tools ask first. Add to "after" each tool that
  # fetches such text. "skein policy list" marks those that reach the open world.
  - name: after outside text
    tool: ${JSON.stringify(Object.keys(extensions).map((key) => `${key}__*`)).replaceAll(',', ', ')}
    after: [outside]
    approve: true
`;

const EXAMPLE_EXTENSION = `# extensions:
#   ops: { type: stdio, cmd: node, args: [ops-server.js], env_keys: [OPS_TOKEN] }
`;

export const configText = (model: string | undefined, extensions: Entries): string =>
  `${schemaLine(CONFIG_FILE, 'skein.schema.json')}

${model ? stringify({ model }) : `# model: ${SUGGESTED_MODEL}\n`}
# A tool that only reads runs at once. Any other waits for approval.
mode: smart_approve

${recipesText()}
# Secrets belong in .env. Name them here with env_keys.
${Object.keys(extensions).length > 0 ? extensionsText(extensions) : EXAMPLE_EXTENSION}
# groups:
#   sre: [slack:S0456, discord:role:789]
${Object.keys(extensions).length > 0 ? afterRuleText(extensions) : '# rules:\n'}#   - tool: ops__deploy
#     approve: { by: [sre], count: 2, requester: false }
`;

export const starterText = (): string => `${schemaLine(STARTER_FILE, 'recipe.schema.json')}
title: Hello
description: Saves a note for this channel once you approve, and reads the notes back.

parameters:
  - key: note
    input_type: string
    requirement: optional
    default: Hello from Skein
    description: What to remember

extensions:
  - { type: builtin, name: memory }

# Steps need no model. Add a prompt, and the model goes on from their results.
steps:
  - id: save
    tool: memory__remember_memory
    args: { category: hello, data: "{{ note }}", is_global: false }
  - id: read
    tool: memory__retrieve_memories
    args: { category: hello, is_global: false }
`;

/** The variables that these answers call for. */
export function wantedVariables({ model, platforms }: InitAnswers): string[] {
  const provider = PROVIDERS.get(model?.split('/')[0] ?? '');
  return [
    ...(provider && !provider.keyOptional ? [provider.keyVariables[0]] : []),
    ...(provider?.required?.({}, model ?? '').map(([variable]) => variable) ?? []),
    ...platforms.flatMap(({ variables }) => variables.usual),
  ];
}
