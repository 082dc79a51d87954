import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client';
import { untilAborted } from '../../common/abort.ts';
import type { CallContext } from '../types.ts';

/** Puts a server's question to the people of a call. Rejects when `signal` aborts, whether or not they notice. */
export async function ask(
  params: ElicitRequestParams,
  context: CallContext,
  waitsMs: number,
  signal: AbortSignal,
): Promise<ElicitResult> {
  const { message } = params;
  if (params.mode === 'url') {
    // The link becomes a button, which must not run a script or open a local file.
    if (!/^https?:\/\//i.test(params.url)) return { action: 'decline' };
    const { action } = await untilAborted(context.elicit({ message, url: params.url, waitsMs }, signal), signal);
    return { action };
  }
  const schema = params.requestedSchema;
  const { action, content } = await untilAborted(context.elicit({ message, schema, waitsMs }, signal), signal);
  if (action !== 'accept') return { action };
  const defaults = Object.entries(schema.properties).map(([name, field]) => [name, field.default]);
  const values = [...defaults, ...Object.entries(content ?? {})].filter(([, value]) => value != null);
  return { action, content: Object.fromEntries(values) };
}
