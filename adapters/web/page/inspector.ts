import type { Inspection } from '../wire.ts';
import { complain, find, h, keepingEnd } from './dom.ts';

const STAGES = ['configured', 'connected', 'visible', 'permitted', 'executed'];
const TRACE_LINE = /^(\S+) (\[subagent \S+\] )?(not run|\S+) +(.*)$/s;

/** A line has only its time of day in UTC, so all are moved by the offset that the reader has now. */
function inOwnZone(time: string): string {
  const utc = Date.parse(`1970-01-01T${time}Z`);
  return Number.isNaN(utc) ? time : new Date(utc - new Date().getTimezoneOffset() * 60_000).toISOString().slice(11, 19);
}

function ownOffset(): string {
  const parts = new Intl.DateTimeFormat('en', { timeZoneName: 'shortOffset' }).formatToParts();
  return parts.find(({ type }) => type === 'timeZoneName')?.value ?? '';
}

function traceRow(line: string): HTMLElement {
  const [, time = '', agent = '', label = '', text = line] = line.match(TRACE_LINE) ?? [];
  const className = STAGES.includes(label) ? 'stage' : '';
  return h('li', {}, h('time', {}, inOwnZone(time)), h('b', { className }, label), h('span', {}, agent + text));
}

/** The trace and the effective recipe. Returns the function that brings them up to date. */
export function createInspector(
  load: () => Promise<Inspection>,
  onLoaded: (inspection: Inspection) => void,
): () => void {
  const trace = find('ol', 'trace');
  const recipe = find('pre', 'recipe');
  let loading = false;
  let stale = false;

  // One request at a time, and one more after the last change, however many events a run stores.
  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    try {
      while (stale) {
        stale = false;
        const inspection = await load();
        keepingEnd(trace, () => trace.replaceChildren(...inspection.trace.map(traceRow)));
        find('small', 'zone').textContent = `Times are in ${ownOffset()}`;
        recipe.textContent = inspection.recipe ?? '';
        if (!stale) onLoaded(inspection);
      }
    } finally {
      loading = false;
    }
  }

  return () => void refresh().catch(complain);
}
