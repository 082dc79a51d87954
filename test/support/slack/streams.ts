import { checkMarkdown } from './blocks.ts';
import { must, refuse, requireArgs } from './errors.ts';
import { onWire } from './events.ts';
import { acceptBlocks, acceptMetadata, editAsBot, ownMessage, postAsBot } from './messages.ts';
import { recordPings } from './pings.ts';
import { taskTexts } from './reading.ts';
import { findUser, joinedChannel } from './workspace.ts';

const STATUSES = ['pending', 'in_progress', 'complete', 'error'];

const rule = (condition, message) => must(condition, 'invalid_chunks', message);
const isFilled = (value) => typeof value === 'string' && value !== '';

export function isLive(state, message) {
  if (Date.now() - state.streams.get(message.ts)?.startedAt > state.limits.streamMs) message.streaming = false;
  return message.streaming;
}

export function expireStreams(state) {
  for (const message of state.messages) message.streaming = false;
}

function modeOf({ chunks, markdown_text }) {
  const both = chunks !== undefined && markdown_text !== undefined;
  must(!both, 'cannot_provide_both_markdown_text_and_chunks', 'send either markdown_text or chunks');
  if (chunks !== undefined) return 'chunks';
  return markdown_text === undefined ? undefined : 'markdown_text';
}

const CHUNKS = {
  markdown_text(content, { text }) {
    rule(isFilled(text), 'a markdown_text chunk needs text');
    content.markdown += text;
  },
  plan_update(content, { title }) {
    rule(isFilled(title) && title.length <= 256, 'a plan title needs 1 to 256 characters');
    content.plan = title;
  },
  task_update(content, task) {
    rule(isFilled(task.id) && isFilled(task.title), 'a task needs an id and a title');
    rule(STATUSES.includes(task.status), `unknown task status ${task.status}`);
    rule(!taskTexts(task).some((text) => text.length > 256), 'a task field is over 256 characters');
    const known = content.tasks.find(({ id }) => id === task.id);
    if (known) Object.assign(known, task);
    else content.tasks.push({ ...task });
    rule(content.tasks.length <= 50, 'a plan holds at most 50 tasks');
  },
  blocks(content, { blocks }) {
    rule(Array.isArray(blocks), 'a blocks chunk needs blocks');
    content.blocks = [...(content.blocks ?? []), ...blocks];
  },
};

/** Works on a copy, so that a refused request leaves the message as it was. */
function extended(state, { markdown = '', plan, tasks = [], blocks }, args, closingBlocks?) {
  const content = structuredClone({ markdown, plan, tasks, blocks });
  const chunks = args.chunks ?? (args.markdown_text ? [{ type: 'markdown_text', text: args.markdown_text }] : []);
  rule(Array.isArray(chunks), 'chunks must be an array');
  for (const chunk of chunks) {
    rule(Object.hasOwn(CHUNKS, chunk?.type), `unknown chunk type ${chunk?.type}`);
    CHUNKS[chunk.type](content, chunk);
  }
  if (closingBlocks) CHUNKS.blocks(content, { blocks: closingBlocks });
  content.blocks &&= acceptBlocks(state, content.blocks);
  must(content.markdown.length - markdown.length <= 12_000, 'msg_too_long', 'over 12000 characters in one call');
  checkMarkdown(content.markdown);
  const size = content.markdown.length + content.tasks.flatMap(taskTexts).join('').length;
  if (size > state.limits.streamChars) refuse('msg_too_long');
  return { ...content, text: content.markdown };
}

function continued(state, args, closingBlocks?) {
  requireArgs(args, 'channel', 'ts');
  const mode = modeOf(args);
  joinedChannel(state, args.channel);
  const message = ownMessage(state, args, 'message_not_owned_by_app');
  if (!isLive(state, message)) refuse('message_not_in_streaming_state');
  const stream = state.streams.get(message.ts);
  must(!mode || mode === (stream.mode ?? mode), 'streaming_mode_mismatch', `the stream began with ${stream.mode}`);
  const content = extended(state, message, args, closingBlocks);
  stream.mode ??= mode;
  return { message, content };
}

export const streamMethods = {
  'chat.startStream'(state, args) {
    requireArgs(args, 'channel', 'thread_ts');
    const mode = modeOf(args);
    const display = args.task_display_mode ?? 'timeline';
    must(['timeline', 'plan'].includes(display), 'invalid_arguments', `unknown task_display_mode ${display}`);
    if (!joinedChannel(state, args.channel).is_im) {
      must(args.recipient_user_id, 'missing_recipient_user_id', 'required outside DMs');
      must(args.recipient_team_id, 'missing_recipient_team_id', 'required outside DMs');
      findUser(state, args.recipient_user_id);
    }
    const { channel, thread_ts } = args;
    const { ts } = postAsBot(state, { channel, thread_ts, streaming: true, ...extended(state, {}, args) });
    state.streams.set(ts, { mode, startedAt: Date.now() });
    return { channel, ts };
  },

  'chat.appendStream'(state, args) {
    must(args.markdown_text || args.chunks?.length, 'invalid_arguments', 'markdown_text or chunks is required');
    const { message, content } = continued(state, args);
    recordPings(state, Object.assign(message, content));
    return { channel: args.channel, ts: args.ts };
  },

  'chat.stopStream'(state, args) {
    const metadata = acceptMetadata(args);
    const { message, content } = continued(state, args, args.blocks);
    editAsBot(state, message, { ...content, ...metadata, streaming: false });
    // `session_status`, in the types of @slack/web-api: stopping a stream sets the status of its thread too.
    const statuses = state.statuses.get(message.thread_ts);
    const status = args.session_status ?? 'active';
    if (statuses && statuses.at(-1) !== status) statuses.push(status);
    return { channel: args.channel, ts: args.ts, message: onWire(message) };
  },
};
