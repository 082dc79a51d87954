import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { PLATFORM_VARIABLES } from '../../src/app/platforms.ts';
import { systemClock } from '../../src/common/clock.ts';
import { recipeExtension } from '../../src/config/extension.ts';
import { withVariables } from '../../src/config/file-variables.ts';
import { declarePlatformVariables } from '../../src/config/platform-variables.ts';
import {
  type Arguments,
  type CallContext,
  createExtensionManager,
  type ManagerOptions,
  type Progress,
  type SessionScope,
  type ToolTable,
} from '../../src/extensions/index.ts';

/** A real host in a folder of its own, both gone when the test ends. */
export function startHost(options: Partial<ManagerOptions> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'skein-host-')));
  const logged: string[] = [];
  const write = (_fields: object, line: string) => void logged.push(line);
  const host = createExtensionManager({
    clock: systemClock,
    cwd: dir,
    dataDir: join(dir, 'data'),
    log: { info: write, warn: write, debug: () => {} },
    ...options,
    env: declarePlatformVariables(
      withVariables(options.env ?? {}, { PATH: process.env.PATH, HOME: dir, ...options.env }),
      PLATFORM_VARIABLES,
    ),
  });
  onTestFinished(async () => {
    await host.close();
    rmSync(dir, { recursive: true, force: true });
  });

  const folderOf = (id = 'one') => join(dir, 'data', 'sessions', id);

  async function open(extensions: object[], scope: Partial<SessionScope> = {}, options?: { fresh: boolean }) {
    const session = { id: 'one', channel: 'general', private: false, folder: folderOf(scope.id), ...scope };
    const parsed = extensions.map((extension) => recipeExtension.parse(extension));
    const table = await host.open(parsed, session, options);
    return {
      ...table,
      run: (name: string, args?: Arguments, context?: Partial<CallContext>) => run(table, name, args, context),
    };
  }
  return { host, dir, logged, folderOf, open };
}

/** Starts a call. The promise also carries what the call has reported so far, and a way to cancel it. */
function run(table: ToolTable, name: string, args: Arguments = {}, context: Partial<CallContext> = {}) {
  const tool = table.resolve(name);
  if ('error' in tool) throw new Error(tool.error);
  const controller = new AbortController();
  const progress: Progress[] = [];
  const logs: string[] = [];
  const result = table.call(tool, args, {
    id: 'call-1',
    signal: controller.signal,
    onProgress: (tick) => progress.push(tick),
    onLog: (line) => logs.push(line),
    elicit: async () => ({ action: 'decline' }),
    ...context,
  });
  return Object.assign(result, { progress, logs, cancel: () => controller.abort() });
}

/** The live processes. A zombie that waits for its parent is not one. */
export function processes(): { pid: number; command: string }[] {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,stat=,args='], { encoding: 'utf8' }).trim().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, state]) => !state.startsWith('Z'))
    .map(([pid, , ...command]) => ({ pid: Number(pid), command: command.join(' ') }));
}

export const isAlive = (pid: number) => processes().some((each) => each.pid === pid);
