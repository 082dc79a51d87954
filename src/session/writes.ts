// The writes that a thread has sent, and what became of each.

import { type Args, type Event, type EventOf, MAIN, type Outcome, type Resolution } from './events.ts';
import type { State } from './state.ts';
import { stepAt } from './step-tree.ts';

export interface Write {
  tool: string;
  args: Args;
  isUndo: boolean;
  /** Absent while no result is on record. */
  outcome?: Outcome;
  /** What a person said of an unknown outcome. */
  resolution?: Resolution;
  /** Of the undo of its step, if one was sent. */
  undo?: 'ok' | 'error' | 'unknown';
}

export interface WriteList {
  /** Sees each event of the log, with the state just after it. */
  observe(event: Event, state: State): void;
  /** Oldest first. */
  writes(): Write[];
}

export function createWriteList(): WriteList {
  const sent = new Map<string, Write & { run?: string; agent?: string }>();
  /** For each undo, the call of the step that it takes back. */
  const undone = new Map<string, string | undefined>();

  function noteUndo(step: string, outcome: Write['undo']) {
    // A step that delegates writes through its subagent, which has the id of the step's call.
    for (const [call, write] of sent) {
      // An earlier try may have taken effect, whatever has gone wrong with this one.
      const staysUnknown = write.undo === 'unknown' && outcome !== 'ok';
      if ((call === step || write.agent === step) && !staysUnknown) write.undo = outcome;
    }
  }

  function finish({ call, outcome }: EventOf<'call_finished'>) {
    const write = sent.get(call);
    if (write) write.outcome = outcome;
    const step = undone.get(call);
    if (step && outcome !== 'denied' && outcome !== 'not_run') noteUndo(step, outcome);
  }

  function resolve({ write: call, of, resolution }: EventOf<'outcome_resolved'>) {
    const write = call
      ? sent.get(call)
      : [...sent.values()].find((one) => one.run === of && one.outcome === 'unknown' && !one.resolution);
    if (write) write.resolution = resolution;
  }

  function observe(event: Event, state: State) {
    switch (event.type) {
      case 'undo_called': {
        const { execution } = state.agents[event.agent ?? MAIN] ?? {};
        undone.set(event.call, execution && stepAt(execution, event)?.call?.id);
        break;
      }
      case 'call_started': {
        const { call, tool, args, run } = event;
        const agent = state.calls[call]?.agent;
        if (event.write)
          sent.set(call, { tool, args, run, agent, isUndo: undone.has(call) || undone.has(agent ?? '') });
        break;
      }
      case 'call_postponed':
        // It provably did not arrive.
        sent.delete(event.call);
        break;
      case 'call_finished':
        finish(event);
        break;
      case 'outcome_resolved':
        resolve(event);
    }
  }

  return { observe, writes: () => [...sent.values()] };
}
