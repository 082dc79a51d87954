import { checkExtensions } from '../../agent/tools/active-extensions.ts';
import type { App } from '../../app/assemble.ts';
import type { SessionScope } from '../../extensions/index.ts';

const MAX_SHOWN_CHARS = 1000;

/**
 * Runs a case's commands over the files that a run left, and returns what each that failed said. They are the
 * operator's, so they pass no gate. They may run what the agent wrote, so they get its sandbox.
 */
export async function scoreFiles(app: App, scope: SessionScope, commands: string[], signal: AbortSignal) {
  if (commands.length === 0) return [];
  const table = await app.extensions.open(checkExtensions(app.settings.current), scope);
  const shell = table.resolve('developer__shell');
  if ('error' in shell) return [`The commands could not be run. ${shell.error}`];

  const unwatched = { signal, onProgress() {}, onLog() {}, elicit: async () => ({ action: 'decline' as const }) };
  const failures: string[] = [];
  for (const [index, command] of commands.entries()) {
    const { outcome, text } = await table.call(shell, { command }, { ...unwatched, id: `command${index}` });
    // Masked before it is cut, so that no cut leaves half of a secret.
    if (outcome !== 'ok') failures.push(`\`${command}\` failed: ${app.secrets.mask(text).slice(-MAX_SHOWN_CHARS)}`);
  }
  return failures;
}
