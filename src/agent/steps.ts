import { formatDuration, formatTime } from '../config/duration.ts';
import { InputError } from '../config/errors.ts';
import { type FrozenRecipe, judgeStep, planStep, type RunVariables, renderText, type Step } from '../recipes/index.ts';
import type { Draft } from '../session/events.ts';
import { type Agent, type Call, lockHolder, type State } from '../session/state.ts';
import { ownName } from './active-extensions.ts';
import { type Context, recipeOf } from './context.ts';
import { end } from './endings.ts';
import { openTools } from './tools.ts';

/** Takes a recipe one step on: judges the call that has ended, or plans the next, or hands over to the prompt. */
export async function step(context: Context, agent: Agent): Promise<void> {
  const recipe = recipeOf(agent) as FrozenRecipe;
  const index = Object.keys(agent.results).length;

  if (index === 0 && !agent.stepCall && !agent.polling) await findTools(context, agent, recipe);

  await context.session.append((state): Draft[] => {
    const current = recipe.steps[index];
    const scope = scopeOf(state, agent);
    if (!current) return [{ type: 'prompted', agent: agent.id, ...renderText(recipe, scope) }];
    if (agent.stepCall) return judge(state, agent, recipe, index, context.clock.now());
    const plan = planStep(recipe, index, scope);
    const about = { agent: agent.id, step: current.id };
    if (plan.skip)
      return [{ type: 'step_ended', ...about, skipped: true, result: { ok: false, text: '', data: null } }];
    return [
      {
        type: 'step_called',
        ...about,
        call: `c${state.seq + 1}`,
        tool: current.tool,
        args: plan.args,
        polls: Boolean(current.poll),
      },
    ];
  });
}

/** A runbook must not stop halfway for a tool that was never there. */
async function findTools(context: Context, agent: Agent, { steps }: FrozenRecipe): Promise<void> {
  const needed = steps.slice(1).filter((one) => one.if === undefined && !one.continue_on_error);
  if (needed.length === 0 || steps.some(({ tool }) => tool.endsWith('manage_extensions'))) return;
  const table = await openTools(context, agent, 'run');
  for (const { id, tool } of needed) {
    const found = table.resolve(ownName(context.config, context.session.state, agent, tool));
    if ('error' in found) throw new InputError(`Nothing has run, because step "${id}" could not. ${found.error}`);
  }
}

/** Holds the recipe's lock until the run ends. */
export async function lock({ session, clock }: Context, agent: Agent): Promise<void> {
  const { lock: key = '', name: recipe } = recipeOf(agent) as FrozenRecipe;
  const { run } = session.state;
  // First, so that however the run ends it knows to let go.
  await session.append([{ type: 'lock_wanted', key }]);
  const note = `${run?.requester.name}, who has been running ${recipe} since ${formatTime(clock.now())} (session ${session.thread.id})`;
  const holder = await session.lock(key, note);
  if (holder) throw new InputError(`The lock "${key}" is held by ${holder}.`);
  await session.append((state) => (lockHolder(state, key) ? [] : [{ type: 'lock_taken', agent: agent.id, key }]));
}

function scopeOf({ run }: State, { results }: Agent): RunVariables {
  return { steps: results, requester: run?.requester, now: new Date(run?.startedAt ?? 0).toISOString() };
}

function judge(state: State, agent: Agent, recipe: FrozenRecipe, index: number, now: number): Draft[] {
  const { id, poll, assert, continue_on_error } = recipe.steps[index] as Step;
  const call = state.calls[agent.stepCall as string] as Call;
  const { outcome, text = '', data, by, reason } = call.result ?? {};
  const result = { ok: outcome === 'ok', text, data };
  const ended = { type: 'step_ended', agent: agent.id, step: id, result } as const;
  if (outcome === 'denied') {
    // When no person said no, a trigger that is denied is a trigger that does not work.
    const ending = state.run?.trigger && !by ? 'failed' : 'denied';
    return [
      ended,
      ...end(
        state,
        agent,
        ending,
        `Step "${id}" was denied${by ? ` by ${by.name}` : ''}${reason ? `: ${reason}` : '.'}`,
      ),
    ];
  }

  const scope = scopeOf(state, agent);
  const verdict = judgeStep(recipe, index, { ...scope, steps: { ...scope.steps, [id]: result } });
  if (poll && (result.ok ? !verdict.pass && verdict.kind === 'until' : agent.polling || outcome !== 'not_run')) {
    const deadline = (agent.polling?.since ?? now) + poll.timeoutMs;
    const until = Math.min(now + poll.everyMs, deadline);
    const last = result.ok && !verdict.pass ? verdict.message : text;
    if (now < deadline) return [{ type: 'step_waiting', agent: agent.id, step: id, until, why: last }];
    if (continue_on_error) return [{ ...ended, result: { ...result, ok: false }, goesOn: true }];
    return [
      ended,
      ...end(state, agent, 'check_failed', `Step "${id}" gave up after ${formatDuration(poll.timeoutMs)}. ${last}`),
    ];
  }
  // A write with no result may still be running, and nothing may be built on that.
  const mayGoOn = continue_on_error && (outcome !== 'unknown' || call.repeatable);
  if (!result.ok && !mayGoOn) return [ended, ...end(state, agent, 'failed', `Step "${id}" failed. ${text}`)];
  if (!verdict.pass) return [ended, ...end(state, agent, 'check_failed', `Step "${id}": ${verdict.message}`)];
  return [{ ...ended, checked: Boolean(assert || poll), goesOn: true }];
}
