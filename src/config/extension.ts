import { z } from 'zod';
import { customTools } from './custom-tools.ts';
import { seconds, writtenDuration } from './duration.ts';
import { people } from './rules.ts';
import { sandboxLimits } from './sandbox.ts';
import { strict } from './yaml.ts';

const texts = z.array(z.string());
const textMap = z.record(z.string(), z.string());
const jsonSchema = z.record(z.string(), z.unknown());

const frontendTool = z.object({
  name: z.string().min(1),
  description: z.string().optional(),
  inputSchema: jsonSchema.default({ type: 'object' }),
  outputSchema: jsonSchema.optional(),
});

const common = {
  name: z.string().min(1),
  description: z.string().optional(),
  display_name: z.string().optional(),
  bundled: z.boolean().optional(),
  available_tools: texts.default([]),
  /** Offers only the tools that are marked read-only. */
  read_only: z.boolean().optional(),
  /** Seconds that a call may stay silent. */
  timeout: seconds.optional(),
  /** Seconds that a call may take, however much progress it reports. */
  max_timeout: seconds.optional(),
};

const variables = { envs: textMap.default({}), env_keys: texts.default([]), optional_env_keys: texts.default([]) };

/** What every extension that is an MCP server has. */
const server = {
  /** Seconds that the server has to start and answer. */
  startup_timeout: seconds.optional(),
  /** Gives each call a connection of its own. */
  isolate: z.boolean().optional(),
  /** Its tools that hand their `command` argument to a POSIX shell. */
  shell_tools: texts.optional(),
  ...variables,
};

/** How long a command that writes has to end, once it was told to stop. */
const stopping = { stop_grace: writtenDuration.optional() };

/** Settings of the `developer` extension. */
const shell = {
  sandbox: z.enum(['bubblewrap', 'none']).optional(),
  network: z.boolean().optional(),
  env_keys: texts.optional(),
  limits: sandboxLimits.optional(),
  ...stopping,
};

const remote = {
  ...server,
  uri: z.string().min(1),
  headers: textMap.default({}),
  /** Whose account the server is used with: one for everybody, or each requester's own. */
  oauth: z.enum(['shared', 'per_person']).optional(),
  /** A client that was registered by hand. Without one, Skein registers itself. */
  client_id: z.string().min(1).optional(),
  /** The variable that holds that client's secret. */
  client_secret_key: z.string().min(1).optional(),
  scopes: texts.optional(),
  /** The variable that holds the bearer token for runs with no person. */
  service_token_key: z.string().min(1).optional(),
};

/** The seven types of goose, and `custom`. `object` sets what becomes of unknown keys; `more` adds fields to every type. */
function extensionTypes<More extends z.ZodRawShape>(object: typeof strict, more: More) {
  /** `answered_by` says who may answer its questions: `requester`, or groups. */
  const base = { ...common, answered_by: people.optional(), ...more };
  return z.discriminatedUnion('type', [
    object({
      ...base,
      ...server,
      type: z.literal('stdio'),
      cmd: z.string().min(1),
      args: texts.default([]),
      cwd: z.string().optional(),
    }),
    object({ ...base, ...remote, type: z.literal('streamable_http') }),
    object({ ...base, ...remote, type: z.literal('sse') }),
    object({ ...base, ...shell, type: z.literal('builtin') }),
    object({ ...base, ...shell, type: z.literal('platform') }),
    object({ ...base, type: z.literal('frontend'), tools: z.array(frontendTool), instructions: z.string().optional() }),
    object({
      ...base,
      ...server,
      type: z.literal('inline_python'),
      code: z.string(),
      dependencies: texts.default([]),
      /** Runs it in the session's working folder, with one process for each session. */
      session_folder: z.boolean().optional(),
    }),
    object({ ...base, ...variables, ...stopping, type: z.literal('custom'), tools: customTools }),
  ]);
}

/** As in a recipe, where goose ignores unknown keys. */
export const recipeExtension = extensionTypes((shape) => z.strictObject(shape).strip(), {});

/** As in skein.yaml, where a misspelt key must not pass unseen. */
export const configuredExtension = extensionTypes(strict, { enabled: z.boolean().default(true) });

/** `dir` is the folder of the included file that defines it, or of the recipe that defines a custom one. */
export type Extension = z.infer<typeof recipeExtension> & { dir?: string };
export type ExtensionOf<Type extends Extension['type']> = Extract<Extension, { type: Type }>;

/** goose has no `oauth` key, so a `client_id` alone turns it on, in the way that shares nothing. */
export function oauthMode(extension: Extension): 'shared' | 'per_person' | undefined {
  if (!('uri' in extension)) return undefined;
  return extension.oauth ?? (extension.client_id ? 'per_person' : undefined);
}

export const worksInSessionFolder = (extension: Extension): boolean =>
  extension.type === 'inline_python' && extension.session_folder === true;

/** MCP gives a server no way to say this. goose's `developer` can run as a server too, and then has `shell`. */
export function shellToolsOf(extension: Extension): string[] {
  const listed = 'shell_tools' in extension ? extension.shell_tools : undefined;
  return listed ?? (extensionKey(extension.name) === 'developer' ? ['shell'] : []);
}

/** The prefix of an extension's tool names, by goose's rule: `Extension Manager` is `extensionmanager`. */
export function extensionKey(name: string): string {
  return name
    .replace(/\s/g, '')
    .replace(/[^\w-]/gu, '_')
    .toLowerCase();
}
