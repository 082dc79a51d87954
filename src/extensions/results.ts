import { MAX_DATA_TEXT, parseJsonKeepingDigits, withinDepth } from '../common/json.ts';
import type { ToolResult } from './types.ts';

export function success(text: string, data: unknown = parseJson(text)): ToolResult {
  return data === undefined ? { outcome: 'ok', text } : { outcome: 'ok', text, data };
}

export function failure(text: string): ToolResult {
  return { outcome: 'error', text };
}

export function unreachable(text: string): ToolResult {
  return { outcome: 'error', text, unreachable: true };
}

export function unknownOutcome(cause: string): ToolResult {
  return { outcome: 'unknown', text: cause };
}

function parseJson(text: string): unknown {
  try {
    return text.length > MAX_DATA_TEXT ? undefined : withinDepth(parseJsonKeepingDigits(text));
  } catch {
    return undefined;
  }
}
