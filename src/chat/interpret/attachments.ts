import { extname } from 'node:path';
import { excerpt, RESULT_CHARS } from '../../agent/calls/results.ts';
import { recipeOf } from '../../agent/context.ts';
import { MAX_IMAGE_MEGABYTES } from '../../agent/model/messages.ts';
import { decodeText } from '../../common/decode.ts';
import { imageTypeOf, isImage } from '../../common/media.ts';
import { InputError, messageOf } from '../../config/errors.ts';
import { extensionKey } from '../../config/extension.ts';
import { pdfText } from '../../extensions/index.ts';
import type { Recipe } from '../../recipes/index.ts';
import type { FileRef } from '../../session/events.ts';
import { type Session, sha256 } from '../../session/session.ts';
import { mainAgent } from '../../session/state.ts';
import type { ChatContext } from '../context.ts';
import { codeBlock } from '../draw/split.ts';
import type { Attachment } from '../port.ts';

const MAX_FILES = 10;
const MAX_MEGABYTES = 10;

const TEXT_TYPE = /^text\/|[/+](json|ndjson|x-ndjson|xml|yaml|x-yaml|toml|javascript|x-sh|sql)$/;
const BINARY_TYPE = /^(audio|video|font)\/|zip|x-tar/;
const TEXT_NAME =
  /\.(txt|log|out|csv|tsv|jsonl?|ndjson|ya?ml|toml|ini|conf|md|xml|diff|patch|tf|sql|sh|py|[jt]s|go)(\.\d+)?$/i;

export interface ReadAttachments {
  /** To follow the message's own text. */
  text: string;
  files: FileRef[];
  problems: string[];
}

/** Stores a message's files, and reads those that the model can take. */
export async function readAttachments(
  chat: ChatContext,
  session: Session,
  files: Attachment[],
  recipe: Pick<Recipe, 'extensions'> | undefined = recipeOf(mainAgent(session.state)),
): Promise<ReadAttachments> {
  const attached: ReadAttachments = { text: '', files: [], problems: [] };
  for (const [index, file] of files.entries()) {
    try {
      if (index >= MAX_FILES) throw new InputError(`I read at most ${MAX_FILES} files of one message.`);
      const { bytes, mediaType, text } = await readAttachment(chat, file, hasFolder(chat, recipe?.extensions));
      const name = freeName(session, attached.files, file.name, sha256(bytes));
      const ref: FileRef = { name, mediaType, blob: await session.putBlob(bytes) };
      attached.files.push(ref);
      if (text === undefined && !isImage(ref.mediaType))
        attached.text += `\n\nThe attached file ${name} is in the working folder.`;
      if (text === undefined) continue;
      const whole = await chat.secrets.maskLong(text);
      const limit = Math.min(RESULT_CHARS, (2 * RESULT_CHARS) / files.length);
      if (whole.length > limit) ref.textBlob = await session.putBlob(whole);
      const shown = ref.textBlob ? excerpt(whole, limit, name) : whole;
      attached.text += `\n\nThe attached file ${name}, as data:\n${codeBlock(shown)}`;
    } catch (error) {
      attached.problems.push(`I could not read ${file.name}. ${messageOf(error)}`);
      attached.text += `\n\n(The attached file ${JSON.stringify(file.name)} could not be read.)`;
    }
  }
  return attached;
}

const typeOf = ({ mediaType }: Attachment) => mediaType.replace(/;.*/, '').toLowerCase();

function hasFolder({ settings: { current: config } }: ChatContext, listed: Recipe['extensions']): boolean {
  const active = listed ?? Object.values(config.extensions).filter(({ enabled }) => enabled);
  return active.some(
    (one) => extensionKey(one.name) === 'developer' || ('session_folder' in one && one.session_folder),
  );
}

/** `text` is absent for what is not text. Throws an InputError for a file too big or, unless `anyKind`, unreadable. */
export async function readAttachment(
  { adapter }: ChatContext,
  file: Attachment,
  anyKind = false,
): Promise<{ bytes: Uint8Array; mediaType: string; text?: string }> {
  const megabytes = isImage(typeOf(file)) ? MAX_IMAGE_MEGABYTES : MAX_MEGABYTES;
  const maxBytes = megabytes * 1024 * 1024;
  if (file.size > maxBytes) throw new InputError(`It is over the limit of ${megabytes} MiB.`);
  const bytes = await adapter.download(file, maxBytes);
  const mediaType = imageTypeOf(bytes) ?? typeOf(file);
  if (isImage(mediaType)) return { bytes, mediaType };
  if (mediaType === 'application/pdf' || /\.pdf$/i.test(file.name))
    return { bytes, mediaType, text: await pdfText(bytes.slice()) };
  const { isBinaryFileSync } = await import('isbinaryfile');
  const isLabelledText = TEXT_TYPE.test(mediaType) || TEXT_NAME.test(file.name);
  const isUnlabelledText = !BINARY_TYPE.test(mediaType) && !isBinaryFileSync(Buffer.from(bytes));
  if (isLabelledText || isUnlabelledText) return { bytes, mediaType, text: decodeText(bytes, file.mediaType) };
  if (anyKind) return { bytes, mediaType };
  throw new InputError(
    `I read images, PDF and text such as logs, CSV and JSON, and this is ${mediaType || 'none of those'}.`,
  );
}

/** A plain file name that no other upload of the session has. */
function freeName({ state }: Session, siblings: FileRef[], given: string, blob: string): string {
  const name =
    given
      .replace(/[^\p{L}\p{N}.-]+/gu, '_')
      .replace(/^[._-]+/, '')
      .slice(-60) || 'file';
  const holder =
    siblings.find((file) => file.name === name)?.blob ??
    (Object.hasOwn(state.uploads, name) ? state.uploads[name] : undefined);
  if (!holder || holder === blob) return name;
  return `${name.slice(0, name.length - extname(name).length)}-${blob.slice(0, 6)}${extname(name)}`;
}
