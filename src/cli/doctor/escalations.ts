// Prepares each escalation's call and sends none, since a mistake there would otherwise show only when a card has waited.
import { prepareOperatorCall } from '../../agent/operator-tools.ts';
import type { App } from '../../app/assemble.ts';
import { escalationsIn } from '../../config/approvals.ts';
import { messageOf } from '../../config/errors.ts';
import { mapStrings } from '../../recipes/index.ts';
import { evaluate } from '../../recipes/template/render.ts';

const SAMPLE = { tool: 'ops__deploy', link: 'https://example.com/thread' };

/** The rules' own check sees only the tools that a model is offered. `told` is what that check has found. */
export async function escalationProblems({ settings, extensions }: App, told: string[]): Promise<string[]> {
  const config = settings.current;
  const checks = escalationsIn(config).map(async ({ path, step: { tool, args = {} } }) => {
    const at = (text: string) => config.at([...path, 'tool'], text);
    if (!tool || told.some((problem) => problem.startsWith(at('')))) return [];
    const [waiting = SAMPLE.tool] = (path[0] === 'rules' && config.rules[path[1] as number]?.tool) || [];
    try {
      const given = mapStrings(args, (text) => evaluate(text, { ...SAMPLE, tool: waiting }));
      await prepareOperatorCall(extensions, config, tool, given);
      return [];
    } catch (error) {
      return at(messageOf(error));
    }
  });
  return (await Promise.all(checks)).flat();
}
