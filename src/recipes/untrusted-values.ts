import type { ExtensionOf } from '../config/extension.ts';
import { isConstrained } from './parameter.ts';
import { stringsIn } from './strings.ts';
import { namesIn } from './template/render.ts';
import type { Parameter, Recipe, RecipeExtension } from './types.ts';

/** The fields of an extension that only a model or a person reads. Every other decides what runs, where or with what. */
const DESCRIPTIVE_FIELDS = ['description', 'display_name', 'instructions', 'tools'];

/** Programs that run whichever program or package their first operand names. */
const LAUNCHER =
  /^(npx|npm|pnpm|pnpx|yarn|bunx?|deno|node(js)?|tsx|ts-node|uvx?|pipx|poetry|pipenv|py(thon[\d.]*)?|fastmcp|mcp|ruby|bundle|perl|php|java|jbang|go|cargo|dotnet|dnx)$/;

/** Programs where any later argument may be a command, an image or a mount. */
const WRAPPER =
  /^((ba|da|z|k|c|fi)?sh|cmd|powershell|pwsh|env|sudo|doas|ssh|xargs|nice|nohup|time|timeout|stdbuf|busybox|docker|podman|nerdctl|kubectl|nix|nix-shell|(micro)?mamba|conda|mise|make|mcp-proxy|mcp-remote|supergateway)$/;

const SUBCOMMAND = /^(run|exec|dlx|x|tool|dev)$/;
const FLAG_WITHOUT_VALUE = /^(-[yqum]|-jar|--(yes|quiet|silent|offline|no-install)|--[\w-]+=.*)$/;
const FLAG_THAT_RUNS =
  /^(--|-[cemr]|-.*(command|cmd|exec|eval|require|import|load|plugin|script|package|module|program|with|from).*)$/i;

const RELATIVE_PATH = /^[\p{L}\p{N}_.][\p{L}\p{M}\p{N}_./ -]*$/u;

interface ValueUse {
  extension: RecipeExtension;
  field: string;
  /** Whether a relative path is harmless here. */
  takesPath: boolean;
}

/** Where an untrusted value would reach an extension's set-up without the recipe's author having bounded it. */
export function unboundedUses(recipe: Recipe, parameter: Parameter, value: string): ValueUse[] {
  if (isConstrained(parameter, value) || parameter.pattern !== undefined) return [];
  return (recipe.extensions ?? []).flatMap((extension) =>
    stringsIn(extension)
      .filter(
        ({ text, path }) => !DESCRIPTIVE_FIELDS.includes(String(path[0])) && namesIn(text).printed.has(parameter.key),
      )
      .map(({ path: [field, index] }) => ({
        extension,
        field: String(field),
        takesPath: extension.type === 'stdio' && field === 'args' && isPathArgument(extension, Number(index)),
      })),
  );
}

/** Why an untrusted value must not be used, if it must not. */
export function untrustedValueProblem(recipe: Recipe, parameter: Parameter, value: string): string | undefined {
  const uses = unboundedUses(recipe, parameter, value);
  const barred = uses.find(({ takesPath }) => !takesPath);
  const use = barred ?? uses[0];
  if (!use) return undefined;
  const reason = `goes into the ${use.field} of the extension "${use.extension.name}", so`;
  if (barred) return `${reason} it cannot be free text. The recipe must give it a pattern, or make it a select.`;
  const inside = RELATIVE_PATH.test(value) && !value.split('/').some((part) => part.trim() === '..');
  return inside ? undefined : `${reason} it must be a relative path inside the session's folder, such as data/reports.`;
}

/** Errs towards no: the author can always allow a value with a pattern. */
function isPathArgument({ cmd, args, cwd }: ExtensionOf<'stdio'>, index: number): boolean {
  // Any other text around the value, or a filter on it, could lead the path out of the folder.
  const whole = /^(?:(--[\w-]+)=)?(?:\.\/)?\{\{\s*[\p{L}\p{N}_]+\s*\}\}(?:\/[\w-][\w.-]*)*\/?$/u.exec(
    args[index] ?? '',
  );
  const before = [cmd, ...args.slice(0, index)];
  const programs = before.map(programName);
  if (!whole || cwd !== undefined || FLAG_THAT_RUNS.test(whole[1] ?? args[index - 1] ?? '')) return false;
  if (isTemplated(programs[0] ?? '') || programs.some((name) => WRAPPER.test(name))) return false;
  const launcher = programs.findLastIndex((name) => LAUNCHER.test(name));
  return launcher < 0 || namesProgram(before.slice(launcher + 1));
}

/** Whether a launcher has met its program among these arguments. An unknown flag is assumed to take a value. */
function namesProgram(args: string[]): boolean {
  const at = args.findIndex((arg, index) => {
    const previous = args[index - 1] ?? '';
    const isFlagValue = previous.startsWith('-') && !FLAG_WITHOUT_VALUE.test(previous);
    return !arg.startsWith('-') && !isFlagValue && !SUBCOMMAND.test(arg);
  });
  return at >= 0 && !isTemplated(programName(args[at] ?? ''));
}

const isTemplated = (text: string) => /\{[{%]|[}%]\}/.test(text);

const programName = (arg: string) =>
  (arg.split(/[\\/]/).at(-1) ?? '').toLowerCase().replace(/(\.(exe|cmd|bat)|@[\w.^~-]+)$/, '');
