import { literal } from '../../adapters/terminal/screen.ts';
import { type App, assemble } from '../app/assemble.ts';
import { allRecipes, openCatalog } from '../app/catalog.ts';
import { loadConfig } from '../app/config.ts';
import { refusedExtensions } from '../app/refused-extensions.ts';
import { escalationsIn } from '../config/approvals.ts';
import { type ToolGroup, toolGroupsIn } from '../config/groups.ts';
import type { Catalog } from '../policy/catalog.ts';
import { lint } from '../policy/lint.ts';
import { isOpenToInjection, summariseTool } from '../policy/summary.ts';
import { EXIT } from './exit.ts';
import { type CallOptions, explainCall } from './explain-call.ts';

/** What is wrong with the rules, a line each. Recipes' own servers are not started for it. */
export async function reportRules(app: App): Promise<string[]> {
  const { rules, previews, commands, freezes, groups } = app.settings.current;
  const namesTools =
    rules.length + Object.keys({ ...previews, ...freezes }).length > 0 ||
    toolGroupsIn(groups).length + escalationsIn(app.settings.current).length > 0 ||
    Object.values(commands).some((one) => one.includes('__'));
  return !namesTools ? [] : problemsOf(app, await openCatalog(app, []));
}

const problemsOf = ({ settings: { current: config } }: App, catalog: Catalog) =>
  lint(config, catalog).map(([path, text]) => config.at(path, text));

export async function list({ strict }: { strict?: boolean }): Promise<number> {
  let problems: string[] = [];
  await print(async (app) => {
    const config = app.settings.current;
    const recipes = allRecipes(app).map((recipe) => ({ recipe, refused: refusedExtensions(config, recipe) }));
    const sound = recipes.flatMap(({ recipe, refused }) => (refused.length > 0 ? [] : recipe));
    const catalog = await openCatalog(app, sound);
    problems = [...problemsOf(app, catalog), ...new Set(recipes.flatMap(({ refused }) => refused))];
    const unlisted = [...catalog.unlisted].map(([key, reason]) => `${key}: ${reason}`);
    return [
      `Mode ${config.mode}. A ! marks a write that takes no second person.`,
      '',
      ...catalog.tools.flatMap((tool) =>
        summariseTool(config, tool, catalog.previews.get(tool.name), config.fileOf(['extensions', tool.extension])),
      ),
      ...section('Groups from tools:', toolGroupsIn(config.groups).map(describeGroup)),
      ...section('Extensions whose tools could not be listed:', unlisted),
      ...section(
        'Text that a thread reads could steer a tool that reaches the open world. This rule makes it ask. Add to its "after" each tool that reads what strangers write:',
        suggestedRule(app, catalog),
      ),
      ...section('Problems:', problems),
    ];
  });
  return strict && problems.length > 0 ? EXIT.failed : EXIT.done;
}

const describeGroup = ([name, { tool, args, members, also }]: [string, ToolGroup]) =>
  `${name}: ${members}, of ${tool} ${JSON.stringify(args)}${also.length > 0 ? `, and always ${also.join(', ')}` : ''}`;

function suggestedRule({ settings }: App, { tools }: Catalog): string[] {
  const names = tools
    .filter((tool) => isOpenToInjection(settings.current, tool))
    .map(({ name }) => name)
    .join(', ');
  return names ? [`- { tool: [${names}], after: [outside, ${names}], approve: true }`] : [];
}

export const explain = (tool: string, options: CallOptions): Promise<number> =>
  print((app) => explainCall(app, tool, options));

const section = (title: string, lines: string[]) =>
  lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];

async function print(write: (app: App) => Promise<string[]>): Promise<number> {
  const app = await assemble(loadConfig(), [], { logLevel: 'error' });
  try {
    // Tools' names and errors are a server's own text.
    console.log(literal(app.secrets.mask((await write(app)).join('\n'))));
    return EXIT.done;
  } finally {
    await app.close(0);
  }
}
