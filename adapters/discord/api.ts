import {
  type RateLimitData,
  REST,
  type RESTOptions,
  type RequestData,
  RequestMethod,
  type RouteLike,
  Routes,
} from 'discord.js';

export interface DiscordSettings {
  /** It may change, so it is read when it is needed. */
  token: string;
  /** Up to and including `/api`: a REST proxy or a test server. */
  apiUrl?: string;
}

type Call = <Result = unknown>(route: RouteLike, request?: RequestData) => Promise<Result>;

export type Api = Record<'get' | 'post' | 'put' | 'patch' | 'delete', Call>;

const LONGEST_WAIT_MS = 5000;

/** The caller paces and retries what it draws in a channel. Any other limit is waited out here, if it is short. */
function isCallersToRetry({ method, route, retryAfter, global }: RateLimitData): boolean {
  const drawing = route.startsWith('/channels/') && method !== RequestMethod.Get;
  return retryAfter > LONGEST_WAIT_MS || (drawing && !global);
}

/** A redirect could lead anywhere, and may turn a post into a read that seems to succeed. */
const fetchWithoutRedirects = (url: string, init: RequestInit) => fetch(url, { ...init, redirect: 'error' });

export function restOptions({ apiUrl }: DiscordSettings): Partial<RESTOptions> {
  return {
    retries: 0,
    rejectOnRateLimit: isCallersToRetry,
    // The first undici to load serves the whole process. Slack's newer one cannot read an upload from discord.js's own.
    makeRequest: fetchWithoutRedirects as RESTOptions['makeRequest'],
    ...(apiUrl && { api: apiUrl.replace(/\/+$/, '') }),
  };
}

/** Discord's REST API with typed results. It works whether or not the gateway is up. */
export function createApi(settings: DiscordSettings): Api {
  const rest = new REST(restOptions(settings));
  const call =
    (method: RequestMethod): Call =>
    <Result>(fullRoute: RouteLike, request?: RequestData) =>
      // discord.js forgets its token after a 401, and would then fail with an error that names no cause.
      rest.setToken(settings.token).request({ ...request, method, fullRoute }) as Promise<Result>;
  return {
    get: call(RequestMethod.Get),
    post: call(RequestMethod.Post),
    put: call(RequestMethod.Put),
    patch: call(RequestMethod.Patch),
    delete: call(RequestMethod.Delete),
  };
}

export async function gatewayAddress(settings: DiscordSettings): Promise<string> {
  return (await createApi(settings).get<{ url: string }>(Routes.gatewayBot())).url;
}
