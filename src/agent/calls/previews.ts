import { yieldIfBusy } from '../../common/event-loop.ts';
import { boundedMatcher } from '../../common/patterns.ts';
import { clip, withoutColours } from '../../common/text.ts';
import { messageOf } from '../../config/errors.ts';
import { type Extension, extensionKey } from '../../config/extension.ts';
import type { Config } from '../../config/load.ts';
import type { PreviewSpec } from '../../config/previews.ts';
import { maskManifestSecrets } from '../../config/secrets/manifests.ts';
import type { ToolResult } from '../../extensions/index.ts';
import { previewArguments, type ResolvedRecipe } from '../../recipes/index.ts';
import type { Agent } from '../../session/agents.ts';
import type { ToolCall } from '../../session/calls.ts';
import { type Args, FAILED_PREVIEW, type Preview } from '../../session/events.ts';
import { sha256 } from '../../session/session.ts';
import type { State } from '../../session/state.ts';
import { type MoveContext, recipeOf } from '../context.ts';
import { recipesOver } from '../runbooks/scope.ts';
import { activeExtensions, configuredToolName } from '../tools/active-extensions.ts';
import { openTools } from '../tools/open.ts';
import { look } from './examine.ts';
import { steadyLines } from './preview-noise.ts';

const MAX_PREVIEW_CHARS = 500_000;
const MAX_FAILURE_CHARS = 1000;

export interface PreviewSource {
  spec: PreviewSpec;
  /** Absent for one from skein.yaml. */
  recipe?: ResolvedRecipe;
}

/** Those of skein.yaml come before a recipe's. */
export function previewFor(config: Config, state: State, agent: Agent, tool: string): PreviewSource | undefined {
  for (const recipe of [undefined, ...recipesOver(state, agent)]) {
    const nameOf = (name: string) => configuredToolName(config, state, agent, name);
    const previews = Object.entries((recipe ?? config).previews ?? {});
    const [, spec] = previews.find(([name]) => nameOf(name).toLowerCase() === tool.toLowerCase()) ?? [];
    if (spec) return { spec: { ...spec, tool: nameOf(spec.tool) }, recipe };
  }
  return undefined;
}

/** Whatever goes wrong is a preview that failed. Rejects only when the context's signal aborts. */
export async function takePreview(
  context: MoveContext,
  agent: Agent,
  source: PreviewSource,
  args: Args,
  call?: ToolCall,
): Promise<Preview> {
  const { secrets, session, signal, clock } = context;
  const { tool, ignore, stderr, required } = source.spec;
  session.show({ type: 'log', line: `Taking a preview with ${tool}.` });
  const began = clock.now();
  try {
    const result = await callPreviewTool(
      context,
      agent,
      source,
      previewArguments(source.spec, args, source.recipe),
      call,
    );
    const ended = clock.now();
    if (result.outcome !== 'ok') throw new Error(whyFailed(result));
    const [stdout, errors] = wholeOutput(result);
    const hasErrors = stderr !== 'ignore' && errors.trim() !== '';
    const text = hasErrors ? [stdout.trimEnd(), errors].filter(Boolean).join('\n') : stdout;
    if (text.length > MAX_PREVIEW_CHARS) throw new Error(`It is over the limit of ${MAX_PREVIEW_CHARS} characters.`);
    const bound = await linesOf(text, ignore);
    const shown = await secrets.maskLong(maskManifestSecrets(text));
    const { ignored } = shown === text ? bound : await linesOf(shown, ignore);
    const files = result.files?.map(({ bytes }) => sha256(bytes)) ?? [];
    const hashOf = ({ kept }: { kept: string[] }) => sha256([...kept, ...files].join('\n'));
    // Where standard error is all that a preview has, leaving it out is no advice.
    const stdoutHash = hasErrors && stdout.trim() ? hashOf(await linesOf(stdout, ignore)) : undefined;
    const steady = await steadyLines(bound.kept, `${stdout}\n${errors.slice(-MAX_PREVIEW_CHARS)}`, began, ended);
    const [hash, steadyHash] = [hashOf(bound), hashOf({ kept: steady })];
    return {
      tool,
      hash,
      ...(steadyHash !== hash && { steadyHash }),
      text: shown,
      ignored,
      stdoutHash,
      files: result.fileDigests,
    };
  } catch (error) {
    signal.throwIfAborted();
    return {
      tool,
      hash: FAILED_PREVIEW,
      text: clip(await secrets.maskLong(maskManifestSecrets(messageOf(error))), MAX_FAILURE_CHARS),
      required,
    };
  }
}

/** A return or an escape may come from the file that is shown. Obeyed, it would hide a change from those who approve it. */
function wholeOutput({ text, streams }: ToolResult): [stdout: string, stderr: string] {
  // A server may pass on a program's colours too.
  if (!streams) return [withoutColours(text), ''];
  return [streams.wholeStdout ?? streams.stdout, streams.wholeStderr ?? streams.stderr];
}

function whyFailed({ text, streams }: ToolResult): string {
  const code = streams?.stdout.trim() && /\nExit code ([12])\.$/.exec(text.slice(-20))?.[1];
  if (!code) return text;
  return `If exit code ${code} only means that there are differences, add "ok_exit: [0, ${code}]" to the tool.\n${text}`;
}

async function linesOf(text: string, ignore: string[]): Promise<{ kept: string[]; ignored: number[] }> {
  const matchers = ignore.map((source) => boundedMatcher(new RegExp(source)));
  const kept: string[] = [];
  const ignored: number[] = [];
  for (const [index, line] of text.split('\n').entries()) {
    await yieldIfBusy();
    // A line of progress must not take with it what follows its return.
    const drawings = line.includes('\r') ? line.split('\r').filter(Boolean) : [];
    const isIgnored = (drawing: string) => matchers.some((matcher) => matcher.test(drawing));
    if (drawings.length > 0 ? drawings.every(isIgnored) : isIgnored(line.replace(/\r+$/, ''))) ignored.push(index);
    else kept.push(line);
  }
  return { kept, ignored };
}

async function callPreviewTool(
  context: MoveContext,
  agent: Agent,
  { spec: { tool: name }, recipe }: PreviewSource,
  args: Args,
  call: ToolCall | undefined,
) {
  const { config, session } = context;
  const table = await openTools(context, agent, { only: extensionWith(config, session.state, agent, name) });
  const result = await look(context, table, name, {
    kind: 'look',
    agent: agent.id,
    input: JSON.stringify(args),
    serves: call,
    isForeign: recipe && recipe !== recipeOf(agent),
  });
  if ('problem' in result) throw new Error(result.problem);
  return result;
}

/** The thread's own extension of that name, which reaches the same server as the call, or else the configured one. */
export function extensionWith(config: Config, state: State, agent: Agent, tool: string): Extension[] {
  const prefixOf = ({ name }: Extension) => `${extensionKey(name)}__`;
  const all = [...activeExtensions(config, state, { ...agent, settings: {} }), ...Object.values(config.extensions)];
  const extension = all.find((one) => tool.toLowerCase().startsWith(prefixOf(one)));
  if (!extension) return [];
  const { available_tools } = extension;
  const isHidden = available_tools.length > 0 && !available_tools.includes(tool.slice(prefixOf(extension).length));
  return [isHidden ? { ...extension, available_tools: [] } : extension];
}
