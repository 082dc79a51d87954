// What the result of a step's call means: go on, poll again, or end.

import { clip } from '../../common/text.ts';
import { formatDuration } from '../../config/duration.ts';
import { messageOf } from '../../config/errors.ts';
import type { Secrets } from '../../config/secrets/index.ts';
import type { RunVariables, Step, StepVerdict } from '../../recipes/index.ts';
import { checkStep, stepText } from '../../recipes/index.ts';
import type { Agent, StepState } from '../../session/agents.ts';
import type { CallResult } from '../../session/calls.ts';
import { hasUndosLeft } from '../../session/clean-up.ts';
import type { Draft, DraftOf, Ending, StepAddress } from '../../session/events.ts';
import { resultOf, stoppedSteps, unknownWrite } from '../../session/execution.ts';
import { type Iteration, iterationToGiveUp, mayGoOn } from '../../session/iterations.ts';
import type { State } from '../../session/state.ts';
import { mainAgent } from '../../session/state.ts';
import { isBlock, isInFinally, isWithin, labelOf, PLAN, stepAt } from '../../session/step-tree.ts';
import { openWindows } from '../../session/windows.ts';
import { patientDirectory } from '../calls/look-ups.ts';
import type { MoveContext } from '../context.ts';
import { end, withdrawCalls } from '../endings.ts';
import { definitionAt, recipeAt } from './scope.ts';
import { showResult } from './step-results.ts';
import type { StepEvents } from './steps/beginning.ts';
import { missed } from './too-late.ts';
import { previewUndo } from './undo.ts';
import { withMaskedVariables, withVariables } from './variables.ts';

const MAX_PROBLEM_CHARS = 300;

interface Failure {
  ending: Ending;
  /** For the run's ending. */
  why: string;
  /** The same without the step's name, where that is shorter. */
  problem?: string;
  /** No loop may go on after it. */
  isFinal?: boolean;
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
  { ending, why, problem = why, isFinal }: Failure,
  shown?: Shown,
): Draft[] {
  const ended = { type: 'step_ended', ...address, agent: agent.id, problem: shortProblem(secrets, problem) } as const;
  if (isInFinally(address)) return [{ ...ended, status: 'done' }];
  const iteration = !isFinal && iterationToGiveUp(agent.execution, address);
  if (iteration) return [{ ...ended, status: 'failed', shown }, ...giveUp(state, agent, iteration)];
  return [{ ...ended, status: 'failed', shown }, ...end(state, agent, ending, why, { hasBegun: true })];
}

/** What waits in the iteration, beside the step that failed, never begins. */
const giveUp = (state: State, agent: Agent, iteration: Iteration): Draft[] => [
  ...withdrawCalls(state, agent, (address) => isWithin(address, iteration, iteration.index)),
  { type: 'iteration_failed', ...iteration, agent: agent.id },
];

export async function judgeStep(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { execution } = agent;
  const step = stepAt(execution, address);
  if (step?.status !== 'returned') return;
  await previewUndo({ ...context, directory: patientDirectory(context) }, agent, address);
  const events = await verdictOn(context, agent, address, step);
  const isDue = () => agent.execution === execution && mayGoOn(execution, address);
  await context.session.append((state) => (isDue() ? events(state) : []));
}

