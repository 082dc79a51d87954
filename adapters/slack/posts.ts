import { type Card, ChatError, type Content, type Idempotency, type Place } from '../../src/chat/port.ts';
import { drawCard } from './cards.ts';
import type { Workspace } from './client.ts';
import { refusalOf, tolerate } from './errors.ts';
import { upload } from './files.ts';
import { threadLink } from './ids.ts';
import { findInChannel, findInThread, stamp } from './once.ts';
import type { People } from './people.ts';
import type { ThreadStatus } from './status.ts';
import { createStreams, idOfMessage, type Ref } from './streams.ts';
import { encode } from './text.ts';

type Text = Exclude<Content, { file: unknown }>;

/** For a preview Slack fetches the link, which would let a model's output carry data to any site. */
export const NO_PREVIEWS = { unfurl_links: false, unfurl_media: false };

function draw(content: Text) {
  if ('card' in content) return drawCard(content.card);
  return content.plain ? { text: encode(content.markdown), mrkdwn: false } : { markdown_text: content.markdown };
}

export function createPosts(workspace: Workspace, people: People, status: ThreadStatus) {
  const { client, privacy } = workspace;
  const streams = createStreams(workspace, people, status);

  async function send(channel: string, thread: string | undefined, content: Text, key: string): Promise<string> {
    const message = { channel, thread_ts: thread, ...draw(content), ...stamp(key), ...NO_PREVIEWS };
    const { ts } = await client.chat.postMessage(message);
    if (!ts) throw new Error('Slack did not say which message it posted.');
    streams.markStill({ channel, ts });
    return ts;
  }

  async function rewrite(ref: Ref, content: Text): Promise<void> {
    const update = () => client.chat.update({ ...idOfMessage(ref), ...draw(content) });
    // A card that outlived a restart was hardly ever a stream, and stopping has the tightest rate limit.
    if ('markdown' in content || streams.knows(ref)) await streams.stop(ref);
    await update().catch(async (error) => {
      if (refusalOf(error) !== 'streaming_state_conflict') throw error;
      await streams.stop(ref);
      await update();
    });
  }

  async function remove(ref: Ref): Promise<void> {
    await streams.stop(ref);
    await client.chat.delete(idOfMessage(ref));
  }

  async function recover(place: Place, content: Content, once: Idempotency): Promise<string | undefined> {
    const found = await findInThread(workspace, place, content, once);
    if (!found || 'file' in content || 'plain' in content) return found?.id;
    const ref = { ...place, ts: found.id };
    // A look-alike whose id was handed out belongs to another post.
    if (!found.certain && streams.knows(ref)) return undefined;
    // Stopping a stream stamps it, so that it is found again should the rewrite fail.
    if ('markdown' in content) await streams.stop(ref, once.key);
    await rewrite(ref, content);
    return found.id;
  }

  async function isPrivate(channel: string): Promise<boolean> {
    const known = privacy.get(channel);
    if (known !== undefined) return known;
    // The card is posted by now, so a failure here must not look like a failure to post.
    const info = (await client.conversations.info({ channel }).catch(() => undefined))?.channel;
    if (!info) return true;
    const hidden = Boolean(info.is_private || info.is_im || info.is_mpim);
    privacy.set(channel, hidden);
    return hidden;
  }

  return {
    async open(channel: string, card: Card, { key, unsure }: Idempotency) {
      const found = unsure ? await findInChannel(workspace, channel, key) : undefined;
      if (found) await rewrite({ channel, ts: found }, { card });
      const thread = found ?? (await send(channel, undefined, { card }, key));
      return { channel, thread, private: await isPrivate(channel), link: threadLink(channel, thread, workspace.url) };
    },

    async post(place: Place, content: Content, once: Idempotency): Promise<string> {
      const { key, unsure } = once;
      const found = unsure && (await recover(place, content, once));
      if (found) return found;
      if ('file' in content) return upload(workspace, place, content.file.name, content.file.bytes);
      if ('card' in content || !content.streamingTo) return send(place.channel, place.thread, content, key);
      return streams.start(place, content.markdown, content.streamingTo, key);
    },

    async edit(place: Place, ts: string, content: Content | null): Promise<void> {
      if (ts.startsWith('F') || (content && 'file' in content)) {
        throw new ChatError('refused', 'Skein cannot change a file in Slack once it is uploaded.');
      }
      const ref = { ...place, ts };
      if (!content) return remove(ref).catch(tolerate('message_not_found'));
      if ('markdown' in content && (await streams.extend(ref, content.markdown, !content.streamingTo))) return;
      await rewrite(ref, content);
    },
  };
}
