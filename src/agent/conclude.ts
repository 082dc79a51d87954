import type { ResolvedRecipe, Retry } from '../recipes/index.ts';
import type { Agent } from '../session/agents.ts';
import type { Call, ToolCall } from '../session/calls.ts';
import { toleratedIn } from '../session/changes.ts';
import { servesCleanUp } from '../session/clean-up.ts';
import { type Draft, type Ending, MAIN } from '../session/events.ts';
import { endedOnCheck } from '../session/execution.ts';
import type { State } from '../session/state.ts';
import { nextCallId } from '../session/state.ts';
import { storeResult } from './calls/results.ts';
import { type MoveContext, runningRecipe } from './context.ts';
import { beginClosing, end, finish, UNKNOWN_ADVICE } from './endings.ts';
import { withOutputs } from './runbooks/step-results.ts';
import { FINAL_OUTPUT } from './session-tools/final-output.ts';
import { CHECK_TOOL } from './tools/active-extensions.ts';

const MAX_NUDGES = 3;

/** An agent has no more to do. It ends, unless its recipe wants a final output or has checks to pass. */
export async function conclude(context: MoveContext, agent: Agent): Promise<void> {
  const { session } = context;
  const { state } = session;
  const recipe = runningRecipe(state, agent);
  const worked = agent.modelTurns > 0 || agent.execution.steps.length > 0;
  const outcome =
    (recipe?.response && nudge(state, agent)) ||
    (worked && recipe?.retry ? check(state, agent, recipe, recipe.retry) : undefined);
  if (Array.isArray(outcome)) return void (await session.append(outcome));

  const wasChecked = outcome ? outcome === 'passed' : endedOnCheck(agent.execution) && agent.modelTurns === 0;
  // A run that went on from a check that failed has not passed, whatever came after.
  const ending = wasChecked && !toleratedIn(agent.execution).some(({ isCheck }) => isCheck) ? 'passed' : 'finished';
  const unmade = ending === 'finished' && agent.id === MAIN && agent.execution.via && unmadeWrite(state);
  if (unmade) return void (await session.append(end(state, agent, unmade.ending, unmade.reason)));
  const closing = beginClosing(state, agent, ending);
  await (closing ? session.append(closing) : succeed(context, agent, ending));
}

/** A pipeline goes by the ending alone, so a model's write that did not get through must not end as `finished`. */
function unmadeWrite({ calls }: State): { ending: Ending; reason: string } | undefined {
  const writes = Object.values(calls).filter((call) => call.kind === 'model' && !call.readOnly) as ToolCall[];
  const lastOfEach = [...new Map(writes.map((call) => [call.tool, call])).values()];
  const unknown = writes.find(({ result }) => result?.outcome === 'unknown');
  if (unknown) return { ending: 'failed', reason: `The outcome of ${unknown.tool} is unknown. ${UNKNOWN_ADVICE}` };
  const denied = lastOfEach.find(({ result }) => result?.outcome === 'denied');
  return denied && { ending: 'denied', reason: `The model's last call of ${denied.tool} was denied.` };
}

/** Ends the run, or gives a subagent's answer to its caller. */
export async function succeed(context: MoveContext, agent: Agent, ending: Ending): Promise<void> {
  const { session, secrets } = context;
  const { state } = session;
  if (agent.id === MAIN) return void (await session.append((now) => finish(now, agent, { ending })));
  if (servesCleanUp(state, agent) && toleratedIn(agent.execution).length > 0)
    return void (await session.append(finish(state, agent, { ending: 'failed', reason: 'Some of its steps failed.' })));
  const call = state.calls[agent.id] as ToolCall;
  const data = agent.output ? agent.output.value : agent.execution.outputs;
  const text = agent.output ? JSON.stringify(data) : await finalText(context, agent);
  const problem = !text.trim()
    ? 'It gave no answer.'
    : agent.truncated && `Its answer was cut off after: ${secrets.mask(text).slice(-2000)}`;
  if (problem) return void (await session.append(finish(state, agent, { ending: 'failed', reason: problem })));
  const result = await storeResult(context, call, { text, data });
  await session.append([{ type: 'call_finished', call: call.id, tool: call.tool, outcome: 'ok', ...result }]);
}

function nudge(state: State, agent: Agent): Draft[] | undefined {
  if (agent.output || agent.modelTurns === 0) return undefined;
  if (agent.nudges >= MAX_NUDGES)
    return end(state, agent, 'failed', 'The model gave no final output that fits the schema.');
  return [
    { type: 'nudged', agent: agent.id, text: `The task is not finished until you call ${FINAL_OUTPUT}. Call it now.` },
  ];
}

/** The checks of one attempt run in order, then `on_failure` if one failed and another attempt is left. */
function check(state: State, agent: Agent, recipe: ResolvedRecipe, retry: Retry): Draft[] | Ending {
  const made = Object.values(state.calls).filter(
    (call) => call.kind === 'check' && call.agent === agent.id && call.attempt === agent.execution.attempt,
  );
  const failed = made.find(({ result }) => result?.outcome !== 'ok');
  const run = (command: string, timeout_secs: number): Draft[] => [
    {
      type: 'check_called',
      agent: agent.id,
      call: nextCallId(state),
      tool: CHECK_TOOL,
      args: { command, timeout_secs },
    },
  ];
  if (!failed) {
    const next = retry.checks[made.length];
    return next ? run(next.command, retry.timeout_seconds) : made.length > 0 ? 'passed' : 'finished';
  }

  const said = (call: Call) =>
    `${call === failed ? `check ${made.indexOf(call) + 1}` : 'it'} said: ${call.result?.text.slice(-1000)}`;
  const last = made.at(-1) as Call;
  if (failed.result?.outcome !== 'error')
    return end(state, agent, 'failed', `The run could not be checked: ${said(failed)}`);
  if (agent.execution.attempt > retry.max_retries)
    return end(state, agent, 'check_failed', `After ${agent.execution.attempt} attempts, ${said(failed)}`);
  if (retry.on_failure && last === failed) return run(retry.on_failure, retry.on_failure_timeout_seconds);
  if (last !== failed && last.result?.outcome !== 'ok')
    return end(state, agent, 'check_failed', `on_failure failed too, and ${said(last)}`);
  return [
    {
      type: 'attempt_repeated',
      agent: agent.id,
      reason: said(failed),
      steps: recipe.steps.length > 0 && agent.modelTurns === 0,
    },
  ];
}

/** The model's last text or, for a recipe of steps alone, what they returned. */
async function finalText(context: MoveContext, { history, modelTurns, execution }: Agent): Promise<string> {
  const last = history.at(-1);
  if (modelTurns === 0) {
    const notes = (await withOutputs(context, history))
      .map((message) => (message.kind === 'note' ? message.text : ''))
      .join('\n\n');
    return notes || (execution.steps.some(({ status }) => status === 'done') ? 'Its steps are done.' : '');
  }
  return last?.kind === 'reply' ? last.parts.map((part) => (part.type === 'text' ? part.text : '')).join('') : '';
}
