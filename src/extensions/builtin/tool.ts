import type { z } from 'zod';
import type { ExtensionOf } from '../../config/extension.ts';
import type { CallContext, ManagerOptions, ToolResult } from '../types.ts';
import { prepareFolder } from '../workspace.ts';
import type { BuiltinSession, ToolMeta } from './meta.ts';

/** What a built-in server is started with. It serves every session that has these settings. */
export interface BuiltinSetup {
  extension: ExtensionOf<'builtin' | 'platform'>;
  options: ManagerOptions;
}

/** What one call works with. */
export interface BuiltinCall extends BuiltinSetup {
  session: BuiltinSession;
  variables?: CallContext['variables'];
}

export interface Builtin {
  instructions?: string;
  tools: BuiltinTool[];
}

export interface BuiltinTool<Shape extends z.ZodRawShape = z.ZodRawShape> extends ToolMeta {
  name: string;
  description: string;
  openWorld?: boolean;
  input: Shape;
  readOnly: boolean;
  run(
    args: z.output<z.ZodObject<Shape>>,
    call: BuiltinCall,
    context: { signal: AbortSignal; onLine(line: string): void },
  ): Promise<ToolResult>;
}

/** Gives `run` the types of `input`. */
export const defineTool = <Shape extends z.ZodRawShape>(tool: BuiltinTool<Shape>): BuiltinTool => tool;

export function folderOf({ session, options }: BuiltinCall): Promise<string> {
  return prepareFolder(session, options.env);
}
