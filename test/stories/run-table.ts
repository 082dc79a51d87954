// At the end of each kind of story, the table of runs must say what the logs say.
import { readEvents } from '../../src/store/threads.ts';

/** What is wrong with it, once all is at rest. */
export async function wrongRuns(t) {
  await t.idle();
  const { db } = t.app.database;
  const rows = await db.selectFrom('runs').selectAll().execute();
  const problems = [];
  for (const { id } of await db.selectFrom('threads').select('id').execute()) {
    const own = rows.filter(({ thread_id }) => thread_id === id);
    problems.push(...compare(own, await readEvents(db, id)));
  }
  return problems;
}

function compare(rows, events) {
  const all = (...types) => events.filter(({ type }) => types.includes(type));
  const ends = new Map(all('run_ended').map((end) => [end.run, end]));
  const isBusy = all('run_started').length > ends.size;
  const withdrawn = all('requests_withdrawn').flatMap(({ queued }) => queued);
  const wasRefused = (seq) => seq === 1 && all('requests_withdrawn', 'request_failed', 'trigger_failed').length > 0;

  function isTrue({ id, run, state, ending, ended }) {
    const [end, seq] = [ends.get(run), Number(id.split('-')[1])];
    if (end) return state === 'ended' && ending === end.ending && ended === end.at;
    return ended ? !run && (withdrawn.includes(seq) || wasRefused(seq)) : isBusy;
  }

  // A conversation need not be listed, but whatever takes a step is.
  const unlisted = all('step_ended').filter(({ run }) => !rows.some((row) => row.run === run));
  return [
    ...rows.filter((row) => !isTrue(row)).map((row) => `Its log does not bear out this run: ${JSON.stringify(row)}`),
    ...new Set(unlisted.map(({ run }) => `The run ${run} is not listed.`)),
  ];
}
