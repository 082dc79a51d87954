import type { Extension } from '../../config/extension.ts';
import type { ToolTable } from '../../extensions/index.ts';
import type { ResolvedRecipe } from '../../recipes/index.ts';
import type { Session, Thread } from '../../session/session.ts';
import { mainAgent, newState } from '../../session/state.ts';
import { createMoveContext, type Services } from '../context.ts';
import { openTools } from './open.ts';

/** The tools that a new thread would have, under the names that the gate would see. */
export function toolsOf(
  services: Services,
  recipe: ResolvedRecipe | undefined,
  viewer: string,
  only?: Extension[],
): Promise<ToolTable> {
  const session = unstoredSession();
  const agent = Object.assign(mainAgent(session.state), { recipe: recipe && { ...recipe, afterwards: undefined } });
  return openTools(createMoveContext(services, session), agent, { viewer, only });
}

/** A look at the tools leaves no record, and runs nothing that could need the rest of a session. */
export function unstoredSession(
  thread: Thread = { id: 'policy', platform: 'terminal', channel: 'local', private: true },
): Session {
  const unused = () => Promise.reject(new Error('No tool can run while the rules are being read.'));
  return {
    thread,
    state: newState(),
    openedSeq: 0,
    append: async () => false,
    putBlob: async () => '',
    show() {},
    getBlob: unused,
    lock: unused,
    until: unused,
    deliveryOf: () => undefined,
    vault: {
      assertUsable() {},
      mask: String,
      unreadableIds: () => [],
      keep: unused,
      reveal: unused,
      // It has no secret values to look for.
      conceal: async (data) => data,
      maskFile: async (bytes) => bytes,
      keepNote: unused,
    },
  };
}
