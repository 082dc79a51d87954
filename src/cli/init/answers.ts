import { existsSync } from 'node:fs';
import { isCancel, select, text } from '@clack/prompts';
import { didYouMean, InputError } from '../../config/errors.ts';
import { expandHome } from '../../config/files.ts';
import { checkModelName, SUGGESTED_MODEL } from '../../models/index.ts';

export interface Options {
  model?: string;
  platform?: string;
  discordAppId?: string;
  import?: string[];
  yes?: boolean;
}

export interface InitAnswers {
  model?: string;
  platforms: ('slack' | 'discord')[];
  discordAppId?: string;
  imports: string[];
}

const PLATFORMS = new Map<string, InitAnswers['platforms']>([
  ['slack', ['slack']],
  ['discord', ['discord']],
  ['both', ['slack', 'discord']],
  ['none', []],
]);

const checkAppId = (id: string) =>
  /^\d+$/.test(id) ? undefined : `"${id}" is not an Application ID. Copy the number from General Information.`;

const checkFile = (path: string) => (existsSync(expandHome(path)) ? undefined : 'There is no such file.');

/** Asks on a terminal for what the flags leave open. Gives `undefined` if the person cancels. */
export async function gatherAnswers(options: Options): Promise<InitAnswers | undefined> {
  const given = read(options);
  if (options.yes || !process.stdin.isTTY || !process.stdout.isTTY) return given;

  const model = given.model ?? (await ask('Which model?', SUGGESTED_MODEL, checkModelName));
  if (isCancel(model)) return undefined;
  const choices = [...PLATFORMS.keys()].map((value) => ({ value }));
  const platform = options.platform ?? (await select({ message: 'Which platform?', options: choices }));
  if (isCancel(platform)) return undefined;
  const wantsId = readPlatforms(platform).includes('discord');
  const discordAppId = given.discordAppId ?? (wantsId ? await ask("Discord's Application ID?", '', checkAppId) : '');
  if (isCancel(discordAppId)) return undefined;
  const question = "Import extensions from goose's config.yaml, or an mcpServers JSON?";
  const file = options.import ? '' : await ask(question, '~/.config/goose/config.yaml', checkFile);
  if (isCancel(file)) return undefined;
  return read({ model, platform, discordAppId, import: file ? [file] : options.import });
}

function ask(question: string, placeholder: string, check: (answer: string) => string | undefined) {
  return text({
    message: `${question} Leave it empty to skip.`,
    placeholder,
    validate: (answer) => (answer ? check(answer) : undefined),
  });
}

function read({ model, platform = 'both', discordAppId, import: files = [] }: Options): InitAnswers {
  const badModel = model && checkModelName(model);
  if (badModel) throw new InputError(`--model: ${badModel}`);
  const badId = discordAppId && checkAppId(discordAppId);
  if (badId) throw new InputError(`--discord-app-id: ${badId}`);
  return {
    model: model || undefined,
    platforms: readPlatforms(platform),
    discordAppId: discordAppId || undefined,
    imports: files.map(expandHome),
  };
}

function readPlatforms(names: string): InitAnswers['platforms'] {
  const chosen = names.split(',').flatMap((name) => {
    const platforms = PLATFORMS.get(name.trim().toLowerCase());
    if (platforms) return platforms;
    throw new InputError(`--platform: must be slack, discord, both or none.${didYouMean(name, PLATFORMS.keys())}`);
  });
  return [...new Set(chosen)];
}
