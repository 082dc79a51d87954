import { skein } from './process.ts';
import { prepare } from './scenario.ts';

/** For what does not depend on a platform: whole conversations, piped through `skein chat`. */
export async function prepareChat(setup = {}) {
  const parts = await prepare(setup);
  const chat = async (...lines) => (await skein(['chat'], { ...parts.options, input: `${lines.join('\n')}\n` })).stdout;
  return { ...parts, chat };
}
