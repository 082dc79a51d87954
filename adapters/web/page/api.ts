import type { Place, Principal } from '../../../src/chat/port.ts';
import type { Action } from '../actions.ts';
import type { Completion, DemoWorkspace, FileLink, Inspection, Outcome, Update } from '../wire.ts';

/** Who acts, and where. */
export type Viewer = Place & { user: Principal };

export const STOPPED = 'The playground has stopped. Start it again, and open its new link.';

const address = (route: string, query: Record<string, string> = {}) => `/api/${route}?${new URLSearchParams(query)}`;

async function request<T>(url: string, body?: string | File): Promise<T> {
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

export const completions = (viewer: Viewer) => request<Completion[]>(address('completions', viewer));

export const inspection = (viewer: Viewer) => request<Inspection>(address('inspection', viewer));

export const upload = (file: File) => request<FileLink>(address('file', { name: file.name, type: file.type }), file);

export const fileAddress = ({ id }: FileLink): string => address('file', { id });

/** Starts with every entry that `user` may see, and does so again after each reconnection. */
export function follow(user: Principal, onUpdate: (update: Update) => void): EventSource {
  const source = new EventSource(address('updates', { user }));
  source.onmessage = ({ data }) => onUpdate(JSON.parse(data));
  return source;
}
