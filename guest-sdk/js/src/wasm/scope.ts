// The variables that an instance's translated functions share. A closure's variable is the quickest
// thing that the engine can read, and only `eval` can add a function to a closure later.

import { ARITHMETIC } from "./arithmetic.ts";
import { trap } from "./errors.ts";
import { VIEWS } from "./operators.ts";
import type { Callable, Cell, Items, Pages } from "./store.ts";

export interface Spaces {
  functions: Callable[];
  globals: Cell[];
  tables: Items[];
  memory: Pages | undefined;
}

type Evaluate = (source: string) => Callable["run"];
type Accessors = Record<string, (address: number, ...rest: unknown[]) => unknown>;

export function outOfBounds(): never {
  trap("memory access out of bounds");
}

function badCall(item: unknown): never {
  trap(item === undefined ? "table index is out of bounds" : "null function or function signature mismatch");
}

export function scopeOf(instance: Spaces): Evaluate {
  const { functions, globals, tables, memory } = instance;
  const at = (address: number, size: number): Accessors =>
    memory && address + size <= memory.buffer.byteLength
      ? (new DataView(memory.buffer) as unknown as Accessors)
      : outOfBounds();
  const given = {
    ...ARITHMETIC,
    ...{ instance, functions, globals, tables, trap, badCall, outOfBounds },
    load: (getter: string, address: number, size: number) => at(address, size)[getter](address, true),
    store: (setter: string, address: number, size: number, value: unknown) =>
      at(address, size)[setter](address, value, true),
  };
  const views = Object.keys(VIEWS);
  const source = `"use strict";
    var size, ${views.join()};
    return [(source) => eval(source), (buffer) => {
      size = buffer.byteLength;
      ${views.map((view) => `${view} = new ${view}Array(buffer);`).join("")}
    }];`;
  const [evaluate, look]: [Evaluate, (buffer: ArrayBuffer) => void] = new Function(
    ...Object.keys(given),
    source,
  )(...Object.values(given));
  if (memory) {
    look(memory.buffer);
    memory.watchers.push(() => look(memory.buffer));
  }
  return evaluate;
}
