import { z } from 'zod';
import { seconds, writtenDuration } from './duration.ts';
import { shortParameters } from './parameter.ts';
import { strict } from './yaml.ts';

const formValue = z.string('must be text. Write a list as "{{ [a, b] }}", and name a nested field "user[name]".');

const request = strict({
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE']))
    .default('GET'),
  url: z.string().min(1),
  headers: z.record(z.string().regex(/^[\w-]+$/, 'must be the fixed name of a header.'), z.string()).default({}),
  json: z.unknown().optional(),
  form: z.record(z.string(), formValue, 'must be a mapping, such as { name: "{{ name }}" }.').optional(),
}).superRefine((http, context) => {
  const [first, second] = (['json', 'form'] as const).filter((key) => http[key] !== undefined);
  const refuse = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
  if (second) refuse(second, 'cannot be sent together with json. Remove one.');
  else if (first && /GET|HEAD/.test(http.method)) refuse(first, 'cannot be sent with GET or HEAD. Set the method.');
  if (Object.keys(http.form ?? {}).some((name) => /\{[{%]/.test(name)))
    refuse('form', 'its names cannot be templates.');
  const type = Object.entries(http.headers).find(([name]) => /^content-type$/i.test(name))?.[1];
  if (http.form && /multipart/i.test(type ?? ''))
    refuse('form', 'is sent URL-encoded, not as multipart. Remove the Content-Type header, or use run with curl -F.');
});

const customTool = strict({
  title: z.string().optional(),
  description: z.string().default(''),
  read_only: z.boolean().default(false),
  parameters: shortParameters.default([]),
  run: z
    .array(z.string(), 'must be a list, with one item for each argument, such as [./flush.sh, "{{ env }}"].')
    .min(1)
    .optional(),
  stdin: z.string().optional(),
  ok_exit: z.array(z.int().min(0).max(255)).min(1).optional(),
  stop_grace: writtenDuration.optional(),
  http: request.optional(),
  timeout: seconds.optional(),
  max_timeout: seconds.optional(),
  secret: z.boolean().optional(),
})
  .refine(({ run, http }) => Boolean(run) !== Boolean(http), 'needs exactly one of run and http.')
  .refine(
    ({ run, stdin, ok_exit, stop_grace }) => run || (stdin === undefined && !ok_exit && !stop_grace),
    'stdin, ok_exit and stop_grace work only with run.',
  );

export const customTools = z.record(
  z.string().regex(/^[A-Za-z][\w-]*$/, 'must start with a letter, and hold only letters, digits, _ and -.'),
  customTool,
);

/** A script or an HTTP request. Its texts are templates over its own parameters. */
export type CustomTool = z.infer<typeof customTool>;

/** One call of a custom tool, with its values in place. */
export type Invocation = CommandInvocation | RequestInvocation;

export interface CommandInvocation {
  argv: string[];
  stdin?: string;
}

export interface RequestInvocation {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
}

/** What the operator's text in a custom tool may read, besides its parameters. */
export interface ToolSetting {
  dir: string;
  /** Fills in `$NAME`. */
  expand(text: string): string;
}
