import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../config/errors.ts';
import type { Tool } from '../../extensions/index.ts';
import { ModelError, type ModelReply } from '../../models/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { ModelsCall } from '../../session/calls.ts';
import { type Draft, MAIN, type ModelCall, type TextPart } from '../../session/events.ts';
import type { HistoryMessage } from '../../session/history.ts';
import { pendingUpdate } from '../../session/sources.ts';
import { joiningMessages, mainAgent, type State } from '../../session/state.ts';
import { HOLD } from '../asides.ts';
import { parseToolArguments } from '../calls/arguments.ts';
import { type MoveContext, recipeOf } from '../context.ts';
import { openTools, recordLeftOut } from '../tools/open.ts';
import { askModel, askWithLess } from './ask-model.ts';
import { checkBudgets } from './budgets.ts';
import { needsSummary, summarise } from './compaction.ts';
import { toMessages, toModelTool } from './messages.ts';
import { systemPrompt } from './prompt.ts';

/** One turn of the model. */
export async function think(context: MoveContext, agent: Agent): Promise<void> {
  const { config, session } = context;
  if (agent.id === MAIN) {
    const hasNews = (state: State) =>
      joiningMessages(state).length > 0 || state.exchanges.some(({ from }) => from === state.run?.requester.id);
    await session.append((state) => (hasNews(state) ? [{ type: 'messages_joined' }] : []));
    await session.append((state) => (pendingUpdate(state) ? [{ type: 'update_joined' }] : []));
  }
  const { model, temperature, maxSteps } = await settingsFor(context, agent);
  if (agent.modelTurns >= maxSteps) {
    throw new InputError(`I stopped at the limit of ${maxSteps} steps for one run. Reply to have me go on.`);
  }
  const repeated = repeatedCall(session.state, agent, config.limits.max_repeats);
  if (repeated) {
    const times = `${config.limits.max_repeats} times in a row`;
    throw new InputError(
      `I stopped because the model made the same call to ${repeated} ${times}. Reply to have me go on.`,
    );
  }
  await checkBudgets(context, model);
  if (needsSummary(agent, config.limits.context_tokens)) await summarise(context, agent, model);

  const table = config.mode === 'chat' ? undefined : await openTools(context, agent, 'run', { forModel: true });
  const tools = table?.offered ?? [];
  let streamed = '';
  function onText(delta: string) {
    streamed += delta;
    session.show({ type: 'text', delta });
  }
  const ask = async (history: HistoryMessage[]) =>
    askModel(context, model, {
      system: await systemPrompt(context, agent, table),
      messages: await toMessages(context, history),
      tools: [...tools.map(toModelTool), ...(session.state.run?.isAside ? [HOLD] : [])],
      temperature,
      onText: agent.id === MAIN ? onText : undefined,
      onRetry: (line) => session.show({ type: 'log', line }),
    });
  const reply = await ask(agent.history).catch(async (error) => {
    // People can read it in the thread, and may ask about it.
    if (session.state.run?.stoppedBy && streamed.trim())
      await session.append([{ type: 'reply_stopped', text: streamed }]);
    if (!(error instanceof ModelError && error.kind === 'overflow'))
      return askWithLess(context, agent, model, ask, error);
    await summarise(context, agent, model);
    return ask(agent.history);
  });

  await recordLeftOut(session, agent, reply);
  await session.append((state) => [replied(state, agent, reply, table?.tools ?? [])]);
}

async function settingsFor({ config, models, session }: MoveContext, agent: Agent) {
  const main = mainAgent(session.state);
  const { goose_provider, goose_model, temperature, max_turns } = {
    ...recipeOf(main)?.settings,
    ...recipeOf(agent)?.settings,
  };
  const provider = goose_provider ?? config.model?.split('/')[0];
  const preferred = agent.settings.model ?? (goose_model && provider && `${provider}/${goose_model}`);
  // A recipe written elsewhere may name a provider that is not set up here. It still runs, and the thread is told.
  const unusable = preferred && config.model && models.missingSetup(preferred);
  const model = (!unusable && preferred) || config.model;
  const missing = models.missingSetup(model);
  if (missing || !model) throw new InputError(missing);
  if (unusable && !agent.history.some(({ kind }) => kind === 'reply')) {
    await session.append([{ type: 'notice', text: `${preferred} is not set up here, so this runs on ${model}.` }]);
  }
  const { max_steps } = config.limits;
  return {
    model,
    temperature: agent.settings.temperature ?? temperature,
    // The model's own choice for a subagent cannot pass what the operator allows.
    maxSteps: Math.min(agent.settings.maxSteps ?? max_turns ?? max_steps, Math.max(max_turns ?? 0, max_steps)),
  };
}

/** The tool of a call that the model has made, with the same arguments, in each of its last `limit` model turns. */
function repeatedCall({ calls }: State, agent: Agent, limit: number): string | undefined {
  const recent = Object.values(calls).filter(
    (call): call is ModelsCall =>
      call.kind === 'model' && call.agent === agent.id && call.modelTurn > agent.modelTurns - limit,
  );
  const turnsOf = ({ tool, input }: ModelsCall) =>
    new Set(
      recent.filter((other) => other.tool === tool && sameInput(other.input, input)).map(({ modelTurn }) => modelTurn),
    );
  return recent.find((call) => turnsOf(call).size >= limit)?.tool;
}

const sameInput = (a: string, b: string) =>
  a === b || isDeepStrictEqual(parseToolArguments(a) ?? a, parseToolArguments(b));

function replied(
  state: State,
  agent: Agent,
  { model, prefix, parts, usage, truncated }: ModelReply,
  tools: Tool[],
): Draft {
  const named = parts.map((part, index): TextPart | ModelCall => {
    if (part.type !== 'tool-call') return part;
    const schemaHash = tools.find(({ modelName }) => modelName === part.toolName)?.schemaHash;
    return { ...part, call: `c${state.seq + 1}.${index}`, schemaHash };
  });
  return { type: 'model_replied', agent: agent.id, model, prefix, parts: named, usage, truncated };
}
