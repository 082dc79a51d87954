// What a template reads, found without rendering it.
import { toNunjucks } from './scan.ts';
import { isNode, type Node, parse } from './syntax.ts';

/** A name and the keys that follow it, as in `steps.up.items[0]`. A key that is computed is undefined. */
export interface Read {
  name: string;
  keys: (string | number | undefined)[];
  /** It stands under `default` or `is defined`, and so may be undefined. */
  isOptional: boolean;
  /** It stands in a branch that a rendering may skip. */
  isInBranch: boolean;
}

const CONSTANTS = ['True', 'False', 'None'];

/** The fields of a node that are evaluated only if an earlier one says so. */
const BRANCHES: Record<string, string[]> = {
  If: ['body', 'else_'],
  InlineIf: ['body', 'else_'],
  For: ['body', 'else_'],
  And: ['right'],
  Or: ['right'],
};

const childrenAt = (node: Node, field: string): Node[] => [node[field]].flat().filter(isNode);

/** The template must be valid. In a condition that `mustHold`, neither side of an outermost `and` can be skipped. */
export function readsIn(template: string, mustHold = false): Read[] {
  const root = parse(toNunjucks(template));
  const whole = mustHold && soleExpression(root);
  return (whole ? conjuncts(whole) : [root]).flatMap((node) => readsUnder(node, false, false));
}

/** The read that gives a template its whole value, or the filter that does. */
export function outermostOf(template: string): { read?: Read; filter?: string } {
  const node = soleExpression(parse(toNunjucks(template.trim())));
  if (node?.typename === 'Filter') return { filter: String((node.name as Node).value) };
  const path = node && pathOf(node);
  return path ? { read: { ...path, isOptional: false, isInBranch: false } } : {};
}

function soleExpression(root: Node): Node | undefined {
  const [output, ...rest] = root.children ?? [];
  return output?.typename === 'Output' && rest.length === 0 ? output.children?.[0] : undefined;
}

function conjuncts(node: Node): Node[] {
  if (node.typename === 'Group' && node.children?.length === 1) return node.children.flatMap(conjuncts);
  return node.typename === 'And' ? [node.left as Node, node.right as Node].flatMap(conjuncts) : [node];
}

function pathOf(node: Node): Pick<Read, 'name' | 'keys'> | undefined {
  if (node.typename === 'Symbol')
    return CONSTANTS.includes(String(node.value)) ? undefined : { name: String(node.value), keys: [] };
  const outer = node.typename === 'LookupVal' ? pathOf(node.target as Node) : undefined;
  if (!outer) return undefined;
  const { typename, value } = node.val as Node;
  const isFixed = typename === 'Literal' && (typeof value === 'string' || typeof value === 'number');
  return { ...outer, keys: [...outer.keys, isFixed ? value : undefined] };
}

function readsUnder(node: Node, isOptional: boolean, isInBranch: boolean): Read[] {
  const under = (field: string, optional = false) =>
    childrenAt(node, field).flatMap((child) =>
      readsUnder(child, optional, isInBranch || Boolean(BRANCHES[node.typename]?.includes(field))),
    );
  const argumentsOf = (call: Node, isFirstOptional = false) =>
    ((call.args as Node | undefined)?.children ?? []).flatMap((argument, index) =>
      readsUnder(argument, isFirstOptional && index === 0, isInBranch),
    );
  const path = pathOf(node);
  if (path)
    return [{ ...path, isOptional, isInBranch }, ...keysOf(node).flatMap((key) => readsUnder(key, false, isInBranch))];
  switch (node.typename) {
    case 'LookupVal':
      return [...under('target', isOptional), ...under('val')];
    case 'Group':
      return under('children', isOptional);
    case 'Filter':
    case 'FunCall':
      return argumentsOf(node, /^d(efault)?$/.test(String((node.name as Node).value)));
    case 'Is': {
      const test = node.right as Node;
      return [...under('left', /^(un)?defined$/.test(String(test.value))), ...argumentsOf(test)];
    }
    case 'Pair':
      return under('value');
    case 'For':
      return ['arr', 'body', 'else_'].flatMap((field) => under(field));
    case 'Set':
      return ['value', 'body'].flatMap((field) => under(field));
    default:
      return node.fields.flatMap((field) => under(field));
  }
}

const keysOf = (node: Node): Node[] =>
  node.typename === 'LookupVal' ? [...keysOf(node.target as Node), node.val as Node] : [];
