// The probes of a model. Each is a real run, with data of its own and two tools that do nothing.
import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { ON_BY_DEFAULT } from '../../agent/tools/recipe-extensions.ts';
import { assemble } from '../../app/assemble.ts';
import { clip } from '../../common/text.ts';
import type { Config } from '../../config/load.ts';
import { settingsSchema } from '../../config/schema.ts';
import { type LocalTool, success } from '../../extensions/index.ts';
import type { Event } from '../../session/events.ts';
import { attempt, ok, type Result, warning } from '../doctor/result.ts';
import { unseenTerminal, withOwnData } from '../rehearsal.ts';

const ANSWER_WITHIN_S = 90;
const PLACE = { channel: 'local', thread: 'check' };

interface Conversation {
  /** What the tool `get_code_word` gives, which a model cannot guess. */
  word: string;
  /** Resolves with the events that followed, once the run has ended or waits. Rejects if the model could not be asked. */
  say(text: string): Promise<Event[]>;
}

const PROBES = [
  { subject: 'call a tool', hidesTools: false, run: callTool },
  { subject: 'answer under a card', hidesTools: false, run: answerUnderCard },
  { subject: 'search for a tool', hidesTools: true, run: searchForTool },
];

export async function checkModelsLive(config: Config, signal: AbortSignal): Promise<Result[]> {
  if (!config.model) return warning('model', 'not checked, since none is set.');
  const results: Result[] = [];
  for (const model of new Set([config.model, config.fallback_model ?? config.model])) {
    for (const { subject, hidesTools, run } of PROBES) {
      const named = `model ${model}, ${subject}`;
      const result = await attempt(named, async () => {
        await withOwnData(configFor(config, model, hidesTools), (own) => converse(own, signal, run));
        return ok(named);
      });
      if (signal.aborted) return results;
      results.push(...result);
    }
  }
  return results;
}

async function callTool({ word, say }: Conversation): Promise<void> {
  const events = await say("Use your tool to get today's code word, and tell it to me.");
  if (callsIn(events).length === 0)
    throw new Error(`it called no tool. ${quote(textIn(events))} Choose a model that can call tools.`);
  if (!textIn(events).includes(word)) throw new Error(`its answer lacks the tool's result. ${quote(textIn(events))}`);
}

async function answerUnderCard({ word, say }: Conversation): Promise<void> {
  const asked = await say(`Use your tool to save a note with the text "${word}".`);
  if (!asked.some(({ type }) => type === 'approval_requested'))
    throw new Error(`it did not call the tool that needs approval. ${quote(textIn(asked))}`);
  const events = await say('Before I approve: what exactly is the text of that note?');
  const { answer, problem } = events.find((event) => event.type === 'aside_ended') ?? {};
  if (!answer) throw new Error(problem ?? 'it kept the question until after the vote, and did not answer it.');
  if (!answer.includes(word)) throw new Error(`its answer lacks what the card shows. ${quote(answer)}`);
}

async function searchForTool({ word, say }: Conversation): Promise<void> {
  const events = await say("Find a tool that gives today's code word, use it, and tell me the word.");
  if (!callsIn(events).includes('tools__search')) throw new Error(`it did not search. ${quote(textIn(events))}`);
  if (!textIn(events).includes(word)) throw new Error(`it did not use the tool. ${quote(textIn(events))}`);
}

const partsIn = (events: Event[]) => events.flatMap((event) => (event.type === 'model_replied' ? event.parts : []));
const callsIn = (events: Event[]) =>
  partsIn(events).flatMap((part) => (part.type === 'tool-call' ? part.toolName : []));
const textIn = (events: Event[]) =>
  partsIn(events)
    .flatMap((part) => (part.type === 'text' ? part.text : []))
    .join(' ');
const quote = (text: string) => (text ? `It said: ${JSON.stringify(clip(text, 200))}` : 'It said nothing.');

/** The defaults, but for the model, its prompt and its sizes. With no fallback, a model cannot pass by another's answer. */
function configFor(config: Config, model: string, hidesTools: boolean): Config {
  const { context_tokens, max_output_tokens } = config.limits;
  const turnedOff = ON_BY_DEFAULT.map((name) => [name, { type: 'platform', name, enabled: false }]);
  const settings = settingsSchema(config.ids).parse({
    // It is never started, since the tools below stand in for it.
    extensions: { ...Object.fromEntries(turnedOff), check: { type: 'stdio', name: 'check', cmd: 'false' } },
    limits: { context_tokens, max_output_tokens, max_steps: 6, ...(hidesTools && { max_tools: 1 }) },
  });
  return { ...config, ...settings, rules: [], recipes: [], api: undefined, model, fallback_model: undefined };
}

const toolsFor = (word: string): LocalTool[] => [
  {
    name: 'get_code_word',
    description: "Gives today's code word.",
    inputSchema: { type: 'object', properties: {} },
    readOnly: true,
    run: async () => success(word),
  },
  {
    name: 'save_note',
    description: 'Saves a note.',
    inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    readOnly: false,
    run: async () => success('Nothing was saved, since this is a check.'),
  },
];

async function converse(config: Config, signal: AbortSignal, run: (conversation: Conversation) => Promise<void>) {
  const word = `plum${randomInt(1000, 10_000)}`;
  const events: Event[] = [];
  const terminal = unseenTerminal(config);
  const app = await assemble(config, [terminal], {
    logLevel: 'silent',
    onStored: (event) => void events.push(event),
    standIn: () => ({ tools: toolsFor(word) }),
  });
  const inbound = app.inboundHandlerFor(terminal);

  async function say(text: string): Promise<Event[]> {
    const from = { user: 'terminal:operator', bot: false, addressed: true, reply: false, private: true };
    await inbound.message({ ...from, id: randomUUID(), place: PLACE, text, files: [] });
    const isLate = await Promise.race([
      inbound.settled(PLACE),
      pause(ANSWER_WITHIN_S * 1000, true, { signal, ref: false }),
    ]);
    if (isLate) throw new Error(`no answer in ${ANSWER_WITHIN_S} s. Check the provider's address and status.`);
    // Masked here, since an answer is cut before it is reported.
    const since = app.secrets.maskData(events.splice(0));
    const ended = since.find((event) => event.type === 'run_ended');
    if (ended && ended.ending !== 'finished') throw new Error(ended.reason ?? `its run ended as ${ended.ending}.`);
    return since;
  }

  try {
    app.runtime.serve(terminal.platform);
    await run({ word, say });
  } finally {
    await app.close(0);
  }
}
