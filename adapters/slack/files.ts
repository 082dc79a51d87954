import { type Attachment, ChatError, type Place } from '../../src/chat/port.ts';
import { TRANSFER_TIMEOUT_MS, type Workspace } from './client.ts';

export interface WireFile {
  id: string;
  name?: string | null;
  mimetype?: string;
  size?: number;
  url_private?: string;
  url_private_download?: string;
}

/** Stands for the URL of a Slack Connect file, which arrives as little more than an id. */
const STUB = 'slack-file:';
const MAX_REDIRECTS = 5;
const FILE_HOSTS = /^files(-origin)?\.slack(-gov)?\.com$/;
const SLACK_HOSTS = /(^|\.)slack(-gov|-files|-edge)?\.com$/;

const refused = (message: string) => new ChatError('refused', message);

export function attachmentOf(file: WireFile): Attachment {
  return {
    name: file.name ?? file.id,
    mediaType: file.mimetype ?? 'application/octet-stream',
    size: file.size ?? 0,
    url: file.url_private_download ?? file.url_private ?? STUB + file.id,
  };
}

/** Returns the file's id: Slack makes the message later, and does not say which it is. */
export async function upload({ uploader }: Workspace, place: Place, name: string, bytes: Uint8Array): Promise<string> {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const { channel: channel_id, thread: thread_ts } = place;
  const result = await uploader.filesUploadV2({ channel_id, thread_ts, filename: name, file });
  const id = result.files[0]?.files?.[0]?.id;
  if (!id) throw new Error(`Slack did not confirm the upload of ${name}.`);
  return id;
}

async function resolve({ client }: Workspace, file: Attachment): Promise<Attachment> {
  if (!file.url.startsWith(STUB)) return file;
  const id = file.url.slice(STUB.length);
  const info = await client.files.info({ file: id });
  return attachmentOf({ ...info.file, id });
}

/** Follows redirects itself, so that every hop is checked before it is asked or shown the token. */
async function request({ client, botToken }: Workspace, file: Attachment): Promise<Response> {
  const signal = AbortSignal.timeout(TRANSFER_TIMEOUT_MS);
  const apiOrigin = new URL(client.slackApiUrl).origin;
  let url = URL.canParse(file.url) ? new URL(file.url) : undefined;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const inbound = url?.protocol === 'https:' ? url.host : '';
    const needsToken = url?.origin === apiOrigin || FILE_HOSTS.test(inbound);
    if (!url || !(needsToken || SLACK_HOSTS.test(inbound))) throw refused(`${file.name} is not stored in Slack.`);

    const headers = needsToken ? { authorization: `Bearer ${botToken()}` } : undefined;
    const response: Response = await fetch(url, { headers, signal, redirect: 'manual' });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.headers.get('location');
    if (!location) throw failure(file, response);
    url = new URL(location, url);
  }
  throw refused(`Slack redirected ${file.name} too many times.`);
}

function failure({ name }: Attachment, { status, headers }: Response): Error {
  const message = `Slack answered ${status} for ${name}.`;
  if (status === 429) return new ChatError('busy', message, (Number(headers.get('retry-after')) || 1) * 1000);
  return status < 500 ? refused(message) : new Error(message);
}

export async function download(workspace: Workspace, attachment: Attachment, maxBytes: number): Promise<Uint8Array> {
  const file = await resolve(workspace, attachment);
  const tooLarge = () => refused(`${file.name} is larger than ${maxBytes} bytes.`);
  if (file.size > maxBytes) throw tooLarge();

  const response = await request(workspace, file);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  // A token that may not read the file gets the sign-in page, with a 200. The size tells it from an HTML file.
  if (size !== file.size && response.headers.get('content-type')?.startsWith('text/html')) {
    throw refused(`Slack sent its sign-in page instead of ${file.name}. Check that the app has the scope files:read.`);
  }
  return Buffer.concat(chunks);
}
