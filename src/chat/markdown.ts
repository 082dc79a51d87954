const MAX_NESTING = 32;
const MAX_OPEN_LINKS = 16;

const NESTED = new RegExp(String.raw`^(?:[ \t]{0,8}(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){${MAX_NESTING + 1}}`, 'm');

/** The Markdown lexer recurses for each quote or list, and searches the whole text for each link that is left open. */
export function isTooComplex(markdown: string): boolean {
  if (NESTED.test(markdown)) return true;
  const openLinks = markdown.split('](').filter((rest, index) => index > 0 && !rest.includes(')'));
  return openLinks.length > MAX_OPEN_LINKS;
}
