import type { Agent } from './agents.ts';
import { type Event, type EventOf, MAIN } from './events.ts';
import { newExecution } from './execution.ts';
import { addCall, newCall } from './fold-calls.ts';
import { callUndo, cancelClosing, offerUndo, startClosing, startUndo } from './fold-closing.ts';
import {
  askAtStep,
  callStep,
  closeIteration,
  endStep,
  failIteration,
  pauseStep,
  postNote,
  settleNote,
  startBlock,
} from './fold-steps.ts';
import type { HistoryMessage } from './history.ts';
import type { State } from './state.ts';
import { stepAt } from './step-tree.ts';

/** The part of the fold that follows a recipe: its steps, its prompt, its final output and its attempts. */
export function foldRecipe(state: State, agent: Agent, event: Event): void {
  const { execution } = agent;
  switch (event.type) {
    case 'step_called':
      callStep(state, agent, event);
      break;
    case 'step_asked':
    case 'plan_started':
      askAtStep(state, agent, event);
      break;
    case 'undo_offered':
      offerUndo(state, agent, event);
      break;
    case 'undo_called':
      callUndo(state, agent, event);
      break;
    case 'undo_previewed':
      Object.assign(stepAt(execution, event) ?? {}, {
        undoPreview: { hash: event.hash, steadyHash: event.steadyHash },
      });
      break;
    case 'step_waiting':
      pauseStep(agent, event);
      break;
    case 'note_posted':
      postNote(agent, event);
      break;
    case 'note_settled':
      settleNote(agent, event);
      break;
    case 'block_started':
      startBlock(agent, event);
      break;
    case 'block_entered':
      Object.assign(stepAt(execution, event) ?? {}, { polling: undefined });
      break;
    case 'iteration_failed':
      failIteration(agent, event);
      break;
    case 'iteration_closed':
      closeIteration(state, agent, event);
      break;
    case 'step_ended':
      endStep(state, agent, event);
      break;
    case 'closing_started':
      startClosing(state, agent, event);
      break;
    case 'undo_started':
      startUndo(agent);
      break;
    case 'closing_cancelled':
      cancelClosing(agent, event);
      break;
    case 'prompted': {
      // Where nobody will write a first message, instructions or a subagent's task are enough to begin.
      const hasTask = agent.id !== MAIN && agent.history[0]?.kind === 'said';
      const isAlone = agent.id === MAIN ? execution.headless && execution.steps.length === 0 : !hasTask;
      const prompt = event.prompt ?? (isAlone && event.instructions && 'Carry out your instructions.');
      if (prompt) agent.history.push(requesterMessage(state, event.at, prompt));
      Object.assign(agent, { instructions: event.instructions, promptEnd: agent.history.length });
      Object.assign(execution, { instructions: event.instructions, outputs: event.outputs });
      execution.position = { at: prompt || hasTask ? 'think' : 'conclude' };
      break;
    }
    case 'nudged':
      agent.history.push({ kind: 'note', text: event.text });
      agent.nudges++;
      execution.position = { at: 'think' };
      break;
    case 'output_given':
      agent.output = { value: event.value };
      execution.position = { at: 'conclude' };
      break;
    case 'check_called': {
      const made = { tool: event.tool, input: JSON.stringify(event.args), edits: [], attempt: execution.attempt };
      addCall(state, { ...newCall(state, agent, event.call), kind: 'check', ...made });
      break;
    }
    case 'attempt_repeated':
      repeatAttempt(agent, event);
      state.grants = [];
  }
}

/** A prompt or a task, in the name of the run's requester. */
export function requesterMessage(state: State, at: number, text: string): HistoryMessage {
  const from = state.run?.requester ?? { id: 'skein', name: 'Skein' };
  return { kind: 'said', from, at, text, timeZone: state.timeZones[from.id] };
}

function repeatAttempt(agent: Agent, { reason, steps }: EventOf<'attempt_repeated'>) {
  // What people said meanwhile stays. The attempt's own work goes.
  const said = agent.history.splice(agent.promptEnd).filter(({ kind }) => kind === 'said' || kind === 'quoted');
  agent.history.push(...said, {
    kind: 'note',
    text: `An earlier attempt failed this check, so start again: ${reason}`,
  });
  Object.assign(agent, { nudges: 0, output: undefined });
  const { seq, requesters, recipe, attempt } = agent.execution;
  const start = steps
    ? { ...newExecution(seq, requesters, recipe), wholePlan: undefined }
    : { position: { at: 'think' } };
  Object.assign(agent.execution, start, { attempt: attempt + 1 });
}
