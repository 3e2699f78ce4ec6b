// Gives a module its imports, and JavaScript its exports.

import type { GlobalType, Import, Limits, Parts } from "./decode.ts";
import { LinkError } from "./errors.ts";
import { Global, Memory, objectFor, storedIn, Table } from "./objects.ts";
import { Running } from "./running.ts";
import type { Spaces } from "./scope.ts";
import type { Cell, Items, Pages } from "./store.ts";
import { callableOf, importedFunction, plainFunction, toWasm } from "./values.ts";

export type Imports = Record<string, Record<string, unknown>>;

function fits(size: number, maximum: number | undefined, wanted: Limits): boolean {
  return size >= wanted.initial && (maximum ?? Infinity) <= (wanted.maximum ?? Infinity);
}

function cellFor(value: unknown, { type, isMutable }: GlobalType): Cell | undefined {
  const cell = storedIn<Cell>(value, Global);
  if (cell) return cell.type === type && cell.isMutable === isMutable ? cell : undefined;
  const isOfType = type === "i64" ? typeof value === "bigint" : type.length > 3 || typeof value === "number";
  return isOfType && !isMutable ? { type, isMutable, value: toWasm(type, value) } : undefined;
}

/** Says whether `value` is what the module asks for. */
function add(spaces: Spaces, wanted: Import, value: unknown): boolean {
  switch (wanted.kind) {
    case "function": {
      if (typeof value !== "function") return false;
      const { signature } = wanted;
      const callable =
        callableOf(value) ?? importedFunction(value as () => unknown, signature, spaces.functions.length);
      spaces.functions.push(callable);
      return callable.key === signature.key;
    }
    case "table": {
      const table = storedIn<Items>(value, Table);
      if (table) spaces.tables.push(table);
      return table?.type === wanted.table.type && fits(table.items.length, table.maximum, wanted.table);
    }
    case "memory":
      spaces.memory = storedIn<Pages>(value, Memory);
      return spaces.memory !== undefined && fits(spaces.memory.count, spaces.memory.maximum, wanted.limits);
    case "global": {
      const cell = cellFor(value, wanted.global);
      if (cell) spaces.globals.push(cell);
      return cell !== undefined;
    }
  }
}

export function instantiate(parts: Parts, imports: Imports | undefined): object {
  const spaces: Spaces = { functions: [], globals: [], tables: [], memory: undefined };
  for (const [index, wanted] of parts.imports.entries()) {
    const subject = `WebAssembly.Instance(): Import #${index} "${wanted.module}"`;
    const members = imports?.[wanted.module];
    if (Object(members) !== members) throw new TypeError(`${subject}: module is not an object or function`);
    if (!add(spaces, wanted, members?.[wanted.name])) {
      throw new LinkError(`${subject} "${wanted.name}": it is not a ${wanted.kind} of the expected type`);
    }
  }
  const { functions, globals, tables, memory } = new Running(parts, spaces);
  const kinds = {
    function: (index: number) => plainFunction(functions[index]),
    table: (index: number) => objectFor(tables[index], Table),
    memory: () => objectFor(memory as Pages, Memory),
    global: (index: number) => objectFor(globals[index], Global),
  };
  const exports = Object.create(null);
  for (const { name, kind, index } of parts.exports) exports[name] = kinds[kind](index);
  return Object.freeze(exports);
}
