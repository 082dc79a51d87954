// Takes secrets out of what a tool returns, before any of that is stored or shown.

import { referencesIn, type SecretReference, writeReference } from '../../common/secret-references.ts';
import type { Tool, ToolResult } from '../../extensions/index.ts';
import { fieldsReadOf } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { StepAddress } from '../../session/events.ts';
import type { Session, Vault } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';
import { addressKey } from '../../session/step-tree.ts';
import { definitionAt, recipeAt } from '../runbooks/scope.ts';

const MAX_SECRET_CHARS = 100_000;

export interface SecretSource extends Pick<SecretReference, 'from' | 'step'> {
  /** The parts of its data that templates read. */
  fields: SecretReference['path'][];
}

/** The step that a tool is called for. */
export interface CallingStep {
  agent: Agent;
  address: StepAddress;
  isEdited: boolean;
}

/** Where a call's result comes from, if that is a secret. */
export function secretSourceOf(tool: Pick<Tool, 'name' | 'givesSecret'>, at?: CallingStep): SecretSource | undefined {
  if (!at) return tool.givesSecret ? { from: tool.name, fields: [] } : undefined;
  const { agent, address, isEdited } = at;
  if (!tool.givesSecret && !definitionAt(agent, address).secret) return undefined;
  // A plan's votes bind to the step as it is written.
  const step = isEdited ? undefined : addressKey(address);
  return { from: address.step, step, fields: fieldsReadOf(recipeAt(agent, address), address.step) };
}

export async function withoutSecrets({ vault, state }: Session, result: ToolResult, source?: SecretSource) {
  if (source) return kept(vault, result, source);
  const lost = vault.unreadableIds();
  const unreadable =
    lost.length > 0 && referencesIn(mainAgent(state).execution).find(({ id = '' }) => lost.includes(id));
  return unreadable ? withheld(result, unreadable) : concealed(vault, result);
}

/** A secret that cannot be read cannot be looked for. The call was sent all the same, so that a run can still clean up. */
function withheld({ outcome, unreachable, http }: ToolResult, { from }: SecretReference): ToolResult {
  const why = `it may hold the secret from ${from}, which was stored under another key`;
  return { outcome, unreachable, http: http && { ...http, headers: {} }, overLimit: why, text: notKept(why) };
}

const notKept = (why: string) => `Its result was not kept, since ${why}.`;

async function concealed(vault: Vault, result: ToolResult): Promise<ToolResult> {
  const { text, textWithoutData, output, warning, data, streams, http, files } = result;
  // One by one, since a secret may be a word that one of our own keys is.
  const conceal = vault.conceal;
  return {
    ...result,
    text: await conceal(text),
    textWithoutData: await conceal(textWithoutData),
    output: await conceal(output),
    warning: await conceal(warning),
    data: await conceal(data),
    http: http && { ...http, headers: await conceal(http.headers) },
    streams: streams && {
      stdout: await conceal(streams.stdout),
      stderr: await conceal(streams.stderr),
      printed: await conceal(streams.printed),
      wholeStdout: await conceal(streams.wholeStdout),
      wholeStderr: await conceal(streams.wholeStderr),
    },
    files:
      files &&
      (await Promise.all(
        files.map(async (file) => ({ ...file, name: vault.mask(file.name), bytes: await vault.maskFile(file.bytes) })),
      )),
  };
}

async function kept(vault: Vault, result: ToolResult, { fields, ...source }: SecretSource): Promise<ToolResult> {
  const { outcome, streams, data, unreachable } = result;
  const http = result.http && { ...result.http, headers: {} };
  if (outcome !== 'ok') return { outcome, unreachable, http, text: await vault.conceal(whatWentWrong(result)) };

  const text = (streams?.stdout ?? (result.textWithoutData || result.text)).replace(/\r?\n$/, '');
  const overLimit =
    result.overLimit ??
    (Math.max(text.length, JSON.stringify(data ?? null).length) > MAX_SECRET_CHARS
      ? `it is over the limit of ${MAX_SECRET_CHARS} characters for a secret`
      : undefined);
  if (overLimit) return { outcome, http, overLimit, text: notKept(overLimit) };
  const value = { text, data, stdout: streams?.printed, stderr: streams?.stderr, headers: result.http?.headers };
  const reference = await vault.keep(source, value, [['text'], ...fields]);
  return { outcome, http, isSecret: true, text: writeReference(reference) };
}

/** Only in Skein's own words. A tool may have printed its secret before it failed, and nothing could recognise that. */
function whatWentWrong({ outcome, text, output, unreachable, http, streams }: ToolResult): string {
  // Where a command's words are in `output`, the text has none of them. A server's last words may be in it.
  if (unreachable || (outcome === 'unknown' && output !== undefined)) return text;
  if (outcome === 'unknown' && !http) return 'No result came. The cause is not shown, because its result is a secret.';
  const status = http
    ? `HTTP ${http.status}. `
    : ((streams && /Exit code \d+\.$/.exec(text.slice(-20))?.[0].concat(' ')) ?? '');
  return `${status}What it said is not shown, because its result is a secret.`;
}
