import nunjucks from 'nunjucks';

/** A node of the nunjucks syntax tree. Which fields are set depends on `typename`. */
export interface Node {
  typename: string;
  fields: string[];
  children?: Node[];
  [field: string]: unknown;
}

/** The parts of nunjucks that it exports but publishes no types for. */
interface NunjucksInternals {
  parser: { parse(source: string): Node };
  nodes: Record<string, new (line: number, column: number, ...fields: unknown[]) => Node>;
  compiler: { Compiler: new (name: string) => { compile(root: Node): void; getCode(): string } };
  Template: new (source: { type: 'code'; obj: unknown }, environment: nunjucks.Environment) => nunjucks.Template;
}

const { parser, nodes, compiler, Template } = nunjucks as unknown as NunjucksInternals;

export const parse = (source: string): Node => parser.parse(source);

export function make(typename: string, ...fields: unknown[]): Node {
  const Type = nodes[typename] as NunjucksInternals['nodes'][string];
  return new Type(0, 0, ...fields);
}

export const isNode = (value: unknown): value is Node => typeof value === 'object' && !!value && 'typename' in value;

/** `node` and everything under it. */
export function descendants(node: Node): Node[] {
  const below = node.fields.flatMap((field) => node[field]).filter(isNode);
  return [node, ...below.flatMap(descendants)];
}

export function toTemplate(root: Node, environment: nunjucks.Environment): nunjucks.Template {
  const writer = new compiler.Compiler('recipe');
  writer.compile(root);
  // As nunjucks does for a string, which it offers no way to do for a tree.
  return new Template({ type: 'code', obj: new Function(writer.getCode())() }, environment);
}
