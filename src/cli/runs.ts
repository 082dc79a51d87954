import { secretsOf } from '../app/assemble.ts';
import { loadConfig } from '../app/config.ts';
import { type RunView, standingOf, viewOf } from '../chat/runs.ts';
import { hasUnlistedRuns, listEarlierRuns } from '../runtime/run-list.ts';
import { openDatabase } from '../store/open.ts';
import { type ListedRun, listRuns } from '../store/runs.ts';
import { visible } from './audit-formats.ts';
import { EXIT } from './exit.ts';
import { checkUser, print, readTime } from './listing.ts';

const LINES_AT_ONCE = 500;

interface Options {
  open?: boolean;
  recipe?: string;
  user?: string;
  since?: string;
  json?: boolean;
}

export async function runs({ open, recipe, user, since, json }: Options): Promise<number> {
  checkUser(user);
  const filter = {
    open,
    user,
    recipe: recipe?.toLowerCase(),
    since: since === undefined ? 0 : readTime('--since', since),
  };
  const config = loadConfig();
  const database = await openDatabase(config);
  try {
    // Learning the secrets loads every recipe.
    if (await hasUnlistedRuns(database.db)) await listEarlierRuns({ database, secrets: secretsOf(config) });
    const found = await listRuns(database.db, filter);
    function line(run: ListedRun) {
      const view = viewOf(run, config.ids);
      return `${json ? JSON.stringify(view) : visible(inWords(view, standingOf(run)))}\n`;
    }
    for (let start = 0; start < found.length; start += LINES_AT_ONCE) {
      const page = found.slice(start, start + LINES_AT_ONCE).map(line);
      if (!(await print(page.join('')))) break;
    }
    if (found.length === 0 && !json) console.error(open ? 'No run is open.' : 'No run matches.');
    return EXIT.done;
  } finally {
    await database.close();
  }
}

function inWords(view: RunView, standing: string): string {
  const { started, id, recipe, tool, requester, onBehalfOf, link } = view;
  const who = onBehalfOf ? `${requester} for ${onBehalfOf}` : requester;
  return [`${started.slice(0, 19)}Z`, id.padEnd(16), recipe ?? tool, who, standing, link].filter(Boolean).join('  ');
}
