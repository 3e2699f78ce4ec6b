// `WebAssembly.Global`, `Table` and `Memory`. Each stands for one thing in store.ts.

import { unsupported } from "../runtime/unsupported.ts";
import type { ValueType } from "./reader.ts";
import { type Cell, Items, Pages } from "./store.ts";
import { fromWasm, toWasm } from "./values.ts";

const TYPES = ["i32", "i64", "f32", "f64", "anyfunc", "externref"];

const stored = new WeakMap<object, object>();
const objects = new WeakMap<object, object>();

function pair<Outer extends object>(object: Outer, thing: object): Outer {
  stored.set(object, thing);
  objects.set(thing, object);
  return object;
}

/** What `object` stands for, if it is of this kind. */
export function storedIn<Thing>(object: unknown, Kind: new (descriptor: never) => object): Thing | undefined {
  return object instanceof Kind ? (stored.get(object) as Thing) : undefined;
}

export function objectFor(thing: object, Kind: { prototype: object }): object {
  return objects.get(thing) ?? pair(Object.create(Kind.prototype), thing);
}

function size(value: unknown, name: string): number {
  const number = Math.trunc(value as number);
  if (number >= 0 && number < 2 ** 32) return number;
  throw new TypeError(`WebAssembly: ${name} must be convertible to a valid number`);
}

function limits(given: { initial: number; maximum?: number }): {
  initial: number;
  maximum: number | undefined;
} {
  const maximum = given.maximum === undefined ? undefined : size(given.maximum, "maximum");
  return { initial: size(given.initial, "initial"), maximum };
}

function typeNamed(name: string): ValueType {
  if (TYPES.includes(name)) return name as ValueType;
  throw new TypeError(`WebAssembly: ${name} is not a type of value`);
}

function orDefault(type: ValueType, value: unknown): unknown {
  if (value !== undefined || type === "externref") return toWasm(type, value);
  return type === "anyfunc" ? null : type === "i64" ? 0n : 0;
}

export class Global {
  constructor(descriptor: { value: string; mutable?: boolean }, value?: unknown) {
    const type = typeNamed(descriptor.value);
    pair(this, { type, isMutable: Boolean(descriptor.mutable), value: orDefault(type, value) });
  }

  get value(): unknown {
    const { type, value } = stored.get(this) as Cell;
    return fromWasm(type, value);
  }

  set value(value: unknown) {
    const cell = stored.get(this) as Cell;
    if (!cell.isMutable) throw new TypeError("Can't set the value of an immutable global.");
    cell.value = toWasm(cell.type, value);
  }

  valueOf(): unknown {
    return this.value;
  }
}

function indexIn({ items }: Items, index: number): number {
  if (size(index, "index") < items.length) return size(index, "index");
  throw new RangeError(`WebAssembly.Table: invalid address ${index}`);
}

export class Table {
  constructor(descriptor: { element: string; initial: number; maximum?: number }, item?: unknown) {
    const type = typeNamed(descriptor.element);
    pair(this, new Items({ type, ...limits(descriptor) }, orDefault(type, item)));
  }

  get length(): number {
    return (stored.get(this) as Items).items.length;
  }

  get(index: number): unknown {
    const table = stored.get(this) as Items;
    return fromWasm(table.type, table.items[indexIn(table, index)]);
  }

  set(index: number, item?: unknown): void {
    const table = stored.get(this) as Items;
    table.items[indexIn(table, index)] = orDefault(table.type, item);
  }

  grow(count: number, item?: unknown): number {
    const table = stored.get(this) as Items;
    const length = table.grow(size(count, "delta"), orDefault(table.type, item));
    if (length < 0) throw new RangeError(`WebAssembly.Table.grow(): failed to grow table by ${count}`);
    return length;
  }
}

export class Memory {
  constructor(descriptor: { initial: number; maximum?: number; shared?: boolean }) {
    if (descriptor.shared) throw unsupported("a shared WebAssembly.Memory");
    pair(this, new Pages(limits(descriptor)));
  }

  get buffer(): ArrayBuffer {
    return (stored.get(this) as Pages).buffer;
  }

  grow(pages: number): number {
    const count = (stored.get(this) as Pages).grow(size(pages, "delta"));
    if (count < 0) throw new RangeError("WebAssembly.Memory.grow(): Maximum memory size exceeded");
    return count;
  }
}
