import type { Clock } from '../../common/clock.ts';
import type { State } from '../../session/state.ts';
import { asideStatusCard, heldUpByAside } from '../cards/aside.ts';
import type { CardContext } from '../cards/context.ts';
import type { CardWriter } from './card-writer.ts';
import type { Outbox } from './outbox.ts';
import { STATUS, TICK_MS } from './status.ts';

const PREFIX = `${STATUS} aside `;

/** Gives an aside that is slow a status of its own, and removes that when the aside ends. */
export function createAsideStatus(context: CardContext, outbox: Outbox, { show }: CardWriter, clock: Clock) {
  let cancelTick: (() => void) | undefined;

  function stop() {
    cancelTick?.();
    cancelTick = undefined;
  }

  function refresh(state: State) {
    const { aside } = state;
    // It is posted anew under each request that it holds up, where that request's author is looking.
    const key = aside && `${PREFIX}${aside.of} ${heldUpByAside(state).at(-1)?.seq ?? aside.of}`;
    for (const old of outbox.items.filter((item) => item.open && item.key.startsWith(PREFIX) && item.key !== key))
      outbox.set(old.key, null);
    stop();
    if (!aside?.state.run || !key) return;
    const age = clock.now() - aside.state.run.startedAt;
    if (age >= TICK_MS)
      show(key, asideStatusCard(state, aside, context, clock.now()), { open: true, pace: 'progress' });
    cancelTick = clock.after(TICK_MS - (age % TICK_MS), () => refresh(state));
  }

  return { refresh, stop };
}
