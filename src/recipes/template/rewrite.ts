import { DATE_ARGUMENTS, formatDate } from './date.ts';
import { attributeTestNamed, checkIsTest, filterNamed } from './filters.ts';
import { descendants, isNode, make, type Node } from './syntax.ts';

const CONSTANTS = new Map([
  ['True', true],
  ['False', false],
  ['None', null],
]);

const UNCHANGED = /^(Root|NodeList|Literal|TemplateData|Array|Dict)$/;

const literal = (value: unknown) => make('Literal', value);
const call = (name: string, ...args: Node[]) => make('Filter', make('Symbol', name), make('NodeList', args));

export interface Names {
  /** Every name that is read. */
  read: Set<string>;
  /** Those read outside a condition, whose text may so reach the output. */
  printed: Set<string>;
  /** Those that the template sets itself. */
  bound: Set<string>;
}

/**
 * nunjucks compiles to JavaScript's meaning of truth, equality and undefined. This turns those operations into calls
 * of the `$` filters, which give them Jinja's, and gathers the names on the way.
 */
export function rewrite(root: Node): { root: Node; names: Names } {
  const names: Names = { read: new Set(), printed: new Set(), bound: new Set() };
  let conditions = 0;
  let captures = 0;

  function condition(node: Node): Node {
    conditions++;
    const result = call('bool', visit(node));
    conditions--;
    return result;
  }

  function bind(targets: Node[]) {
    for (const name of targets.flatMap(symbolsIn)) names.bound.add(name);
  }

  /** `optional` is set under `default` and `is defined`, the two places where a name may be undefined. */
  function visit(node: Node, optional = false): Node {
    const at = (field: string) => node[field] as Node;
    const within = (...fields: string[]) => {
      for (const field of fields) if (isNode(node[field])) node[field] = visit(at(field));
      return node;
    };
    switch (node.typename) {
      case 'Symbol': {
        const name = String(node.value);
        if (CONSTANTS.has(name)) return literal(CONSTANTS.get(name));
        names.read.add(name);
        if (conditions === 0) names.printed.add(name);
        return call('$name', node, literal(name), literal(optional));
      }
      case 'LookupVal': {
        const path = literal(pathOf(node));
        return call('$member', visit(at('target'), optional), visit(at('val')), path, literal(optional));
      }
      case 'Output':
        node.children = node.children?.map((child) => {
          if (child.typename === 'TemplateData') return child;
          // What a block captures is printed later, as a whole.
          if (captures > 0) return call('string', visit(child));
          const sources = make('Array', symbolsIn(child).map(literal));
          return call('$print', visit(child), sources);
        });
        return node;
      case 'Capture':
        captures++;
        within('body');
        captures--;
        return node;
      case 'If':
      case 'InlineIf':
        node.cond = condition(at('cond'));
        return within('body', 'else_');
      case 'Not':
        return make('Group', [make('Not', condition(at('target')))]);
      case 'And':
      case 'Or': {
        // Boxed in a list, the left side ends the `||` exactly when it decides the result.
        const left = call('$boxIf', visit(at('left')), literal(node.typename === 'Or'));
        return call('first', make('Or', left, make('Array', [visit(at('right'))])));
      }
      case 'Compare': {
        const chain = (node.ops as Node[]).flatMap((op) => [literal(op.type), visit(op.expr as Node)]);
        return call('$compare', visit(at('expr')), ...chain);
      }
      case 'In':
        return call('$contains', visit(at('right')), visit(at('left')));
      case 'Add':
        return call('$add', visit(at('left')), visit(at('right')));
      case 'Sub':
      case 'Mul':
      case 'Div':
      case 'FloorDiv':
      case 'Pow':
      case 'Mod':
        return call('$calculate', literal(node.typename), visit(at('left')), visit(at('right')));
      case 'Neg':
      case 'Pos':
        return call('$calculate', literal(node.typename === 'Neg' ? 'Sub' : 'Add'), literal(0), visit(at('target')));
      case 'Concat':
        return call('$concat', visit(at('left')), visit(at('right')));
      case 'Is': {
        const test = at('right');
        checkIsTest(String((isNode(test.name) ? test.name : test).value));
        if (isNode(test.args)) test.args.children = test.args.children?.map((arg) => call('$plain', visit(arg)));
        node.left = call('$plain', visit(at('left'), /^(un)?defined$/.test(String(test.value))));
        return make('Group', [node]);
      }
      case 'Filter': {
        const name = String(at('name').value);
        if (name === '$written') return node;
        filterNamed(name);
        const args = at('args').children ?? [];
        checkNamesInArguments(name, args);
        if (name === 'date') checkDateArguments(args.slice(1));
        return call(name, ...args.map((arg, index) => visit(arg, index === 0 && /^d(efault)?$/.test(name))));
      }
      case 'FunCall':
        if (at('name').value === 'range') return call('$range', ...(visit(at('args')).children ?? []));
        throw new Error(`${pathOf(at('name'))}() cannot be called. Use a filter, as in {{ name | upper }}.`);
      case 'Group': {
        const items = (node.children ?? []).map((child) => visit(child, optional));
        return make(items.length === 1 ? 'Group' : 'Array', items);
      }
      case 'KeywordArgs':
        node.children = node.children?.map((pair) => visit(pair));
        return call('$named', node);
      case 'Pair':
        return within('value');
      case 'For':
        bind([at('name'), make('Symbol', 'loop')]);
        node.arr = call('$loopOver', call(at('name').typename === 'Array' ? '$plain' : 'list', visit(at('arr'))));
        return within('body', 'else_');
      case 'Set':
        bind(node.targets as Node[]);
        return within('value', 'body');
      default:
        if (!UNCHANGED.test(node.typename)) throw new Error(unsupported(node.typename));
        if (node.children) node.children = node.children.map((child) => visit(child));
        return within(...node.fields);
    }
  }

  return { root: visit(root), names };
}

