import type { z } from 'zod';
import type { ExtensionOf } from '../../config/extension.ts';
import type { ManagerOptions, ToolResult } from '../types.ts';
import { prepareFolder } from '../workspace.ts';
import type { CallMeta, ToolMeta } from './meta.ts';

/** What a built-in server is started with. It serves every session that has these settings. */
export interface Setup {
  extension: ExtensionOf<'builtin' | 'platform'>;
  host: ManagerOptions;
}

/** What one call works with. */
export interface BuiltinCall extends Setup {
  session: CallMeta;
}

export interface Builtin {
  instructions?: string;
  tools: BuiltinTool[];
}

export interface BuiltinTool<Shape extends z.ZodRawShape = z.ZodRawShape> extends ToolMeta {
  name: string;
  description: string;
  input: Shape;
  readOnly: boolean;
  run(
    args: z.output<z.ZodObject<Shape>>,
    scope: BuiltinCall,
    context: { signal: AbortSignal; onOutput(text: string): void },
  ): Promise<ToolResult>;
}

/** Gives `run` the types of `input`. */
export const defineTool = <Shape extends z.ZodRawShape>(tool: BuiltinTool<Shape>): BuiltinTool => tool;

export function folderOf({ session, host }: BuiltinCall): Promise<string> {
  return prepareFolder(session, host.env);
}
