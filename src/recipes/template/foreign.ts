// Braces that belong to another program, though Jinja could parse some of them too.

/** `{{.Name}}`, `{{$key}}`, or a word and then one of those. Nobody writes a space before a dot in Jinja. */
const GO_ACTION = /^\{\{-?\s*(?:\w+\s+)*\(?[.$]/;
const GO_BLOCK = /^\{\{-?\s*(if|range|with|define|block)\s/;
const GO_IN_BLOCK = /^\{\{-?\s*(end|else|break|continue)\s*-?\}\}/;
/** A string with a brace in it is Jinja's way to write that brace. */
const GO_BARE = /^\{\{-?\s*(println|tablerender|"(\\.|[^"\\{}])*")\s*-?\}\}/;
/** Go's own functions, and those that docker and gh add. */
const GO_CALL =
  /^\{\{-?\s*(index|len|slice|print[fl]?n?|json|join|split|title|lower|upper|pad|truncate|color|pluck|range|template|block)\s+[.$"(]/;

/** The contexts and functions of GitHub Actions. A loop's item may be called `job` or `env` too, so those need their field. */
const GITHUB =
  /^\$\{\{[\s!(]*((github|secrets|vars|inputs|matrix|needs|jobs|strategy)[.[]|runner\.(os|arch|name|temp|tool_cache|debug|environment)\b|env\.[A-Z_]|job\.(status|container|services)\b|steps\.[\w-]+\.(outputs|outcome|conclusion)\b|[a-zA-Z]+\()/;

const LOOKAHEAD = 2000;

const isGitHubAt = (template: string, start: number) =>
  start > 0 && GITHUB.test(template.slice(start - 1, start + LOOKAHEAD));

/** Whether a `{{` that was left as text is another program's, even if a parameter has the name that follows it. */
export const isSurelyForeign = (template: string, start: number): boolean =>
  isGitHubAt(template, start) || [GO_CALL, GO_IN_BLOCK].some((go) => go.test(template.slice(start, start + LOOKAHEAD)));

/** Is asked about each `{{` of one template in turn, since `{{end}}` is Go's only where one of its blocks is open. */
export function foreignBraces(template: string): (start: number, parsesAsJinja: boolean) => boolean {
  let openBlocks = 0;
  const hasGo = /\{\{-?\s*(?:\w+\s+){0,3}[.$]/.test(template);
  return (start, parsesAsJinja) => {
    const text = template.slice(start, start + LOOKAHEAD);
    const isGo = GO_ACTION.test(text);
    // A parameter may be called `range` or `block`.
    if (GO_BLOCK.test(text) && (isGo || !parsesAsJinja)) openBlocks++;
    const [, word] = (openBlocks > 0 && GO_IN_BLOCK.exec(text)) || [];
    if (word === 'end') openBlocks--;
    return isGo || Boolean(word) || (hasGo && GO_BARE.test(text)) || isGitHubAt(template, start);
  };
}