/** Some filters take the name of a filter or a test, which would otherwise be looked up only at the first item. */
function checkNamesInArguments(filter: string, [_value, first, second]: Node[]): void {
  if (filter === 'map' && first?.typename === 'Literal') filterNamed(String(first.value));
  if (/^(select|reject)attr$/.test(filter) && second?.typename === 'Literal') attributeTestNamed(second.value);
}

/** The time is seldom known before a run, and a misspelt `timezone` would give UTC unnoticed. */
function checkDateArguments(args: Node[]): void {
  const given = args.flatMap((arg, index) =>
    arg.typename === 'KeywordArgs'
      ? (arg.children ?? []).map(({ key, value }) => [String((key as Node).value), value as Node] as const)
      : [[DATE_ARGUMENTS[index] ?? `number ${index + 1}`, arg] as const],
  );
  const [unknown] = given.find(([name]) => !DATE_ARGUMENTS.includes(name)) ?? [];
  if (unknown) throw new Error(`date has no argument ${unknown}. It has ${DATE_ARGUMENTS.join(', ')}.`);
  const written = new Map(given.filter(([, node]) => node.typename === 'Literal'));
  const [format, timezone, plus] = DATE_ARGUMENTS.map((name) => written.get(name)?.value);
  formatDate('2000-01-01T00:00Z', format, timezone, plus);
}

function symbolsIn(node: Node): string[] {
  const all = descendants(node);
  const filterNames = new Set(all.filter(({ typename }) => typename === 'Filter').map(({ name }) => name));
  return all.filter((one) => one.typename === 'Symbol' && !filterNames.has(one)).map(({ value }) => String(value));
}

function pathOf(node: Node): string {
  if (node.typename === 'LookupVal') return `${pathOf(node.target as Node)}.${pathOf(node.val as Node)}`;
  return node.typename === 'Symbol' || node.typename === 'Literal' ? String(node.value) : '(…)';
}

function unsupported(typename: string): string {
  const tag = typename.toLowerCase();
  if (tag === 'include' || tag === 'extends') return `${tag} takes a fixed file name. Write {% ${tag} "file" %}.`;
  return `{% ${tag} %} is not supported. Use if, for, set or include.`;
}
