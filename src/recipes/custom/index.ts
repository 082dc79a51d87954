import type { CustomTool, Invocation, ToolSetting } from '../../config/custom-tools.ts';
import type { Args } from '../../session/events.ts';
import { contextOf, schemaOf, withDefaults } from './arguments.ts';
import { commandOf } from './command.ts';
import { requestOf } from './request.ts';

/** Turns a custom tool's arguments into a command or a request. Whoever runs those is handed this. */
export const toolTemplates = {
  schemaOf,
  withDefaults,
  invocationOf(tool: CustomTool, args: Args, setting: ToolSetting): Invocation {
    const context = contextOf(tool.parameters, args, setting.dir);
    return tool.http ? requestOf(tool.http, context, setting) : commandOf(tool, context);
  },
};
