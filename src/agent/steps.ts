// The moves that take a recipe's execution from one step to the next.
import { formatDuration, formatTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import type { Tool, ToolTable } from '../extensions/index.ts';
import {
  checkStep,
  type FrozenRecipe,
  type RunVariables,
  renderText,
  type Step,
  stepArguments,
  stepRuns,
} from '../recipes/index.ts';
import type { Draft, Ending } from '../session/events.ts';
import { currentStep, fixedArguments, innermostStep, stepResults, unknownWrite } from '../session/execution.ts';
import { type Agent, lockHolder, type State, type StepState } from '../session/state.ts';
import { configuredToolName } from './active-extensions.ts';
import type { MoveContext } from './context.ts';
import { end, notRun } from './endings.ts';
import { openTools } from './tools.ts';

const recipeIn = ({ execution }: Agent) => execution.recipe as FrozenRecipe;

function stepAt(agent: Agent): Step {
  const { position } = agent.execution;
  const step = recipeIn(agent).steps.find(({ id }) => position.at === 'step' && id === position.step);
  if (!step) throw new InputError('This run is at a step that its recipe does not have. Run the recipe anew.');
  return step;
}

function runVariablesOf({ run }: State, { execution }: Agent): RunVariables {
  return { steps: stepResults(execution), requester: run?.requester, now: new Date(run?.startedAt ?? 0).toISOString() };
}

/** Skips the step, or makes its call. */
export async function callStep(context: MoveContext, agent: Agent): Promise<void> {
  const { session } = context;
  const [recipe, step, variables] = [recipeIn(agent), stepAt(agent), runVariablesOf(session.state, agent)];
  const about = { agent: agent.id, step: step.id };
  const begun = currentStep(agent.execution);
  const fixed = begun && fixedArguments(begun);
  const runs = Boolean(fixed) || stepRuns(recipe, step, variables);
  const isStart = step === recipe.steps[0] && !begun?.polling && !fixed;
  const nameOf = (tool: string) => configuredToolName(context.config, session.state, agent, tool);
  const toCall = [...(runs ? [step] : []), ...(isStart ? recipe.steps.filter(mustRun) : [])].map(({ tool }) =>
    nameOf(tool),
  );
  const table = await openTools(context, agent, 'run', { toCall });
  const resolve = (name: string) => table.resolve(nameOf(name));
  if (isStart) checkLaterTools(recipe, resolve);

  if (!runs) {
    const result = { ok: false, text: '', data: null };
    return void (await session.append([{ type: 'step_ended', ...about, skipped: true, result }]));
  }
  const tool = resolve(step.tool);
  const args = fixed ?? stepArguments(recipe, step, variables, 'error' in tool ? undefined : tool.shellArgument);
  await session.append(({ seq }): Draft[] => {
    const call = `c${seq + 1}`;
    const called: Draft = { type: 'step_called', ...about, call, tool: step.tool, args, polls: Boolean(step.poll) };
    // Arguments that were rendered without knowing their tool must not reach it, should it come back.
    return 'error' in tool ? [called, notRun(call, step.tool, tool.error)] : [called];
  });
}

const mustRun = (step: Step) => step.if === undefined && !step.continue_on_error;

/** A runbook must not stop halfway for a tool that was never there. */
function checkLaterTools({ steps }: FrozenRecipe, resolve: ToolTable['resolve']): void {
  const found = steps.map(({ tool }) => resolve(tool));
  if (found.some((tool) => (tool as Partial<Tool>).changesTools)) return;
  for (const [index, step] of steps.entries()) {
    const tool = found[index];
    if (index > 0 && mustRun(step) && tool && 'error' in tool)
      throw new InputError(`Nothing has run, because step "${step.id}" could not. ${tool.error}`);
  }
}

/** Decides what the result of the step's call means: go on, poll again, or end. */
export async function judgeStep({ session, clock }: MoveContext, agent: Agent): Promise<void> {
  await session.append((state) => verdictOn(state, agent, clock.now()));
}

function verdictOn(state: State, agent: Agent, now: number): Draft[] {
  const step = stepAt(agent);
  const { id, poll, assert, continue_on_error } = step;
  const { call, polling, resolved } = currentStep(agent.execution) as StepState;
  const { outcome, text = '', data } = call?.result ?? {};
  const result = { ok: outcome === 'ok', text, data };
  const ended = { type: 'step_ended', agent: agent.id, step: id, result } as const;
  const endRun = (ending: Ending, why: string) => [ended, ...end(state, agent, ending, why)];

  // Its result never came, so there is nothing for its `assert` to read.
  if (resolved?.resolution === 'took_effect') {
    const said = `Its result never came. ${resolved.by.name} confirmed that it took effect.`;
    return [{ ...ended, result: { ok: true, text: said, data: undefined }, goesOn: true }];
  }
  // A denial inside the step's subagent is a denial of the step.
  const denial = [call, innermostStep(agent.execution)?.call].find((one) => one?.result?.outcome === 'denied')?.result;
  if (denial) {
    const { by, reason } = denial;
    // When no person said no, a trigger that is denied is a trigger that does not work.
    const ending = state.run?.trigger && !by ? 'failed' : 'denied';
    return endRun(ending, `Step "${id}" was denied${by ? ` by ${by.name}` : ''}${reason ? `: ${reason}` : '.'}`);
  }

  const variables = runVariablesOf(state, agent);
  const verdict = checkStep(recipeIn(agent), step, { ...variables, steps: { ...variables.steps, [id]: result } });
  if (poll && (result.ok ? !verdict.pass && verdict.kind === 'until' : polling || outcome !== 'not_run')) {
    const deadline = (polling?.since ?? now) + poll.timeoutMs;
    const until = Math.min(now + poll.everyMs, deadline);
    const last = result.ok && !verdict.pass ? verdict.message : text;
    if (now < deadline) return [{ type: 'step_waiting', agent: agent.id, step: id, until, why: last }];
    if (continue_on_error) return [{ ...ended, result: { ...result, ok: false }, goesOn: true }];
    return endRun('check_failed', `Step "${id}" gave up after ${formatDuration(poll.timeoutMs)}. ${last}`);
  }
  // A write with no result may still be running, and nothing may be built on that.
  const isUnsure = unknownWrite(agent.execution) || state.unknownWrites.some((write) => write.agent === call?.id);
  const mayGoOn = continue_on_error && !isUnsure;
  if (!result.ok && !mayGoOn)
    return endRun('failed', `Step "${id}" failed. ${(outcome === 'error' && call?.result?.reason) || text}`);
  if (!verdict.pass) return endRun('check_failed', `Step "${id}": ${verdict.message}`);
  return [{ ...ended, checked: Boolean(assert || poll), goesOn: true }];
}

/** The steps are done, so the recipe's text can be rendered with their results. */
export async function prompt({ session, secrets }: MoveContext, agent: Agent): Promise<void> {
  // Masked first, since a filter could leave a secret in a form that is no longer found.
  await session.append((state) => [
    {
      type: 'prompted',
      agent: agent.id,
      ...renderText(recipeIn(agent), secrets.maskKnown(runVariablesOf(state, agent))),
    },
  ]);
}

/** Holds the recipe's lock until the run ends. */
export async function lock({ session, clock }: MoveContext, agent: Agent): Promise<void> {
  const { lock: key = '', name: recipe } = recipeIn(agent);
  const { run } = session.state;
  // First, so that however the run ends it knows to let go.
  await session.append([{ type: 'lock_wanted', key }]);
  const note = `${run?.requester.name}, who has been running ${recipe} since ${formatTime(clock.now())} (session ${session.thread.id})`;
  const holder = await session.lock(key, note);
  if (holder) throw new InputError(`The lock "${key}" is held by ${holder}.`);
  await session.append((state) => (lockHolder(state, key) ? [] : [{ type: 'lock_taken', agent: agent.id, key }]));
}
