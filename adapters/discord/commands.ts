import {
  type APIApplication,
  type APIChatInputApplicationCommandInteractionData as Invocation,
  ApplicationCommandOptionType as OptionType,
  Routes,
} from 'discord.js';
import type { Answers, Choices, Command, Field, InboundHandler, Reply } from '../../src/chat/port.ts';
import type { Api } from './api.ts';
import { choicesOf } from './modals.ts';
import { commandText, plainText, toAttachment } from './reading.ts';
import { head, label } from './text.ts';

interface Option {
  type: OptionType;
  name: string;
  description: string;
  required?: boolean;
  autocomplete?: boolean;
  choices?: { name: string; value: string }[];
}

interface Definition {
  name: string;
  description: string;
  options?: Option[];
}

type Shortcut = Awaited<ReturnType<InboundHandler['shortcuts']>>[number];

/** Shortcuts and their fields, each under the name that Discord knows it by. */
export type Shortcuts = Map<string, Omit<Shortcut, 'fields'> & { fields: Map<string, Field> }>;

const MAX_COMMANDS = 100;
const MAX_OPTIONS = 25;
const MAX_CHARACTERS = 8000;

const SKEIN: Definition = {
  name: 'skein',
  description: 'Run a recipe, or ask for help',
  options: [
    { type: OptionType.String, name: 'recipe', description: 'A recipe, or a word such as help', autocomplete: true },
    { type: OptionType.String, name: 'arguments', description: 'Values in order, or key=value' },
  ],
};

const OPTION_TYPES: Partial<Record<Field['kind'], OptionType>> = {
  number: OptionType.Number,
  boolean: OptionType.Boolean,
  file: OptionType.Attachment,
};

/** Gives each item a distinct name of the kind that Discord accepts. */
function byLegalName<T>(items: T[], nameOf: (item: T) => string, reserved?: string): Map<string, T> {
  const named = new Map<string, T>();
  for (const item of items) {
    const legal =
      nameOf(item)
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_-]/gu, '_') || '_';
    let name = head(legal, 32);
    for (let copy = 2; named.has(name) || name === reserved; copy++) name = `${head(legal, 28)}_${copy}`;
    named.set(name, item);
  }
  return named;
}

export function nameShortcuts(shortcuts: Shortcut[]): Shortcuts {
  const named = shortcuts.slice(0, MAX_COMMANDS - 1).map((shortcut) => {
    const fields = shortcut.fields.toSorted((a, b) => Number(b.required) - Number(a.required)).slice(0, MAX_OPTIONS);
    return { ...shortcut, fields: byLegalName(fields, ({ key }) => key) };
  });
  return byLegalName(named, ({ name }) => name, SKEIN.name);
}

/** No option is required: what is left out is asked for in a form, which can take more than one line. */
function defineOption([name, field]: [string, Field]): Option {
  const choices = field.kind === 'select' ? choicesOf(field) : undefined;
  return {
    type: OPTION_TYPES[field.kind] ?? OptionType.String,
    name,
    description: label(field.hint ?? '', 100) || label(field.label, 100) || name,
    choices: choices?.map(({ label: name, value }) => ({ name, value })),
    ...(field.live && { autocomplete: true }),
  };
}

function define(shortcuts: Shortcuts): Definition[] {
  const own = [...shortcuts].map(([name, { description, fields }]) => {
    const options = [...fields].map(defineOption);
    const definition = { name, description: label(description, 100) || name, options };
    if (JSON.stringify(definition).length <= MAX_CHARACTERS) return definition;
    return { ...definition, options: options.map(({ choices: _, ...option }) => option) };
  });
  return [SKEIN, ...own];
}

/** Discord adds fields of its own to what it stores, leaves out defaults, and keeps no order among commands. */
function fingerprint(definitions: Definition[]): string {
  const option = ({ type, name, description, required = false, autocomplete = false, choices = [] }: Option) => [
    [type, name, description, required, autocomplete],
    choices.map(({ name, value }) => [name, value]),
  ];
  const command = ({ name, description, options = [] }: Definition) =>
    JSON.stringify([name, description, options.map(option)]);
  return definitions.map(command).sort().join();
}

/** Writes only on a change, because Discord allows 200 creations a day. */
export async function register(api: Api, shortcuts: Shortcuts): Promise<void> {
  const application = await api.get<APIApplication>(Routes.currentApplication());
  const route = Routes.applicationCommands(application.id);
  const wanted = define(shortcuts);
  if (fingerprint(await api.get<Definition[]>(route)) !== fingerprint(wanted)) await api.put(route, { body: wanted });
}

/** A number option arrives as a double, which has lost the last digits of a long id. */
export function refuseRounded({ options = [] }: Invocation): Reply {
  const rounded = options.find(
    (one) => one.type === OptionType.Number && Math.abs(one.value) > Number.MAX_SAFE_INTEGER,
  );
  const problem = 'is too long to be kept exactly as a number. Give it after /skein, where it stays as it is typed.';
  return rounded && { card: { lines: [[`${rounded.name}: ${problem}`]] } };
}

export function readCommand(invocation: Invocation, shortcuts: Shortcuts): Pick<Command, 'name' | 'text' | 'values'> {
  const shortcut = shortcuts.get(invocation.name);
  const values: Answers = {};
  for (const option of invocation.options ?? []) {
    if (!('value' in option)) continue;
    const field = shortcut?.fields.get(option.name);
    const file = option.type === OptionType.Attachment && invocation.resolved?.attachments?.[option.value];
    const text = field?.kind === 'select' ? String(option.value) : plainText(String(option.value));
    values[field?.key ?? option.name] = file ? toAttachment(file) : text;
  }
  if (invocation.name !== SKEIN.name) return { name: shortcut?.name ?? invocation.name, text: '', values };
  return { name: SKEIN.name, text: commandText([values.recipe, values.arguments].filter(Boolean).join(' ')) };
}

export function suggest(words: { name: string; description: string }[], typed: string): Option['choices'] {
  const position = (name: string) => name.toLowerCase().indexOf(typed.trim().toLowerCase());
  return words
    .filter(({ name }) => position(name) >= 0 && name.length <= 100)
    .sort((a, b) => position(a.name) - position(b.name))
    .slice(0, MAX_OPTIONS)
    .map(({ name, description }) => ({
      name: label(description ? `${name}: ${description}` : name, 100),
      value: name,
    }));
}

/** Discord shows nothing but suggestions, so one of them says why there are none. */
export function suggestChoices({ options, notice }: Choices, typed: string): Option['choices'] {
  if (options.length === 0 && notice) return [{ name: label(notice, 100), value: head(typed, 100) || '?' }];
  return options.map(({ value, label: name }) => ({ name: label(name, 100) || value, value }));
}
