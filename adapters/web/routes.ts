import { InputError, imageTypeOf, type Place } from '../../src/chat/port.ts';
import { type ActionContext, act, readAction, readChoicesRequest } from './actions.ts';
import { MAX_FILE_BYTES } from './files.ts';
import type { Routes } from './server.ts';
import type { Completion, DemoWorkspace, Inspection, Person } from './wire.ts';

const MAX_ACTION_BYTES = 1024 * 1024;
const MENU_SIZE = 100;
const ENDED = 'That thread ended with the playground that ran it. Start a new one.';

export type Inspect = (place: Place) => Promise<Inspection>;

/** What the page can ask for. A request names its person as `user`, and its place as `channel` and `thread`. */
export function createRoutes(actions: ActionContext, workspace: DemoWorkspace, inspect: Inspect): Routes {
  const { inbound, store, files } = actions;

  // Only the cast can be named, so that nobody here can act under a real person's id.
  function personIn(query: URLSearchParams): Person {
    const person = workspace.people.find(({ id }) => id === query.get('user'));
    if (!person) throw new InputError('The playground has no such person.');
    return person;
  }

  function placeIn(query: URLSearchParams): Place {
    const channel = workspace.channels.find((one) => one === query.get('channel'));
    const thread = query.get('thread') ?? '';
    if (!channel || !/^[\w-]{1,64}$/.test(thread)) throw new InputError('The playground has no such thread.');
    return { channel, thread };
  }

  async function inspection(place: Place): Promise<Inspection> {
    const found = await inspect(place);
    return { ...found, ended: found.trace.length > 0 && !store.has(place) };
  }

  return {
    'GET /api/stage': () => workspace,

    'GET /api/inspection': ({ query }) => inspection(placeIn(query)),

    async 'GET /api/completions'({ query }): Promise<Completion[]> {
      const words = await inbound.completions(personIn(query).id, placeIn(query));
      return [
        ...(await inbound.shortcuts()).map(({ name, description }) => ({ text: `/${name}`, description })),
        ...words.map(({ name, description }) => ({ text: `/skein ${name}`, description })),
      ];
    },

    async 'POST /api/choices'({ query, body }) {
      const { form, key, values, search, loose } = readChoicesRequest(String(await body(MAX_ACTION_BYTES)));
      const place = placeIn(query);
      const where = loose ? { channel: place.channel } : place;
      return inbound.choices({ user: personIn(query).id, where, of: { form }, key, values, search, limit: MENU_SIZE });
    },

    // Polled, since a browser keeps only six connections to a host, and six tabs would hold them all.
    'GET /api/updates': ({ query }) => store.since(Number(query.get('after')), personIn(query).id),

    async 'POST /api/action'({ query, body }) {
      const [person, place] = [personIn(query), placeIn(query)];
      const action = readAction(String(await body(MAX_ACTION_BYTES)));
      if (!store.has(place) && (await inspection(place)).ended) throw new InputError(ENDED);
      return act(actions, person, place, action);
    },

    async 'POST /api/file'({ query, body }) {
      return files.add(query.get('name') || 'file', query.get('type') ?? '', await body(MAX_FILE_BYTES));
    },

    // Always a download, and only a bitmap gets its type: a tool's HTML or SVG must not run as this site. The link's own attribute names the file.
    'GET /api/file'({ query, response }) {
      const { bytes } = files.get(query.get('id') ?? '');
      response.writeHead(200, {
        'content-type': imageTypeOf(bytes) ?? 'application/octet-stream',
        'content-disposition': 'attachment',
      });
      response.end(bytes);
    },
  };
}
