// What the result of a step's call means: go on, poll again, or end.
import { formatDuration } from '../config/duration.ts';
import { messageOf } from '../config/errors.ts';
import type { Secrets } from '../config/secrets.ts';
import { checkStep, type RunVariables, type Step, stepText } from '../recipes/index.ts';
import type { Draft, Ending, StepAddress, StepResult } from '../session/events.ts';
import { stoppedSteps, unknownWrite } from '../session/execution.ts';
import type { Agent, State, StepState } from '../session/state.ts';
import { isInFinally, labelOf, stepAt } from '../session/step-tree.ts';
import type { MoveContext } from './context.ts';
import { end } from './endings.ts';
import { definitionAt, recipeIn, variablesAt } from './step-variables.ts';

export async function judgeStep(
  { session, clock, secrets }: MoveContext,
  agent: Agent,
  address: StepAddress,
): Promise<void> {
  await session.append((state) => {
    const isDue =
      stepAt(agent.execution, address)?.status === 'returned' && (!agent.execution.closing || isInFinally(address));
    return isDue ? verdictOn(state, agent, address, clock.now(), secrets) : [];
  });
}

/** In `finally` the run has its ending already, and the other steps there still get their turn. */
export function failStep(
  state: State,
  agent: Agent,
  address: StepAddress,
  result: StepResult,
  ending: Ending,
  why: string,
  shown?: string,
): Draft[] {
  const ended = { type: 'step_ended', ...address, agent: agent.id, result, shown } as const;
  if (isInFinally(address)) return [{ ...ended, result: { ...result, ok: false, text: why }, goesOn: true, shown: '' }];
  return [ended, ...end(state, agent, ending, why, { hasBegun: true })];
}

function verdictOn(state: State, agent: Agent, address: StepAddress, now: number, secrets: Secrets): Draft[] {
  const step = definitionAt(agent, address);
  const { poll, assert, continue_on_error } = step;
  const { call, polling, resolved, subagent } = stepAt(agent.execution, address) as StepState;
  const { outcome, text = '', data } = call?.result ?? {};
  const result = { ok: outcome === 'ok', text, data };
  const name = labelOf(agent.execution, address);
  const outer = variablesAt(state, agent, address);
  const variables = { ...outer, steps: { ...outer.steps, [step.id]: result } };
  const fail = (ending: Ending, why: string) =>
    failStep(state, agent, address, result, ending, why, shownOf(agent, step, address, secrets, variables));
  const ended = (shown = shownOf(agent, step, address, secrets, variables)) =>
    ({ type: 'step_ended', ...address, agent: agent.id, result, goesOn: true, shown }) as const;

  // Its result never came, so there is nothing for its `assert` to read.
  if (resolved?.resolution === 'took_effect') {
    const said = `Its result never came. ${resolved.by.name} confirmed that it took effect.`;
    return [{ ...ended(''), shown: undefined, result: { ok: true, text: said, data: undefined } }];
  }
  // A denial inside the step's subagent is a denial of the step.
  const inner = subagent ? stoppedSteps(subagent.execution).map((one) => one.call) : [];
  const denial = [call, ...inner].find((one) => one?.result?.outcome === 'denied')?.result;
  if (denial) {
    const { by, reason, frozen } = denial;
    // When no person and no freeze said no, a trigger that is denied is a trigger that does not work.
    const ending = state.run?.trigger && !by && !frozen ? 'failed' : 'denied';
    return fail(
      ending,
      `Step "${name}" was ${call?.own === 'ask' && by ? 'cancelled' : 'denied'}${by ? ` by ${by.name}` : ''}${reason ? `: ${reason}` : '.'}`,
    );
  }
  if (call?.own === 'plan') return fail('failed', `Step "${name}" did not begin. ${call.result?.reason}`);

  const verdict = checkStep(recipeIn(agent), step, variables);
  if (poll && (result.ok ? !verdict.pass && verdict.kind === 'until' : polling || outcome !== 'not_run')) {
    const deadline = (polling?.since ?? now) + poll.timeoutMs;
    const until = Math.min(now + poll.everyMs, deadline);
    const last = result.ok && !verdict.pass ? verdict.message : text;
    if (now < deadline) return [{ type: 'step_waiting', ...address, agent: agent.id, until, why: last }];
    if (continue_on_error) return [{ ...ended(), result: { ...result, ok: false } }];
    return fail('check_failed', `Step "${name}" gave up after ${formatDuration(poll.timeoutMs)}. ${last}`);
  }
  // A write with no result may still be running, and nothing may be built on that.
  const isUnsure = unknownWrite(agent.execution) || state.unknownWrites.some((write) => write.agent === call?.id);
  if (!result.ok && (!continue_on_error || isUnsure))
    return fail('failed', `Step "${name}" failed. ${(outcome === 'error' && call?.result?.reason) || text}`);
  if (!verdict.pass) return fail('check_failed', `Step "${name}": ${verdict.message}`);
  return [{ ...ended(), checked: Boolean(assert || poll) }];
}

/** What to post of a step, where that is not simply its result. A template that fails must not fail a write that ran. */
function shownOf(
  agent: Agent,
  step: Step,
  address: StepAddress,
  secrets: Secrets,
  variables: RunVariables,
): string | undefined {
  const isInBlock = (address.within?.length ?? 0) > Number(isInFinally(address));
  const { show = Boolean(step.tool) && !isInBlock } = step;
  if (typeof show === 'boolean') return show ? undefined : '';
  try {
    return stepText(recipeIn(agent), step, 'show', secrets.maskKnown(variables));
  } catch (error) {
    return messageOf(error);
  }
}
