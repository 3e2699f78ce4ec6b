// An instance of a module: how it starts, and the instructions on its tables and memory.

import { reportUnsupported } from "../runtime/unsupported.ts";
import type { Constant, Parts } from "./decode.ts";
import { trap, UnsupportedFeature } from "./errors.ts";
import { outOfBounds, type Spaces, scopeOf } from "./scope.ts";
import { type Callable, type Cell, Items, Pages } from "./store.ts";
import { translate } from "./translate.ts";

/** Tells the user what the sandbox lacks, since the extension may catch the error. */
export function reporting<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof UnsupportedFeature) reportUnsupported(error.message);
    throw error;
  }
}

function outOfTable(): never {
  trap("table index is out of bounds");
}

/** The operands are unsigned. */
function range({ length }: ArrayLike<unknown>, start: number, count: number, fail: () => never): number[] {
  const end = (start >>> 0) + (count >>> 0);
  return end <= length ? [start >>> 0, end] : fail();
}

export class Running implements Spaces {
  readonly functions: Callable[];
  readonly globals: Cell[];
  readonly tables: Items[];
  readonly memory: Pages | undefined;
  readonly #elements: unknown[][];
  readonly #data: Uint8Array[];
  #bytes = new Uint8Array();

  /** Adds the module's own to what was `imported`, and runs its start. */
  constructor(parts: Parts, imported: Spaces) {
    this.functions = imported.functions;
    this.globals = imported.globals;
    this.tables = [...imported.tables, ...parts.tables.map((table) => new Items(table, null))];
    this.memory = imported.memory ?? parts.memories.map((limits) => new Pages(limits))[0];
    this.#watchMemory();
    this.#addFunctions(parts);
    for (const { initial, ...type } of parts.globals) this.globals.push({ ...type, value: initial(this) });
    this.#elements = parts.elements.map(({ content }) => content.map((item) => item(this)));
    this.#data = parts.data.map(({ content }) => content);
    const start = (offset: Constant): number => offset(this) as number;
    for (const [index, { target, content, isKept }] of parts.elements.entries()) {
      if (target) this.initTable(index, target.index, start(target.offset), 0, content.length);
      if (!isKept) this.dropElements(index);
    }
    for (const [index, { target, content, isKept }] of parts.data.entries()) {
      if (target) this.initMemory(index, target.index, start(target.offset), 0, content.length);
      if (!isKept) this.dropData(index);
    }
    if (parts.start !== undefined) this.functions[parts.start].run();
  }

  #watchMemory(): void {
    const { memory } = this;
    if (!memory) return;
    const look = (): void => {
      this.#bytes = new Uint8Array(memory.buffer);
    };
    look();
    memory.watchers.push(look);
  }

  /** Each is translated when it is first called. */
  #addFunctions(parts: Parts): void {
    const evaluate = scopeOf(this);
    for (let index = this.functions.length; index < parts.functions.length; index++) {
      const signature = parts.functions[index];
      const run = (...values: unknown[]): unknown => {
        callable.run = evaluate(reporting(() => translate(parts, index)));
        return callable.run(...values);
      };
      const callable: Callable = { signature, key: signature.key, index, run };
      this.functions.push(callable);
    }
  }

  memorySize(): number {
    return (this.memory as Pages).count;
  }

  growMemory(_memory: number, pages: number): number {
    return (this.memory as Pages).grow(pages >>> 0);
  }

  initMemory(segment: number, _memory: number, to: number, from: number, count: number): void {
    const source = this.#data[segment].subarray(...range(this.#data[segment], from, count, outOfBounds));
    this.#bytes.set(source, range(this.#bytes, to, count, outOfBounds)[0]);
  }

  dropData(segment: number): void {
    this.#data[segment] = new Uint8Array();
  }

  copyMemory(_target: number, _source: number, to: number, from: number, count: number): void {
    const [start, end] = range(this.#bytes, from, count, outOfBounds);
    this.#bytes.copyWithin(range(this.#bytes, to, count, outOfBounds)[0], start, end);
  }

  fillMemory(_memory: number, to: number, byte: number, count: number): void {
    this.#bytes.fill(byte, ...range(this.#bytes, to, count, outOfBounds));
  }

  #copyItems(source: unknown[], table: number, to: number, from: number, count: number): void {
    const { items } = this.tables[table];
    const copied = source.slice(...range(source, from, count, outOfTable));
    const [start] = range(items, to, count, outOfTable);
    for (const [index, item] of copied.entries()) items[start + index] = item;
  }

  initTable(segment: number, table: number, to: number, from: number, count: number): void {
    range(this.tables[table].items, to, count, outOfTable);
    range(this.#elements[segment], from, count, () => trap("element segment out of bounds"));
    this.#copyItems(this.#elements[segment], table, to, from, count);
  }

  dropElements(segment: number): void {
    this.#elements[segment] = [];
  }

  copyTable(target: number, source: number, to: number, from: number, count: number): void {
    this.#copyItems(this.tables[source].items, target, to, from, count);
  }

  growTable(table: number, item: unknown, count: number): number {
    return this.tables[table].grow(count >>> 0, item);
  }

  tableSize(table: number): number {
    return this.tables[table].items.length;
  }

  fillTable(table: number, to: number, item: unknown, count: number): void {
    const { items } = this.tables[table];
    items.fill(item, ...range(items, to, count, outOfTable));
  }

  getItem(table: number, index: number): unknown {
    const { items } = this.tables[table];
    return items[range(items, index, 1, outOfTable)[0]];
  }

  setItem(table: number, index: number, item: unknown): void {
    this.fillTable(table, index, item, 1);
  }
}
