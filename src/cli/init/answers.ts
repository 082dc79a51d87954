import { existsSync } from 'node:fs';
import { isCancel, select, text } from '@clack/prompts';
import { nameOfPlatform, PLATFORMS } from '../../app/platforms.ts';
import type { Platform } from '../../chat/port.ts';
import { didYouMean, InputError } from '../../config/errors.ts';
import { expandHome } from '../../config/files.ts';
import { checkModelName, SUGGESTED_MODEL } from '../../models/index.ts';

export interface Options {
  model?: string;
  platform?: string;
  /** From `--PLATFORM-app-id`. */
  [appId: `${string}AppId`]: string | undefined;
  import?: string[];
  yes?: boolean;
}

export interface InitAnswers {
  model?: string;
  platforms: Platform[];
  appIds: Map<Platform, string>;
  imports: string[];
}

const CHOICES = new Map<string, Platform[]>([
  ...PLATFORMS.map((platform): [string, Platform[]] => [nameOfPlatform(platform), [platform]]),
  ['both', PLATFORMS],
  ['none', []],
]);

const appIdKey = (platform: Platform) => `${nameOfPlatform(platform)}AppId` as const;

const checkFile = (path: string) => (existsSync(expandHome(path)) ? undefined : 'There is no such file.');

/** Asks on a terminal for what the flags leave open. Gives `undefined` if the person cancels. */
export async function gatherAnswers(options: Options): Promise<InitAnswers | undefined> {
  const given = read(options);
  if (options.yes || !process.stdin.isTTY || !process.stdout.isTTY) return given;

  const model = given.model ?? (await ask('Which model?', SUGGESTED_MODEL, checkModelName));
  if (isCancel(model)) return undefined;
  const choices = [...CHOICES.keys()].map((value) => ({ value }));
  const platform = options.platform ?? (await select({ message: 'Which platform?', options: choices }));
  if (isCancel(platform)) return undefined;
  const answered: Options = { ...options, model, platform };
  for (const one of readPlatforms(platform)) {
    const { appId } = one.init;
    if (!appId || given.appIds.has(one)) continue;
    const id = await ask(appId.question, '', appId.problem);
    if (isCancel(id)) return undefined;
    answered[appIdKey(one)] = id;
  }
  const question = "Import extensions from goose's config.yaml, or an mcpServers JSON?";
  const file = options.import ? '' : await ask(question, '~/.config/goose/config.yaml', checkFile);
  if (isCancel(file)) return undefined;
  return read({ ...answered, import: file ? [file] : options.import });
}

function ask(question: string, placeholder: string, check: (answer: string) => string | undefined) {
  return text({
    message: `${question} Leave it empty to skip.`,
    placeholder,
    validate: (answer) => (answer ? check(answer) : undefined),
  });
}

function read(options: Options): InitAnswers {
  const { model, platform = 'both', import: files = [] } = options;
  const badModel = model && checkModelName(model);
  if (badModel) throw new InputError(`--model: ${badModel}`);
  const appIds = new Map<Platform, string>();
  for (const one of PLATFORMS) {
    const id = options[appIdKey(one)];
    const badId = id && one.init.appId?.problem(id);
    if (badId) throw new InputError(`--${nameOfPlatform(one)}-app-id: ${badId}`);
    if (id) appIds.set(one, id);
  }
  return {
    model: model || undefined,
    platforms: readPlatforms(platform),
    appIds,
    imports: files.map(expandHome),
  };
}

function readPlatforms(names: string): Platform[] {
  const chosen = names.split(',').flatMap((name) => {
    const platforms = CHOICES.get(name.trim().toLowerCase());
    if (platforms) return platforms;
    const known = PLATFORMS.map(nameOfPlatform).join(', ');
    throw new InputError(`--platform: must be ${known}, both or none.${didYouMean(name, CHOICES.keys())}`);
  });
  return [...new Set(chosen)];
}
