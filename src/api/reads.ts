// A read through `/mcp` that runs unasked. It is audited, posts nothing in chat, and keeps no session.

import { readAlone } from '../agent/lone-read.ts';
import { requestEvent } from '../chat/interpret/tokens.ts';
import type { Extension } from '../config/extension.ts';
import { insertAudit } from '../store/audit.ts';
import { newThreadIn } from '../triggers/firing.ts';
import type { Caller } from './callers.ts';
import { type ApiContext, Refusal } from './context.ts';
import type { Prepared } from './requests.ts';
import { forCaller } from './results.ts';

const MAX_READS_AT_ONCE = 64;

/** By token. */
const underWay = new Map<string, number>();

/** Nothing where the call needs a run: it may write, a rule asks or denies, or its result is a secret. */
export async function tryRead(
  api: ApiContext,
  { token, reach }: Caller,
  extension: Extension,
  { input, asked }: Prepared,
  signal: AbortSignal,
): Promise<{ text: string; isError: boolean } | undefined> {
  if (!asked || !('tool' in asked)) return undefined;
  const count = underWay.get(token) ?? 0;
  if (count >= MAX_READS_AT_ONCE)
    throw new Refusal(429, `Nothing was run. This token has ${MAX_READS_AT_ONCE} reads under way, which is the limit.`);
  underWay.set(token, count + 1);
  try {
    const onBehalfOf = input.onBehalfOf ? { id: input.onBehalfOf, name: input.onBehalfOf } : undefined;
    const thread = { ...newThreadIn(reach.channel), id: '' };
    const read = await readAlone(api, {
      thread,
      request: requestEvent(input, onBehalfOf),
      extension,
      ...asked,
      signal,
    });
    if (!read) return undefined;
    const { result, audit } = read;
    // No result leaves without its line in the audit.
    await api.database.write((db) => insertAudit(db, ...audit));
    audit.forEach(api.onAudited);
    const files = result.files?.length
      ? `\n\nIt also gave ${result.files.length} file(s), which Skein does not pass on.`
      : '';
    return { text: await forCaller(api.secrets, result.text + files), isError: result.outcome !== 'ok' };
  } finally {
    const left = (underWay.get(token) ?? 1) - 1;
    if (left > 0) underWay.set(token, left);
    else underWay.delete(token);
  }
}
