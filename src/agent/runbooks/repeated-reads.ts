// Which reads a template rests on, and what they give when they are made again.

import type { RunVariables } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { StepCall } from '../../session/calls.ts';
import type { FixedUndo, StepAddress, StoredResult } from '../../session/events.ts';
import { addressKey, idsOf, labelOf, stepAt } from '../../session/step-tree.ts';
import { look } from '../calls/examine.ts';
import { storeResult } from '../calls/results.ts';
import type { MoveContext } from '../context.ts';
import { configuredToolName } from '../tools/active-extensions.ts';
import { openTools } from '../tools/open.ts';
import { agentAt, definitionAt, recipeAt } from './scope.ts';
import { withResults } from './step-results.ts';
import type { ReadStep } from './variables.ts';
import { fieldOf, readingStored, stepsNamedIn, variablesAt } from './variables.ts';

/** A slow step lets the world move as a wait does. */
const FRESH_MS = 60_000;

export type Reads = NonNullable<FixedUndo['reads']>;

/** Gives `use` the variables at a step, with `reads` in place of the first results. It notes each step that is read. */
export function withReads<T>(
  { session }: MoveContext,
  agent: Agent,
  address: StepAddress,
  reads: Reads,
  use: (variables: RunVariables) => T,
  noted?: Map<string, StepAddress>,
): Promise<T> {
  return withResults(session, agent.execution, (read) => {
    const readStep: ReadStep = (step, at, field) => {
      noted?.set(addressKey(at), at);
      const again = Object.hasOwn(reads, addressKey(at)) ? reads[addressKey(at)] : undefined;
      if (!again) return readingStored(read)(step, at, field);
      return field === 'ok' ? again.ok : fieldOf(read, again, field);
    };
    return use(variablesAt(agent, readStep, address));
  });
}

/**
 * Whether the recipe cleans up after a step, which shows that it is a write. What that returned, such as a new id, does not
 * go out of date. Any other step may be a read whose tool is not marked as one.
 */
const isTakenBack = (agent: Agent, address: StepAddress): boolean =>
  Boolean(definitionAt(agent, address).undo) ||
  stepsNamedIn(recipeAt(agent, address).finally).some((id) => idsOf(address).includes(id));

/** Without those that differ at every request, and so are no sign that anything has changed. */
const lastingHeaders = (headers: Record<string, string> = {}) =>
  Object.entries(headers).filter(([name]) => !/id$|rate-?limit|retry-after/.test(name));

/** Repeats those of the steps that only read, and that the run has waited after. `reads` has the results that are new. */
export async function repeatReads(context: MoveContext, agent: Agent, serves: StepCall, feeds: StepAddress[]) {
  const { config, session, clock } = context;
  const { state } = session;
  const found: { reads: Reads; doubt?: string; outage?: string } = { reads: {} };
  for (const address of feeds) {
    const { call, result: first, inner } = stepAt(agent.execution, address) ?? {};
    if (!call || !first || inner?.holdsWrite) continue;
    if (first.seq > (state.run?.waitedSeq ?? 0) && clock.now() - first.at <= FRESH_MS) continue;
    const label = labelOf(agent.execution, address);
    const name = configuredToolName(config, state, agentAt(agent, address), call.tool);
    const table = await openTools(context, agentAt(agent, address), 'run', { toCall: [name] });
    if (!call.readOnly && isTakenBack(agent, address)) continue;
    const result = await look(context, table, name, {
      kind: 'look',
      agent: agent.id,
      input: call.input,
      serves,
      repeats: { agent, address, isEdited: call.edits.length > 0, call: call.id },
    });
    context.signal.throwIfAborted();
    if ('problem' in result) {
      found.doubt ??= `${label} could not be read again before its step was sent, so its values may be out of date`;
      continue;
    }
    // An error is a value only for a step that gave one the first time, such as "there is no such key".
    if (result.outcome !== 'ok' && (result.outcome !== first.outcome || result.unreachable))
      return { ...found, outage: `Its undo needs ${label}, which could not be read again: ${result.text}` };
    const returned = { ...result, text: result.textWithoutData || result.text, files: undefined };
    const {
      warning: _warning,
      files: _files,
      ...stored
    } = await storeResult(context, serves, returned, result.outcome !== 'ok');
    const contentOf = ({ text, blob, data, dataBlob, stdout, http }: StoredResult) =>
      JSON.stringify([blob ?? text, stdout, dataBlob ?? data, http?.status, lastingHeaders(http?.headers)]);
    if (result.outcome !== first.outcome || contentOf(stored) !== contentOf(first))
      found.reads[addressKey(address)] = { ...stored, ok: result.outcome === 'ok' };
  }
  return found;
}
