// The MCP SDKs report what they cannot read with their validator's findings, as a page of JSON.

interface Finding {
  path?: unknown[];
  message?: string;
}

const FINDINGS = /\[\s*\{\s*"(?:code|expected|origin|received|validation)":/;
const MAX_FINDINGS = 5;

/** The same text, with such findings as a short sentence. */
export function withoutValidatorDump(text: string): string {
  const start = text.slice(0, 500).search(FINDINGS);
  if (start < 0 || !/"path":/.test(text)) return text;
  const end = text.lastIndexOf(']') + 1;
  try {
    const findings = (JSON.parse(text.slice(start, end)) as Finding[]).slice(0, MAX_FINDINGS);
    const said = findings.map(({ path = [], message }) => [path.join('.'), message].filter(Boolean).join(': '));
    return text.slice(0, start) + said.join('; ') + text.slice(end);
  } catch {
    return `${text.slice(0, start)}it is not valid.`;
  }
}

/** A server's SDK says this when the tool has run, and then returned something that the SDK would not send. */
export const isRefusedResult = (text: string): boolean =>
  /^(MCP error -\d+: )*(Output validation error|Invalid tools\/call result)/.test(text);
