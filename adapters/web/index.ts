import { randomUUID } from 'node:crypto';
import {
  type Adapter,
  type Content,
  InputError,
  machineTimeZone,
  type Place,
  type Principal,
} from '../../src/chat/port.ts';
import { entryContent, nameOf } from './entries.ts';
import { createFiles, MAX_FILE_BYTES } from './files.ts';
import { createMessageStore } from './message-store.ts';
import { createRoutes, type Inspect } from './routes.ts';
import { type Server, serve } from './server.ts';
import type { DemoWorkspace } from './wire.ts';

export interface WebOptions {
  /** 0 takes any free one. */
  port: number;
  workspace: DemoWorkspace;
  inspect: Inspect;
}

export interface WebAdapter extends Adapter {
  /** The address that lets one browser in, once started. */
  link(): string | undefined;
  /** Tells open pages that `inspect` may now say more. */
  traced(): void;
}

const pace = { everyMs: 50, perMinute: Infinity };

/** A chat in a browser on this machine, among pretend people. Its threads last as long as the process. */
export function createWeb({ port, workspace, inspect }: WebOptions): WebAdapter {
  const store = createMessageStore();
  const files = createFiles();
  let server: Server | undefined;

  const linkTo = (place: Place) => server && new URL(`/?${new URLSearchParams(place)}`, server.link).href;

  // A post's id is its `Once` key, so a second try replaces the first.
  function draw(place: Place, id: string, content: Content, onlyFor?: Principal): string {
    store.put({ id, place, onlyFor, ...entryContent(content, workspace.people, files) });
    return id;
  }

  const postPrivately: Adapter['postPrivately'] = async ({ channel, thread }, user, card) => {
    // The page shows nothing outside threads.
    draw(thread ? { channel, thread } : store.latestPlace(user), randomUUID(), { card }, user);
  };

  return {
    platform: 'web',
    limits: {
      // Cards and forms are cut where Slack would cut them.
      ...{ text: Infinity, card: 2800, buttons: 25, field: 3000, upload: MAX_FILE_BYTES },
      stream: pace,
      progress: pace,
    },
    format: (markdown) => markdown,
    async start(inbound) {
      server = await serve(
        port,
        createRoutes({ inbound, store, files, postPrivately, linkTo }, workspace, inspect),
        inbound.log,
      );
    },
    ready: () => server !== undefined,
    stop: async () => server?.close(),
    link: () => server?.link,
    traced: store.touch,
    async open(channel, _title, card, { key }) {
      const place = { channel, thread: key };
      draw(place, key, { card });
      return { ...place, private: true };
    },
    post: async (place, content, { key }) => draw(place, key, content),
    async edit(place, id, content) {
      if (content) draw(place, id, content);
      else store.remove(id);
    },
    permalink: async (place) => linkTo(place),
    postPrivately,
    identify: async (user) => ({
      name: nameOf(workspace.people, user),
      active: true,
      trusted: true,
      groups: [],
      timeZone: machineTimeZone(),
      // The people here are pretend, and this domain can never be anyone's.
      email: { address: `${user.replace(/^web:/, '').replace(/\W+/g, '-')}@playground.invalid` },
    }),
    async history(place, before, limit) {
      const all = store.posts(place);
      const end = all.findIndex(({ id }) => id === before);
      const posts = end < 0 ? all : all.slice(0, end);
      return posts.filter((_post, index) => index === 0 || index > posts.length - limit);
    },
    async download({ url }, maxBytes) {
      const { bytes } = files.get(url);
      if (bytes.length > maxBytes) throw new InputError(`It is over the limit of ${maxBytes} bytes.`);
      return bytes;
    },
  };
}
