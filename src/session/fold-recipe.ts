import { type Event, type EventOf, MAIN } from './events.ts';
import { currentStep, newExecution, positionAfter } from './execution.ts';
import { addCall, describeEdit } from './fold-calls.ts';
import type { Turn } from './history.ts';
import type { Agent, State, StepState } from './state.ts';

const MAX_NOTED_DATA = 8000;

/** The part of the fold that follows a recipe: its steps, its prompt, its final output and its attempts. */
export function foldRecipe(state: State, agent: Agent, event: Event): void {
  const { execution } = agent;
  switch (event.type) {
    case 'step_called': {
      const { call: id, tool, args, polls } = event;
      const step = enterStep(agent, event.step);
      const input = JSON.stringify(args);
      // Only the latest call of a poll is kept, however long it goes on.
      if (polls && step.call) delete state.calls[step.call.id];
      const edits = input === step.call?.input ? [...step.call.edits] : [];
      addCall(state, agent, { id, tool, input, step: step.id, polls, edits, cardTraits: step.cardTraits });
      // Someone has said that this write is to be made again.
      if (step.resolved) state.unknownWrites = state.unknownWrites.filter(({ call }) => call !== step.call?.id);
      Object.assign(step, {
        status: 'calling',
        resolved: undefined,
        repeated: step.repeated || Boolean(step.resolved),
      });
      break;
    }
    case 'step_waiting': {
      const step = enterStep(agent, event.step);
      step.status = 'pending';
      step.polling = { since: Math.min(step.polling?.since ?? event.at, event.at), until: event.until, why: event.why };
      break;
    }
    case 'step_ended':
      endStep(agent, event);
      break;
    case 'prompted': {
      // Where nobody will write a first message, instructions or a subagent's task are enough to begin.
      const hasTask = agent.id !== MAIN && agent.history[0]?.kind === 'said';
      const isAlone = agent.id === MAIN ? execution.headless && execution.steps.length === 0 : !hasTask;
      const prompt = event.prompt ?? (isAlone && event.instructions && 'Carry out your instructions.');
      if (prompt) agent.history.push(requesterTurn(state, event.at, prompt));
      Object.assign(agent, { instructions: event.instructions, promptEnd: agent.history.length });
      execution.instructions = event.instructions;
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
      const { call: id, tool = 'check', args } = event;
      addCall(state, agent, { id, tool, input: JSON.stringify(args), step: 'check', attempt: execution.attempt });
      break;
    }
    case 'attempt_repeated':
      repeatAttempt(agent, event);
      state.grants = [];
  }
}

/** A prompt or a task, in the name of the run's requester. */
export function requesterTurn(state: State, at: number, text: string): Turn {
  return { kind: 'said', from: state.run?.requester ?? { id: 'skein', name: 'Skein' }, at, text };
}

function enterStep({ execution }: Agent, id: string): StepState {
  execution.position = { at: 'step', step: id };
  if (!currentStep(execution)) execution.steps.push({ id, status: 'pending' });
  return currentStep(execution) as StepState;
}

function endStep(agent: Agent, { step: id, result, skipped, checked, goesOn }: EventOf<'step_ended'>) {
  const step = enterStep(agent, id);
  Object.assign(step, { status: skipped ? 'skipped' : goesOn ? 'done' : 'failed', checked, polling: undefined });
  if (!skipped) agent.history.push({ kind: 'note', text: describeStep(agent, step, result) });
  if (step.status === 'failed') return;
  Object.assign(step, { result, subagent: undefined });
  agent.execution.position = positionAfter(agent.execution, id);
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
  const start = steps ? newExecution(seq, requesters, recipe) : { position: { at: 'think' } };
  Object.assign(agent.execution, start, { attempt: attempt + 1 });
}

/** What the model is told of a step. */
export function describeStep({ execution: { recipe } }: Agent, { id, call }: StepState, result: StepState['result']) {
  const { ok, text = '', data: value } = result ?? {};
  const data = JSON.stringify(value ?? '');
  const more = value && data.length <= MAX_NOTED_DATA && !text.startsWith(data.charAt(0)) ? `\n${data}` : '';
  const tool = recipe?.steps.find((step) => step.id === id)?.tool;
  const summary = `Step "${id}" of the recipe ${recipe?.name} called ${tool}, and ${ok ? 'succeeded' : 'failed'}.`;
  const edit = call && describeEdit(call);
  return `${summary}${edit ? ` ${edit}\n` : ' '}Its output, as data:\n${text}${more}`;
}
