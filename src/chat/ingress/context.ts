import type { Runtime } from '../../runtime/index.ts';
import type { ChatContext } from '../context.ts';
import type { Input } from '../interpret/input.ts';
import type { Principal, Where } from '../port.ts';

/** Where inputs are received: before any worker, on whichever process the platform reached. */
export interface IngressContext extends ChatContext {
  runtime: Runtime<Input>;
}

export interface Interaction {
  id: string;
  user: Principal;
  where: Where;
}

/** The same for each delivery of an interaction. */
export const keyOf = ({ adapter }: IngressContext, { id }: Interaction, session = '') =>
  `${adapter.platform} ${id} ${session}`;

/** Stores an input for a session, by default the one of the place where it was made. */
export async function store(
  ingress: IngressContext,
  interaction: Interaction,
  input: Input,
  session?: string,
): Promise<undefined> {
  // Private until known otherwise, so that nothing leaves a place that might be.
  const place = { platform: ingress.adapter.platform, ...interaction.where, private: true };
  await ingress.runtime.submit(session ?? place, keyOf(ingress, interaction, session), input);
}
