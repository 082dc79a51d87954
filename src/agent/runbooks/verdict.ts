// What the result of a step's call means: go on, poll again, or end.

import { clip } from '../../common/text.ts';
import { formatDuration } from '../../config/duration.ts';
import { messageOf } from '../../config/errors.ts';
import type { Secrets } from '../../config/secrets.ts';
import type { RunVariables, Step, StepVerdict } from '../../recipes/index.ts';
import { checkStep, stepText } from '../../recipes/index.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import type { CallResult } from '../../session/calls.ts';
import type { Draft, DraftOf, Ending, StepAddress } from '../../session/events.ts';
import { resultOf, stoppedSteps, unknownWrite } from '../../session/execution.ts';
import type { State } from '../../session/state.ts';
import { isBlock, isInFinally, labelOf, stepAt } from '../../session/step-tree.ts';
import type { MoveContext } from '../context.ts';
import { end } from '../endings.ts';
import { patientDirectory } from '../look-ups.ts';
import { showResult } from './step-results.ts';
import type { StepEvents } from './steps/beginning.ts';
import { previewUndo } from './undo.ts';
import { definitionAt, recipeIn, withMaskedVariables, withVariables } from './variables.ts';

const MAX_PROBLEM_CHARS = 300;

interface Failure {
  ending: Ending;
  /** For the run's ending. */
  why: string;
  /** The same without the step's name, where that is shorter. */
  problem?: string;
}

/** Masked first, since half of a secret could no longer be found. */
export const shortProblem = ({ mask }: Pick<Secrets, 'mask'>, text: string): string =>
  clip(mask(text), MAX_PROBLEM_CHARS);

/** In `finally` the run has its ending already, and the other steps there still get their turn. */
export function failStep(
  { secrets }: MoveContext,
  state: State,
  agent: Agent,
  address: StepAddress,
  { ending, why, problem = why }: Failure,
  shown?: Shown,
): Draft[] {
  const ended = { type: 'step_ended', ...address, agent: agent.id, problem: shortProblem(secrets, problem) } as const;
  if (isInFinally(address)) return [{ ...ended, status: 'done' }];
  return [{ ...ended, status: 'failed', shown }, ...end(state, agent, ending, why, { hasBegun: true })];
}

export async function judgeStep(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { execution } = agent;
  const step = stepAt(execution, address);
  if (step?.status !== 'returned') return;
  await previewUndo({ ...context, directory: patientDirectory(context) }, agent, address);
  const events = await verdictOn(context, agent, address, step);
  const isDue = () => agent.execution === execution && (!execution.closing || isInFinally(address));
  await context.session.append((state) => (isDue() ? events(state) : []));
}

async function verdictOn(
  context: MoveContext,
  agent: Agent,
  address: StepAddress,
  step: StepState,
): Promise<StepEvents> {
  const definition = definitionAt(agent, address);
  const { poll, assert, continue_on_error } = definition;
  const { outcome, text, reason } = step.result as CallResult;
  const name = labelOf(agent.execution, address);
  const about = { ...address, agent: agent.id };
  const done = { type: 'step_ended', ...about, status: 'done' } as const;

  // Its result never came, so there is nothing for its `assert` to read.
  if (step.resolved?.resolution === 'took_effect') return () => [{ ...done, shown: resultOf(step) }];

  const shown = await shownOf(context, agent, definition, address, step);
  const fail =
    (failure: Failure): StepEvents =>
    (state) =>
      failStep(context, state, agent, address, failure, outcome === 'ok' ? shown : undefined);
  const denial = denialOf(context.session.state, definition, step, name);
  if (denial) return fail(denial);
  if (isBlock(definition)) return fail({ ending: 'failed', why: `Step "${name}" did not begin. ${reason}` });

  const verdict: StepVerdict =
    poll || assert
      ? await withVariables(context, agent, address, (variables) => checkStep(recipeIn(agent), definition, variables))
      : { pass: true };
  const isOk = outcome === 'ok';
  if (poll && (isOk ? !verdict.pass && verdict.kind === 'until' : step.polling || outcome !== 'not_run')) {
    const now = context.clock.now();
    const deadline = (step.polling?.since ?? now) + poll.timeoutMs;
    const last = isOk && !verdict.pass ? verdict.message : text;
    if (now < deadline)
      return () => [{ type: 'step_waiting', ...about, until: Math.min(now + poll.everyMs, deadline), why: last }];
    const gaveUp = `gave up after ${formatDuration(poll.timeoutMs)}. ${last}`;
    if (continue_on_error) return () => [{ ...done, shown, problem: shortProblem(context.secrets, `It ${gaveUp}`) }];
    return fail({ ending: 'check_failed', why: `Step "${name}" ${gaveUp}`, problem: `It ${gaveUp}` });
  }

  const error = (outcome === 'error' && reason) || text;
  return (state) => {
    // A write with no result may still be running, and nothing may be built on that.
    const isUnsure = () =>
      unknownWrite(agent.execution) || state.unknownWrites.some((write) => write.agent === step.call?.id);
    if (!isOk && (!continue_on_error || isUnsure()))
      return fail({ ending: 'failed', why: `Step "${name}" failed. ${error}`, problem: error })(state);
    if (!verdict.pass)
      return fail({ ending: 'check_failed', why: `Step "${name}": ${verdict.message}`, problem: verdict.message })(
        state,
      );
    const problem = isOk ? undefined : shortProblem(context.secrets, error);
    return [{ ...done, shown, problem, checked: Boolean(assert || poll) }];
  };
}

/** A denial inside the step's subagent is a denial of the step. */
function denialOf({ run }: State, { kind }: Step, step: StepState, name: string): Failure | undefined {
  const inner = step.subagent ? stoppedSteps(step.subagent.execution) : [];
  const denial = [step, ...inner].find(({ result }) => result?.outcome === 'denied')?.result;
  if (!denial) return undefined;
  const { by, reason, frozen } = denial;
  const said = `was ${kind === 'ask' && by ? 'cancelled' : 'denied'}${by ? ` by ${by.name}` : ''}${reason ? `: ${reason}` : '.'}`;
  // When no person and no freeze said no, a trigger that is denied is a trigger that does not work.
  const ending = run?.trigger && !by && !frozen ? 'failed' : 'denied';
  return { ending, why: `Step "${name}" ${said}`, problem: `It ${said}` };
}

type Shown = DraftOf<'step_ended'>['shown'];

/** What to post of a step. A template that fails must not fail a write that ran. */
async function shownOf(
  context: MoveContext,
  agent: Agent,
  definition: Step,
  address: StepAddress,
  step: StepState,
): Promise<Shown> {
  const isInBlock = (address.within?.length ?? 0) > Number(isInFinally(address));
  const { show = definition.kind === 'call' && !isInBlock } = definition;
  if (show === false) return undefined;
  if (show === true) return showResult(context, agent.execution, step);
  const render = (variables: RunVariables) => stepText(recipeIn(agent), definition, 'show', variables);
  return { text: await withMaskedVariables(context, agent, address, render).catch(messageOf) };
}
