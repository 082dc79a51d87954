// The move that begins a step, whatever its kind.
import { responsibleFor } from '../approval/requesters.ts';
import { parseDuration } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import type { Tool } from '../extensions/index.ts';
import {
  checkStep,
  filtersItems,
  itemsOf,
  type RunVariables,
  renderText,
  type Step,
  stepArguments,
  stepRuns,
  stepText,
  toolTemplates,
} from '../recipes/index.ts';
import type { Draft, StepAddress } from '../session/events.ts';
import { fixedArguments } from '../session/execution.ts';
import type { Agent, State, StepState } from '../session/state.ts';
import { blocksAround, isBlock, isInFinally, labelOf, stepAt } from '../session/step-tree.ts';
import { configuredToolName } from './active-extensions.ts';
import type { MoveContext } from './context.ts';
import { notRun } from './endings.ts';
import { definitionAt, MAX_TURNS, recipeIn, variablesAt } from './step-variables.ts';
import { failStep } from './step-verdict.ts';
import { openTools } from './tools.ts';

/** Of a loop and the loops around it together. */
const NO_RESULT = { ok: true, text: '', data: null };

/** A step that is about to begin. `about` goes in each of its events. */
interface Beginning {
  agent: Agent;
  step: Step;
  begun?: StepState;
  variables: RunVariables;
  about: StepAddress & { agent: string; title?: string };
}

type Events = (state: State) => Draft[];

export async function startStep(context: MoveContext, agent: Agent, address: StepAddress): Promise<void> {
  const { session } = context;
  const { execution } = agent;
  const events = await eventsOf(context, agent, address).catch((error): Events => {
    // At the top, the run ends with nothing begun.
    if (!(error instanceof InputError) || !address.within?.length) throw error;
    const result = { ok: false, text: error.message, data: null };
    return (state) => failStep(state, agent, address, result, 'failed', error.message);
  });
  // Another turn may have failed meanwhile.
  await session.append((state) =>
    agent.execution === execution && (!execution.closing || isInFinally(address)) ? events(state) : [],
  );
}

async function eventsOf(context: MoveContext, agent: Agent, address: StepAddress): Promise<Events> {
  const recipe = recipeIn(agent);
  const step = definitionAt(agent, address);
  const variables = variablesAt(context.session.state, agent, address);
  const begun = stepAt(agent.execution, address);
  const isUnderWay = begun && (fixedArguments(begun) || (step.wait && begun.polling));
  const runs = Boolean(isUnderWay) || filtersItems(step) || stepRuns(recipe, step, variables);
  if (step === recipe.steps[0] && !isUnderWay && !begun?.polling) await checkLaterTools(context, agent);
  if (!runs)
    return () => [
      { type: 'step_ended', ...address, agent: agent.id, skipped: true, result: { ...NO_RESULT, ok: false } },
    ];
  const title =
    step.title &&
    context.secrets
      .mask(stepText(recipe, step, 'title', variables))
      .trim()
      .slice(0, 200);
  const beginning = {
    agent,
    step,
    begun,
    variables,
    about: { ...address, agent: agent.id, title: title || undefined },
  };
  if (isBlock(step)) return startBlock(beginning);
  if (step.tool) return callTool(context, beginning, step.tool);
  if (step.wait) return wait(beginning, context.clock.now());
  return step.ask ? ask(beginning, context.clock.now()) : check(beginning);
}

function startBlock({ agent, step, variables, about }: Beginning): Events {
  const items = itemsOf(recipeIn(agent), step, variables);
  const sizes = blocksAround(about).map((block) => stepAt(agent.execution, block)?.block?.items.length ?? 1);
  if (sizes.reduce((product, size) => product * size, items.length) > MAX_TURNS)
    throw new InputError(
      `Step "${step.id}" and the loops around it are over the limit of ${MAX_TURNS} turns together.`,
    );
  return () => [{ type: 'block_started', ...about, items }];
}

async function callTool(
  context: MoveContext,
  { agent, step, begun, variables, about }: Beginning,
  name: string,
): Promise<Events> {
  const tool = (await resolveTools(context, agent, [name]))(name);
  const args =
    (begun && fixedArguments(begun)) ??
    stepArguments(recipeIn(agent), step, variables, 'error' in tool ? undefined : tool.shellArgument);
  return ({ seq }) => {
    const call = `c${seq + 1}`;
    const called: Draft = { type: 'step_called', ...about, call, tool: name, args, polls: Boolean(step.poll) };
    // Arguments that were rendered without knowing their tool must not reach it, should it come back.
    return 'error' in tool ? [called, notRun(call, name, tool.error)] : [called];
  };
}

