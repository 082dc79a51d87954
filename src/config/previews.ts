import { z } from 'zod';
import { messageOf } from './errors.ts';
import { listOf, toolName } from './rules.ts';
import { strict } from './yaml.ts';

const pattern = z.string().superRefine((source, context) => {
  try {
    if (new RegExp(source).test('\0any line\0')) context.addIssue('matches every line, so no change would be noticed.');
  } catch (error) {
    context.addIssue(`${messageOf(error)}. Correct it.`);
  }
});

const preview = strict({
  tool: toolName,
  /** Templates over the call's `args`. Without them, the preview gets those as they are. */
  args: z.record(z.string(), z.unknown()).optional(),
  /** Lines that drift, and that a vote does not bind to. */
  ignore: listOf(pattern).default([]),
  /** Leaves a command's standard error out of the card and of what a vote binds to. */
  stderr: z.literal('ignore').optional(),
  /** If it fails, nobody can approve without it. */
  required: z.boolean().optional(),
});

/** By the tool whose calls they show. */
export const previewsSchema = z.record(toolName, preview);

export type PreviewSpec = z.infer<typeof preview>;
export type Previews = Record<string, PreviewSpec>;