async function verdictOn(
  context: MoveContext,
  agent: Agent,
  address: StepAddress,
  step: StepState,
): Promise<StepEvents> {
  const definition = definitionAt(agent, address);
  const { poll, tries, assert, continue_on_error } = definition;
  const { outcome, text, reason } = step.result as CallResult;
  const label = labelOf(agent.execution, address);
  const name = address.step === PLAN ? label.replace(/^t/, 'T') : `Step "${label}"`;
  const about = { ...address, agent: agent.id };
  const done = { type: 'step_ended', ...about, status: 'done' } as const;

  // Its result never came, so there is nothing for its `assert` to read.
  if (step.resolved?.resolution === 'took_effect') return () => [{ ...done, shown: resultOf(step) }];

  const shown = await shownOf(context, agent, definition, address, step);
  // A write with no result may still be running, and nothing may be built on that.
  const isUnsure = (state: State) =>
    Boolean(unknownWrite(agent.execution)) || state.unknownWrites.some((write) => write.agent === step.call?.id);
  const leftUndos =
    step.subagent && (hasUndosLeft(step.subagent.execution) || step.subagent.execution.closing?.offer === 'declined');
  const fail =
    (failure: Failure): StepEvents =>
    (state) =>
      failStep(
        context,
        state,
        agent,
        address,
        { isFinal: isUnsure(state) || leftUndos, ...failure },
        outcome === 'ok' ? shown : undefined,
      );
  const denial = denialOf(context.session.state, definition, step, name);
  if (denial) return fail({ ...denial, isFinal: true });
  if (isBlock(definition)) return fail({ ending: 'failed', why: `${name} did not begin. ${reason}`, isFinal: true });
  const windows = outcome === 'ok' ? [] : openWindows(context.session.state, agent.id, address);
  const closed = windows.find(({ until }) => context.clock.now() >= until);
  if (closed && (outcome === 'not_run' || step.subagent)) {
    const went = step.subagent ? 'did not finish' : step.hasErred ? 'failed, and was not sent again' : 'was not sent';
    const problem = [missed(closed), step.tried && step.polling?.why].filter(Boolean).join('\n');
    return fail({ ending: 'failed', why: `${name} ${went}. ${problem}`, problem, isFinal: true });
  }

  const verdict: StepVerdict =
    poll || assert
      ? await withVariables(context, agent, address, (variables) =>
          checkStep(recipeAt(agent, address), definition, variables),
        )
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
    return fail({ ending: 'check_failed', why: `${name} ${gaveUp}`, problem: `It ${gaveUp}` });
  }

  const error = (outcome === 'error' && reason) || text;
  return (state) => {
    const tried = (step.tried ?? 0) + 1;
    if (tries && tried < tries.count && !isOk && outcome !== 'unknown' && !isUnsure(state)) {
      const why = `Try ${tried} of ${tries.count} failed. ${shortProblem(context.secrets, error)}`;
      return [{ type: 'step_waiting', ...about, until: context.clock.now() + tries.everyMs, why, tried }];
    }
    const failed = tried > 1 ? `failed, on try ${tried} of ${tries?.count}` : 'failed';
    if (!isOk && (!continue_on_error || isUnsure(state)))
      return fail({ ending: 'failed', why: `${name} ${failed}. ${error}`, problem: error })(state);
    if (!verdict.pass)
      return fail({ ending: 'check_failed', why: `${name}: ${verdict.message}`, problem: verdict.message })(state);
    const problem = isOk ? undefined : shortProblem(context.secrets, error);
    return [{ ...done, shown, problem, checked: Boolean(assert || poll) }];
  };
}

/** A denial inside the step's subagent is a denial of the step. */
function denialOf(state: State, { kind }: Step, step: StepState, name: string): Failure | undefined {
  const inner = step.subagent ? stoppedSteps(step.subagent.execution) : [];
  const denial = [step, ...inner].find(({ result }) => result?.outcome === 'denied')?.result;
  if (!denial) return undefined;
  const { by, reason, frozen } = denial;
  const said = `was ${kind === 'ask' && by ? 'cancelled' : 'denied'}${by ? ` by ${by.name}` : ''}${reason ? `: ${reason}` : '.'}`;
  // When no person and no freeze said no, a trigger that is denied is a trigger that does not work. A caller is there to be told.
  const isUnwatched = state.run?.trigger && !mainAgent(state).execution.via;
  const ending = isUnwatched && !by && !frozen ? 'failed' : 'denied';
  return { ending, why: `${name} ${said}`, problem: `It ${said}` };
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
  const render = (variables: RunVariables) => stepText(recipeAt(agent, address), definition, 'show', variables);
  return { text: await withMaskedVariables(context, agent, address, render).catch(messageOf) };
}
