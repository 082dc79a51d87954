import { MAX_DATA_TEXT, parseJsonKeepingDigits, withinDepth } from '../common/json.ts';
import { ProxyError } from '../common/network/tunnel.ts';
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

export function parseJson(text: string): unknown {
  try {
    return text.length > MAX_DATA_TEXT ? undefined : withinDepth(parseJsonKeepingDigits(text));
  } catch {
    return undefined;
  }
}

/** Whether no connection to the server could be made. */
export function wasUnreachable(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  if (error instanceof ProxyError || syscall === 'connect') return true;
  return (
    /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|LEAF_SIGNATURE|WRONG_VERSION_NUMBER/.test(
      code,
    ) || wasUnreachable(error.cause)
  );
}
