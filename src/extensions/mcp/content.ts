import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock, ReadResourceResult } from '@modelcontextprotocol/client';
import { imageTypeOf } from '../../common/media.ts';
import { success } from '../results.ts';
import type { ResultFile, ToolResult } from '../types.ts';
import { exactContentOf } from './incoming.ts';

/** Turns every kind of MCP content into text for the model, with binary parts as files that the text names. */
export function toResult(answer: CallToolResult): ToolResult {
  const { content = [], isError } = answer;
  const structuredContent = exactContentOf(answer);
  const files: ResultFile[] = [];

  function attach(base64: string, label = 'application/octet-stream', uri = ''): string {
    const bytes = Buffer.from(base64, 'base64');
    const mediaType = imageTypeOf(bytes) ?? label;
    const [kind, format] = mediaType.split(/[/+;]/);
    const name =
      /\/([\w-][\w.-]{0,99})$/.exec(uri)?.[1] ?? `${kind}-${files.length + 1}.${format}`.replace(/[^\w.-]/g, '_');
    files.push({ name, mediaType, bytes });
    return `[File ${name}: ${mediaType}, ${bytes.length} bytes]`;
  }

  function textOf(block: ContentBlock): string {
    switch (block.type) {
      case 'text':
        return block.text;
      case 'image':
      case 'audio':
        return attach(block.data, block.mimeType);
      case 'resource_link':
        return `[Resource ${block.uri}: ${block.description ?? block.name}]`;
      case 'resource': {
        const { resource } = block;
        return 'text' in resource ? resource.text : attach(resource.blob, resource.mimeType, resource.uri);
      }
    }
  }

  const parts = content.map(textOf);
  const textWithoutData = parts.join('\n');
  if (structuredContent !== undefined && !parts.some((part) => isJsonOf(part, structuredContent))) {
    parts.push(JSON.stringify(structuredContent));
  }
  const result = success(parts.join('\n'), structuredContent);
  return {
    ...result,
    ...(textWithoutData && textWithoutData !== result.text && { textWithoutData }),
    outcome: isError ? 'error' : 'ok',
    ...(files.length > 0 && { files }),
  };
}

export function resourceResult({ contents }: ReadResourceResult): ToolResult {
  return toResult({ content: contents.map((resource) => ({ type: 'resource', resource })) });
}

/** Most servers repeat their structured content as text, and FastMCP wraps a plain value as `{result}`. */
function isJsonOf(text: string, structured: unknown): boolean {
  const { data = text } = success(text);
  return [data, { result: data }, { result: text }].some((value) => isDeepStrictEqual(value, structured));
}
