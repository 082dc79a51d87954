import {
  type Compilable,
  type CompiledQuery,
  createQueryId,
  DefaultQueryCompiler,
  type OperationNodeSource,
  type QueryResult,
  type RootOperationNode,
} from 'kysely';
import type { Db } from './database.ts';

/** Stands for the value at this index while a query is built. */
type Slot = symbol;

const isContainer = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !(value instanceof Uint8Array);

/**
 * Kysely takes as long to build a short query as SQLite takes to run it, so those of every turn are built once for each
 * shape of their arguments: their keys and lengths. `build` gets slots in place of the values, and may only hand them on.
 */
export function compileOnce<Args extends unknown[], Row>(
  build: (db: Db, ...args: Args) => Compilable<Row> & OperationNodeSource,
): (db: Db, ...args: Args) => Promise<QueryResult<Row>> {
  const byShape = new Map<string, { query: CompiledQuery<Row>; indexes: number[] }>();

  function compile(db: Db, args: Args) {
    const slots: Slot[] = [];
    const node = build(db, ...(withSlots(args, slots) as Args)).toOperationNode() as RootOperationNode;
    // Both databases read its `$1`.
    const query = new DefaultQueryCompiler().compileQuery(node, createQueryId()) as CompiledQuery<Row>;
    return { query, indexes: query.parameters.map((parameter) => slots.indexOf(parameter as Slot)) };
  }

  return (db, ...args) => {
    const values: unknown[] = [];
    const shape = shapeOf(args, values);
    const compiled = byShape.get(shape) ?? compile(db, args);
    byShape.set(shape, compiled);
    const { query, indexes } = compiled;
    const parameters = indexes.map((index, at) => (index < 0 ? query.parameters[at] : values[index]));
    return db.executeQuery({ ...query, parameters });
  };
}

/** Collects the `values` on its way. */
function shapeOf(data: unknown, values: unknown[]): string {
  if (data === undefined) return '';
  if (!isContainer(data)) return `$${values.push(data)}`;
  let shape = '';
  for (const [key, value] of Object.entries(data)) shape += `${key}:${shapeOf(value, values)},`;
  return `{${shape}}`;
}

function withSlots(data: unknown, slots: Slot[]): unknown {
  if (data === undefined) return undefined;
  if (Array.isArray(data)) return data.map((item) => withSlots(item, slots));
  if (isContainer(data))
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, withSlots(value, slots)]));
  const slot = Symbol();
  slots.push(slot);
  return slot;
}
