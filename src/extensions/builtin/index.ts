import type { Transport } from '@modelcontextprotocol/client';
import { didYouMean } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Builtin, BuiltinSetup } from './tool.ts';

const BUILTINS = new Map<string, (setup: BuiltinSetup) => Promise<Builtin>>([
  ['developer', async (setup) => (await import('./developer.ts')).developer(setup)],
  ['memory', async () => (await import('./memory.ts')).memory],
  ['computercontroller', async () => (await import('./computercontroller.ts')).computerController],
]);

/** goose treats these two types alike, and recipes use either. */
export const isBuiltin = (extension: Extension): extension is BuiltinSetup['extension'] =>
  extension.type === 'builtin' || extension.type === 'platform';

/** Throws if none has this name. `others` are the agent's own extensions, which may be what was meant. */
export function findBuiltin(name: string, others: string[] = []): (setup: BuiltinSetup) => Promise<Builtin> {
  const found = BUILTINS.get(extensionKey(name));
  if (found) return found;
  const known = [...BUILTINS.keys(), ...others];
  const advice = didYouMean(extensionKey(name), known) || ` Use ${known.join(', ')}.`;
  throw new Error(`there is no built-in extension named "${name}".${advice}`);
}

export async function startBuiltin(setup: BuiltinSetup): Promise<Transport> {
  const builtin = await findBuiltin(setup.extension.name)(setup);
  return (await import('./server.ts')).serve(builtin, setup);
}
