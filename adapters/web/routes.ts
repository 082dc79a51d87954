import { InputError, type Place } from '../../src/chat/port.ts';
import { type ActionContext, act, readAction } from './actions.ts';
import { MAX_FILE_BYTES } from './files.ts';
import type { Routes } from './server.ts';
import type { Completion, DemoWorkspace, Inspection, Person } from './wire.ts';

const MAX_ACTION_BYTES = 1024 * 1024;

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

  return {
    'GET /api/stage': () => workspace,

    'GET /api/inspection': ({ query }) => inspect(placeIn(query)),

    async 'GET /api/completions'({ query }): Promise<Completion[]> {
      const words = await inbound.completions(personIn(query).id, placeIn(query));
      return [
        ...(await inbound.shortcuts()).map(({ name, description }) => ({ text: `/${name}`, description })),
        ...words.map(({ name, description }) => ({ text: `/skein ${name}`, description })),
      ];
    },

    'GET /api/updates'({ query, response }) {
      const { id } = personIn(query);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
      const unfollow = store.follow(id, (update) => response.write(`data: ${JSON.stringify(update)}\n\n`));
      response.on('close', unfollow);
    },

    async 'POST /api/action'({ query, body }) {
      return act(actions, personIn(query), placeIn(query), readAction(String(await body(MAX_ACTION_BYTES))));
    },

    async 'POST /api/file'({ query, body }) {
      return files.add(query.get('name') || 'file', query.get('type') ?? '', await body(MAX_FILE_BYTES));
    },

    // Always a download: a tool's HTML or SVG must not run as this site. The link's own attribute names the file.
    'GET /api/file'({ query, response }) {
      const { bytes } = files.get(query.get('id') ?? '');
      response.writeHead(200, { 'content-type': 'application/octet-stream', 'content-disposition': 'attachment' });
      response.end(bytes);
    },
  };
}
