import type { Runtime } from '../../runtime/index.ts';
import type { Input } from '../intake/input.ts';
import type { Platform } from '../platform.ts';
import type { Principal, Where } from '../port.ts';

/** Where inputs are received: before any worker, on whichever process the platform reached. */
export interface Desk extends Platform {
  runtime: Runtime<Input>;
}

export interface Interaction {
  id: string;
  user: Principal;
  where: Where;
}

/** The same for each delivery of an interaction. */
export const keyOf = ({ adapter }: Desk, { id }: Interaction, session = '') => `${adapter.platform} ${id} ${session}`;

/** Stores an input for a session, by default the one of the place where it was made. */
export async function store(desk: Desk, interaction: Interaction, input: Input, session?: string): Promise<undefined> {
  // Private until known otherwise, so that nothing leaves a place that might be.
  const place = { platform: desk.adapter.platform, ...interaction.where, private: true };
  await desk.runtime.submit(session ?? place, keyOf(desk, interaction, session), input);
}
