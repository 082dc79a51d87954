import { z } from 'zod';
import type { Source } from '../../session/events.ts';
import { failure, success } from '../results.ts';
import type { ToolResult } from '../types.ts';
import { type Builtin, type BuiltinCall, defineTool } from './tool.ts';

const MAX_MEMORIES = 1000;
const ALL = '*';

interface Memory {
  category: string;
  data: string;
  tags: string[];
  /** What the session that saved it had read. */
  sources?: Source[];
}

const category = z.string().min(1).max(100);
const categoryOrAll = category.describe(`A category, or ${ALL} for all`);
const is_global = z.boolean().default(false).describe('True for the memories of every channel, false for this one’s');

const keyOf = ({ session }: BuiltinCall, global: boolean) =>
  global ? 'memory:global' : `memory:channel:${session.channel}`;
const isIn = (category: string, memory: Memory) => category === ALL || memory.category === category;

async function load(call: BuiltinCall, global: boolean): Promise<Memory[]> {
  return (await call.options.memory.get<Memory[]>(keyOf(call, global))) ?? [];
}

/** Returns by how many the memories shrank. */
async function update(call: BuiltinCall, global: boolean, change: (memories: Memory[]) => Memory[]): Promise<number> {
  const { before = [], after } = await call.options.memory.change<Memory[]>(keyOf(call, global), (memories = []) => {
    const next = change(memories);
    if (next.length > MAX_MEMORIES) throw new Error(`There are ${MAX_MEMORIES} memories already. Remove some first.`);
    return next;
  });
  return before.length - after.length;
}

async function forget(call: BuiltinCall, global: boolean, matches: (memory: Memory) => boolean): Promise<ToolResult> {
  const removed = await update(call, global, (memories) => memories.filter((memory) => !matches(memory)));
  return removed > 0 ? success(`Removed ${removed}.`) : failure('No memory matches.');
}

const remember = defineTool({
  name: 'remember_memory',
  description: 'Save something for later conversations.',
  input: { category, data: z.string().min(1).max(10_000), tags: z.array(category).max(20).default([]), is_global },
  readOnly: false,
  async run({ is_global, ...memory }, call) {
    const isOther = ({ category, data }: Memory) => category !== memory.category || data !== memory.data;
    await update(call, is_global, (memories) => [
      ...memories.filter(isOther),
      { ...memory, sources: call.session.sources },
    ]);
    return success(`Saved under "${memory.category}", for ${is_global ? 'every channel' : 'this channel'}.`);
  },
});

const retrieve = defineTool({
  name: 'retrieve_memories',
  description: 'Read what was saved.',
  input: { category: categoryOrAll, is_global },
  readOnly: true,
  async run({ category, is_global }, call) {
    const found = (await load(call, is_global)).filter((memory) => isIn(category, memory));
    const lines = found.map(({ category, data, tags }) => [`${category}: ${data}`, ...tags].join(' #'));
    const names = new Set(found.flatMap(({ sources = [] }) => sources.map(({ name }) => name)));
    const data = found.map(({ sources: _sources, ...memory }) => memory);
    const sources = [...names].map((name) => ({ name, detail: 'through a memory' }));
    return { ...success(lines.join('\n') || 'Nothing is saved there.', data), sources };
  },
});

const removeCategory = defineTool({
  name: 'remove_memory_category',
  description: 'Remove every memory of a category.',
  input: { category: categoryOrAll, is_global },
  readOnly: false,
  run: ({ category, is_global }, call) => forget(call, is_global, (memory) => isIn(category, memory)),
});

const removeSpecific = defineTool({
  name: 'remove_specific_memory',
  description: 'Remove the memories of a category that hold the given text.',
  input: { category: categoryOrAll, memory_content: z.string().min(1), is_global },
  readOnly: false,
  run: ({ category, memory_content, is_global }, call) =>
    forget(call, is_global, (memory) => isIn(category, memory) && memory.data.includes(memory_content)),
});

export const memory: Builtin = {
  // The memories themselves stay out of the prompt, which must be the same for every session.
  instructions:
    'Look in this channel’s memories and the global ones when earlier decisions or preferences may matter. ' +
    'Everyone can read a global memory, so save one only when a person asks for that.',
  tools: [remember, retrieve, removeCategory, removeSpecific],
};
