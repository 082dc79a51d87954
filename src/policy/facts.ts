import type { Args, FreezePeriod, Source, ToolTraits } from '../session/events.ts';

/** All that the rules can know of a call. */
export interface CallFacts extends Omit<ToolTraits, 'readOnly'> {
  /** The full resolved name. */
  tool: string;
  extension: string;
  args: Args;
  channel: string;
  /** The recipes whose session this is: a subagent's own, and its parent's. */
  recipes: string[];
  /** Those of them whose run this is, as opposed to the conversation after it. */
  running: string[];
  /** Those of them that come from a folder with `define_tools: false`. */
  restricted?: string[];
  /** The recipe on offer that has this very call among its own steps and undos. */
  stepOf?: string;
  /** Set when no person asked for the run. `by` then stands in for the requester. */
  unattended?: { by?: string[]; byOperator: boolean };
  /** Those of `relevantGroups` that the requester is in. */
  groups: string[];
  /** The requester allowed this tool for the thread. */
  granted: boolean;
  /** The freezes that hold for this call. */
  freezes?: string[];
  /** Who began those, why and until when. It decides nothing, and is only for the wording. */
  periods?: FreezePeriod[];
  /** What the session has taken in. */
  sources?: Source[];
}