/** Connects what `names` need, and gives the means to look them up as a recipe writes them. */
export async function resolveTools(context: MoveContext, agent: Agent, names: string[]) {
  const nameOf = (tool: string) => configuredToolName(context.config, context.session.state, agent, tool);
  const table = await openTools(context, agent, 'run', { toCall: names.map(nameOf) });
  return (name: string) => table.resolve(nameOf(name));
}

function wait({ agent, step, begun, variables, about }: Beginning, now: number): Events {
  if (begun?.polling && now >= begun.polling.until)
    return () => [{ type: 'step_ended', ...about, result: NO_RESULT, goesOn: true }];
  const written = stepText(recipeIn(agent), step, 'wait', variables);
  const ms = parseDuration(written);
  if (!ms) throw new InputError(`Step "${step.id}" cannot wait for "${written}". It must be a time such as 90s or 5m.`);
  return () => [{ type: 'step_waiting', ...about, until: now + ms, why: '' }];
}

function ask({ agent, step, variables, about }: Beginning, now: number): Events {
  const text = stepText(recipeIn(agent), step, 'ask', variables);
  const schema = step.parameters && toolTemplates.schemaOf(step.parameters);
  const expiresAt = step.expires === undefined ? undefined : now + (parseDuration(step.expires) ?? 0);
  return (state) => {
    const call = `c${state.seq + 1}`;
    const askedOf = step.by ?? responsibleFor(state);
    const nobody = {
      ...notRun(call, 'ask', 'This unattended run has no "by" group to ask.'),
      outcome: 'denied',
    } as const;
    return [
      { type: 'step_called', ...about, call, tool: 'ask', args: {}, own: 'ask' },
      askedOf.length > 0 ? { type: 'question_asked', call, question: { text, schema, askedOf, expiresAt } } : nobody,
    ];
  };
}

function check({ agent, step, variables, about }: Beginning): Events {
  const verdict = checkStep(recipeIn(agent), step, variables);
  if (verdict.pass) return () => [{ type: 'step_ended', ...about, result: NO_RESULT, checked: true, goesOn: true }];
  const why = `Step "${about.title ?? labelOf(agent.execution, about)}": ${verdict.message}`;
  return (state) =>
    failStep(state, agent, about, { ok: false, text: verdict.message, data: null }, 'check_failed', why);
}

/** The tools that are called, or that undo, whatever the steps before them return. */
const certainCalls = (steps: Step[]): { id: string; tool: string }[] =>
  steps
    .filter((step) => step.if === undefined && !step.continue_on_error)
    .flatMap(({ id, tool, undo, steps: inner = [] }) => [
      ...[tool ?? [], undo?.tool ?? []].flat().map((one) => ({ id, tool: one })),
      ...certainCalls(inner),
    ]);

/** A runbook must not stop halfway for a tool that was never there. */
async function checkLaterTools(context: MoveContext, agent: Agent): Promise<void> {
  const { steps, finally: last = [] } = recipeIn(agent);
  const calls = certainCalls([...steps, ...last]);
  const resolve = await resolveTools(
    context,
    agent,
    calls.map(({ tool }) => tool),
  );
  if (steps.some(({ tool }) => tool && (resolve(tool) as Partial<Tool>).changesTools)) return;
  for (const { id, tool } of calls) {
    const found = resolve(tool);
    // The first call fails by itself, and can then be retried.
    const isFirst = id === steps[0]?.id && tool === steps[0].tool;
    if ('error' in found && !isFirst)
      throw new InputError(`Nothing has run, because step "${id}" could not. ${found.error}`);
  }
}

/** The steps are done, so the recipe's text can be rendered with their results. */
export async function prompt({ session, secrets }: MoveContext, agent: Agent): Promise<void> {
  // Masked first, since a filter could leave a secret in a form that is no longer found.
  await session.append((state) => [
    { type: 'prompted', agent: agent.id, ...renderText(recipeIn(agent), secrets.maskKnown(variablesAt(state, agent))) },
  ]);
}
