import type { Inspection } from '../wire.ts';
import { complain, find, h, keepingEnd } from './dom.ts';

const STAGES = ['configured', 'connected', 'visible', 'permitted', 'executed'];
const TRACE_LINE = /^(\S+) (\[subagent \S+\] )?(not run|\S+) +(.*)$/s;

function traceRow(line: string): HTMLElement {
  const [, time = '', agent = '', label = '', text = line] = line.match(TRACE_LINE) ?? [];
  const className = STAGES.includes(label) ? 'stage' : '';
  return h('li', {}, h('time', {}, time), h('b', { className }, label), h('span', {}, agent + text));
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
        recipe.textContent = inspection.recipe ?? '';
        if (!stale) onLoaded(inspection);
      }
    } finally {
      loading = false;
    }
  }

  return () => void refresh().catch(complain);
}
