import { z } from 'zod';

/** How one kind of id is written after `platform:`. */
interface IdKind {
  pattern: RegExp;
  /** For error messages. */
  example?: string;
}

/** How a platform writes its ids. Each adapter states its own. */
export interface IdSyntax {
  platform: string;
  /** `skein start` serves it, so its threads outlive a process, and can have triggers and sign-ins. */
  hosted: boolean;
  person: IdKind;
  /** A group whose members only the platform knows. */
  group?: IdKind;
  bot?: IdKind;
  channel: IdKind;
  /** Where the ids alone are enough for a URL. */
  threadLink?(channel: string, thread: string): string;
}

type KindName = 'person' | 'group' | 'bot' | 'channel';

export type Ids = ReturnType<typeof createIds>;

export const platformOf = (id: string): string => id.slice(0, id.indexOf(':'));

/** The ids of all platforms, as checks for what people write. */
export function createIds(all: IdSyntax[]) {
  const hosted = all.filter((syntax) => syntax.hosted);
  const groups = select(all, ['group']).pattern;
  return {
    principal: schema('an id', select(all, ['person', 'group', 'bot'])),
    person: schema("a person's id", select(all, ['person', 'bot'])),
    channel: schema('a channel id', select(all, ['channel'])),
    hostedPerson: schema('one person,', select(hosted, ['person'])),
    hostedChannel: schema('a channel id', select(hosted, ['channel'])),
    hostedPlatforms: hosted.map(({ platform }) => platform),
    threadLink: (platform: string, channel: string, thread: string): string | undefined =>
      all.find((syntax) => syntax.platform === platform)?.threadLink?.(channel, thread),
    isPlatformGroup: (id: string): boolean => groups.test(id),
  };
}

function select(syntaxes: IdSyntax[], names: KindName[]) {
  const kinds = syntaxes.flatMap(({ platform, ...syntax }) =>
    names.flatMap((name) => syntax[name] ?? []).map((kind) => ({ platform, ...kind })),
  );
  return {
    pattern: new RegExp(`^(${kinds.map(({ platform, pattern }) => `${platform}:${pattern.source}`).join('|')})$`),
    examples: kinds.flatMap(({ platform, example }) => (example ? `${platform}:${example}` : [])),
  };
}

function schema(what: string, { pattern, examples }: ReturnType<typeof select>) {
  return z.string().regex(pattern, `must be ${what} such as ${examples.join(', ').replace(/, (?!.*, )/, ' or ')}.`);
}
