// Why a person must agree to a call, whatever the rules say. Each doubt is a phrase that follows "because".

import type { Agent } from '../session/agents.ts';
import type { Call, ToolCall, UndoCall } from '../session/calls.ts';
import { addressOf } from '../session/calls.ts';
import { changedSteps, editedInput } from '../session/changes.ts';
import { cleanUpOf } from '../session/clean-up.ts';
import type { Args, Preview, StepAddress } from '../session/events.ts';
import { FAILED_PREVIEW } from '../session/events.ts';
import { isSameCall } from '../session/fold-calls.ts';
import type { State } from '../session/state.ts';
import { mainAgent } from '../session/state.ts';
import { blocksAround, FINALLY, idsOf, isInFinally, isWithin, labelOf, stepAt } from '../session/step-tree.ts';
import type { JudgedTool } from './binding.ts';
import { changedDestination, isSamePreview } from './binding.ts';
import { editorsOf } from './requesters.ts';

export interface Doubted {
  call: ToolCall;
  tool: JudgedTool;
  args: Args;
  isWrite: boolean;
  /** The rules let it run unasked. */
  isAllowed: boolean;
  /** As it is now, where the tool has one. */
  preview?: Preview;
}

export function doubtsAbout(state: State, doubted: Doubted): string[] {
  const { call, tool, args, isWrite, isAllowed } = doubted;
  const { execution } = mainAgent(state);
  const owner = tool.actsAsRequester ? state.run?.requester.id : tool.destination?.account?.owner;
  const editor = editorsOf(state, call).at(-1);
  const sent = call.kind !== 'model' && tool.shellArgument ? JSON.parse(call.input) : args;
  // Whoever asked after hearing of the unknown outcome has given their word already.
  const isRepeat = state.unknownWrites.some(
    (write) =>
      write.seq > execution.seq && write.call !== settledCall(state, call) && isSameCall(write, tool.name, sent),
  );
  const cleanUp = cleanUpOf(state, call);
  const doubts = [
    owner && editor && editor.id !== owner && 'someone else edited a call on their account',
    isAllowed && isWrite && execution.predatesStop && 'it was asked for before a stop',
    ...(call.kind === 'undo' ? aboutUndo(state, call, doubted) : []),
    cleanUp && cleanUp.kind !== 'undo' && isWrite && editBeforeFinally(state, cleanUp),
    cleanUp && call.kind !== 'undo' && isWrite && hasMoved(state, cleanUp, tool) && MOVED,
    isRepeat && 'the same call was sent before, and may have taken effect',
    isWrite && !cleanUp && execution.via?.followsUnknown && 'another run of the same request may have taken effect',
  ];
  return doubts.filter((doubt): doubt is string => Boolean(doubt));
}

/** The step's earlier call, if someone has said what to do about it. A plan asks before the step is called again. */
function settledCall({ agents }: State, call: ToolCall): string | undefined {
  const step = call.kind === 'step' ? stepAt((agents[call.agent] as Agent).execution, call.address) : undefined;
  return step?.resolved && step.call?.id;
}

const MOVED = "its extension no longer reaches where the run's steps went";

function aboutUndo({ agents }: State, call: UndoCall, { tool, preview }: Doubted) {
  const step = stepAt((agents[call.agent] as Agent).execution, call.address);
  // A plan asks about an undo before its step has run.
  if (!step?.undo) return [];
  const { fixedUndo, undoPreview = { hash: FAILED_PREVIEW } } = step;
  const edited = editedInput(step);
  const isUnseen = [undoPreview.hash, preview?.hash].includes(FAILED_PREVIEW);
  return [
    edited && `its step was edited, and this undo was not. Check it against what ran: ${edited}`,
    preview && isUnseen && 'a preview of it failed or is missing, so someone else may have changed its target unseen',
    preview &&
      !isUnseen &&
      !call.isSwitched &&
      !isSamePreview(preview, undoPreview) &&
      'its preview is not what it was just after its step, so a later step or another person has changed its target',
    call.otherInput &&
      "what it goes back to changed before its step was sent, which may be this run's own doing. Choose the values to go back to",
    fixedUndo?.doubt,
    changedDestination(fixedUndo?.destination, tool.destination) && MOVED,
  ];
}

/** `finally` is written for the steps as the recipe has them, and may aim at what an edited call never touched. */
function editBeforeFinally({ agents }: State, call: Call): string | undefined {
  const { execution } = agents[call.agent] as Agent;
  const caller = callerOfFinally(call);
  const edited = changedSteps(execution).find(
    ({ step, address }) => editedInput(step) && !isInFinally(address) && (!caller || isWithin(address, caller)),
  );
  const label = edited && labelOf(execution, edited.address);
  return (
    edited &&
    `the step ${label} was edited, and this clean-up was not. Check it against what ran: ${editedInput(edited.step)}`
  );
}

/** The step that called the recipe whose `finally` a call is in. Nothing for the run's own. */
function callerOfFinally(call: Call): StepAddress | undefined {
  const address = addressOf(call);
  return address && blocksAround(address)[idsOf(address).indexOf(FINALLY) - 1];
}

function hasMoved({ agents }: State, call: Call, { extension, destination }: JudgedTool): boolean {
  const { reached = [] } = (agents[call.agent] as Agent).execution;
  const places = reached.filter((one) => one.extension === extension);
  const others = places.filter((one) => changedDestination(one, destination));
  // A called recipe's extension may reach another place with each set of values.
  return others.length > 0 && (!callerOfFinally(call) || others.length === places.length);
}
