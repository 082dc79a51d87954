import type { Choices, Place, Principal } from '../../../src/chat/port.ts';
import type { Action, ChoicesRequest } from '../actions.ts';
import type { Completion, DemoWorkspace, FileLink, Inspection, Outcome, Updates } from '../wire.ts';

/** Who acts, and where. */
export type Viewer = Place & { user: Principal };

const POLL_MS = 100;
const STOPPED = 'The playground has stopped. Start it again, and open its new link.';

const address = (route: string, query: Record<string, string> = {}) => `/api/${route}?${new URLSearchParams(query)}`;

async function request<T>(url: string, body?: string | ArrayBuffer): Promise<T> {
  const response = await fetch(url, { method: body === undefined ? 'GET' : 'POST', body }).catch(() => {
    throw new Error(STOPPED);
  });
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}

export async function enter(token: string): Promise<DemoWorkspace> {
  // A used token is no problem for the browser that used it, which has the cookie.
  if (token) await request('/session', token).catch(() => {});
  return request(address('stage'));
}

export const act = (viewer: Viewer, action: Action) =>
  request<Outcome>(address('action', viewer), JSON.stringify(action));

export const choices = (viewer: Viewer, asked: ChoicesRequest) =>
  request<Choices>(address('choices', viewer), JSON.stringify(asked));

export const completions = (viewer: Viewer) => request<Completion[]>(address('completions', viewer));

export const inspection = (viewer: Viewer) => request<Inspection>(address('inspection', viewer));

export const fileAddress = ({ id }: FileLink): string => address('file', { id });

export async function upload(file: File): Promise<FileLink> {
  // Read first, since a fetch that cannot read its body fails just as one that finds no server.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
  });
  return request(address('file', { name: file.name, type: file.type }), bytes);
}

/** Gives every entry that `user` may see, and then each change, until the returned function is called. */
export function follow(user: Principal, onUpdates: (updates: Updates) => void, onError: (error: unknown) => void) {
  let isFollowing = true;
  async function poll(after: number) {
    const updates = await request<Updates>(address('updates', { user, after: `${after}` })).catch((error) => {
      if (isFollowing) onError(error);
    });
    if (!isFollowing) return;
    if (updates && updates.version !== after) onUpdates(updates);
    setTimeout(poll, updates && !document.hidden ? POLL_MS : 10 * POLL_MS, updates?.version ?? after);
  }
  void poll(0);
  return () => {
    isFollowing = false;
  };
}
