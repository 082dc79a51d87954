// Takes secrets out of what a tool returns, before any of that is stored or shown.

import { type SecretReference, writeReference } from '../common/secret-references.ts';
import type { Tool, ToolResult } from '../extensions/index.ts';
import { fieldsReadOf } from '../recipes/index.ts';
import type { Agent } from '../session/agents.ts';
import type { StepAddress } from '../session/events.ts';
import type { Vault } from '../session/session.ts';
import { addressKey } from '../session/step-tree.ts';
import { definitionAt, recipeAt } from './runbooks/scope.ts';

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

export const withoutSecrets = (vault: Vault, result: ToolResult, source?: SecretSource): Promise<ToolResult> =>
  source ? kept(vault, result, source) : concealed(vault, result);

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
  if (overLimit) return { outcome, http, overLimit, text: `Its result was not kept, since ${overLimit}.` };
  const value = { text, data, stdout: streams?.printed, stderr: streams?.stderr, headers: result.http?.headers };
  const reference = await vault.keep(source, value, [['text'], ...fields]);
  return { outcome, http, isSecret: true, text: writeReference(reference) };
}

/** Only in Skein's own words. A tool may have printed its secret before it failed, and nothing could recognise that. */
function whatWentWrong({ outcome, text, unreachable, http, streams }: ToolResult): string {
  if (unreachable || (outcome === 'unknown' && !http && !streams)) return text;
  const status = http
    ? `HTTP ${http.status}. `
    : ((streams && /Exit code \d+\.$/.exec(text.slice(-20))?.[0].concat(' ')) ?? '');
  return `${status}What it said is not shown, because its result is a secret.`;
}
