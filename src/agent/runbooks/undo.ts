// Calling a step's undo, and the look at its target that says later whether someone else has been there.

import { isDeepStrictEqual } from 'node:util';
import type { PreviewHashes } from '../../approval/binding.ts';
import { shownArguments } from '../../approval/binding.ts';
import { freezesOn } from '../../approval/freezes.ts';
import { judgeFor } from '../../approval/verdict.ts';
import { yieldIfBusy } from '../../common/event-loop.ts';
import { InputError } from '../../config/errors.ts';
import type { Agent } from '../../session/agents.ts';
import type { UndoCall } from '../../session/calls.ts';
import { undoableSteps } from '../../session/changes.ts';
import type { Args, Draft, StepAddress } from '../../session/events.ts';
import { FAILED_PREVIEW } from '../../session/events.ts';
import { newCall } from '../../session/fold-calls.ts';
import type { State } from '../../session/state.ts';
import { nextCallId } from '../../session/state.ts';
import { stepAt } from '../../session/step-tree.ts';
import { readArguments } from '../calls/arguments.ts';
import { ifLookUpFailed, LookUpError, patiently } from '../calls/look-ups.ts';
import { previewFor, takePreview } from '../calls/previews.ts';
import type { MoveContext } from '../context.ts';
import { notRun } from '../endings.ts';
import { definitionAt } from './scope.ts';
import type { Undoable } from './undo-values.ts';
import { undoArguments, undoableAt } from './undo-values.ts';

/** After this long, a first look at a step's target might take someone else's change for the step's own. */
const JUST_AFTER_MS = 60_000;

export async function undoStep(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { closing } = agent.execution;
  const made = await undoableAt(context, agent, address)
    .then((undoable) => undoArguments(context, undoable))
    .catch((error) => (error instanceof InputError ? error : Promise.reject(error)));
  await context.session.append((state): Draft[] => {
    if (agent.execution.closing !== closing) return [];
    return made instanceof InputError
      ? refusedUndo(state, agent, address, made.message)
      : [called(state, agent, address, made)];
  });
}

function called(state: State, agent: Agent, address: StepAddress, made: { args: Args; otherArgs?: Args }) {
  const { tool = '' } = definitionAt(agent, address).undo ?? {};
  return { type: 'undo_called', ...address, agent: agent.id, call: nextCallId(state), tool, ...made } as const;
}

export function refusedUndo(state: State, agent: Agent, address: StepAddress, reason: string): Draft[] {
  const event = called(state, agent, address, { args: {} });
  return [event, notRun(event.call, event.tool, reason)];
}

/** Takes the preview of a step's undo, if the step has just been sent and that has not been done. */
export async function previewUndo(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { config, session, clock } = context;
  const { undo } = definitionAt(agent, address);
  const { isChange, undoPreview, call: sent, result } = stepAt(agent.execution, address) ?? {};
  const mayBeUndone = undo && isChange && result && (result.outcome !== 'error' || undo.on_error);
  if (!mayBeUndone || undoPreview) return;
  // Any worker or run but the one that sent the step comes too late, and the undo will then ask.
  const isSameStretch = (sent?.sentSeq ?? result.seq) > Math.max(session.openedSeq, session.state.run?.requestSeq ?? 0);
  if (!isSameStretch || clock.now() - result.at > JUST_AFTER_MS) return;
  let preview: PreviewHashes = { hash: FAILED_PREVIEW };
  try {
    const undoable = await undoableAt(context, agent, address);
    const source = previewFor(config, session.state, undoable.agent, undoable.tool.name);
    if (!source) return;
    const call = await undoToCome(context, undoable);
    const checked = await readArguments(call.input, undoable.tool, false);
    if ('args' in checked)
      preview = await takePreview(
        context,
        undoable.agent,
        source,
        shownArguments(call, undoable.tool, checked.args),
        call,
      );
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  const { hash, steadyHash } = preview;
  await session.append([{ type: 'undo_previewed', ...address, agent: agent.id, hash, steadyHash }]);
}

async function undoToCome(context: MoveContext, undoable: Undoable): Promise<UndoCall> {
  const { agent, address, tool } = undoable;
  const { args } = await undoArguments(context, undoable);
  const made = { address, tool: tool.name, input: JSON.stringify(args), edits: [] };
  return { ...newCall(context.session.state, agent, ''), kind: 'undo', ...made };
}

/** Whether a freeze that is on has a rule for one of the undos, also where the run is exempt from that rule. */
export async function isUndoFrozen(
  context: MoveContext,
  agent: Agent,
  undos = undoableSteps(agent.execution),
): Promise<boolean> {
  const { session } = context;
  const freezes = await patiently(context, () => freezesOn(context, session.state)).catch(ifLookUpFailed);
  if (!freezes?.length) return !freezes;
  for (const address of undos) {
    await yieldIfBusy();
    try {
      const undoable = await undoableAt(context, agent, address);
      // What a subagent will call is not known beforehand.
      if (undoable.tool.startsSubagent) return true;
      const call = await undoToCome(context, undoable);
      const args = shownArguments(call, undoable.tool, JSON.parse(call.input));
      const user = session.state.run?.requester.id ?? '';
      const under = (freezes: string[]) =>
        judgeFor(user, context, session, agent, undoable.tool, args, { call, freezes });
      if (!isDeepStrictEqual(await under(freezes), await under([]))) return true;
    } catch (error) {
      // When in doubt, it asks.
      if (error instanceof InputError || error instanceof LookUpError) return true;
      throw error;
    }
  }
  return false;
}
