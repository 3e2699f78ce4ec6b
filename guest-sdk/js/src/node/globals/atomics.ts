// `Atomics` for one thread, where every step is atomic and nobody else can end a wait.

import { now } from "../support/clock.ts";
import { provide } from "../support/globals.ts";
import { notAvailable } from "../support/missing.ts";
import { NO_THREADS } from "../table.ts";

/** Typed as the commonest kind, though the 64-bit ones work too. */
type Cells = Int32Array;

/** Code uses `wait` as a short sleep between tries. Here it spins, so it must end well within `cpu-time`. */
const LONGEST_WAIT_MS = 1000;

function placeIn(cells: Cells, index: number): number {
  if (!/^(Big)?(Int|Uint)\d+Array$/.test(cells?.[Symbol.toStringTag]))
    throw new TypeError("not an integer typed array");
  const place = Math.trunc(index) || 0;
  if (place < 0 || place >= cells.length) throw new RangeError("Invalid atomic access index");
  return place;
}

/** `value` as one of the cells would hold it. */
function asStored(cells: Cells, value: number): number {
  return (Reflect.get(globalThis, cells[Symbol.toStringTag]) as Int32ArrayConstructor).of(value)[0];
}

function updating(combine: (old: number, value: number) => number) {
  return (cells: Cells, index: number, value: number): number => {
    const place = placeIn(cells, index);
    const old = cells[place];
    cells[place] = combine(old, asStored(cells, value));
    return old;
  };
}

const load = (cells: Cells, index: number): number => cells[placeIn(cells, index)];
const exchange = updating((_, value) => value);

function wait(cells: Cells, index: number, value: number, milliseconds = Number.POSITIVE_INFINITY): string {
  if (!(cells?.buffer instanceof SharedArrayBuffer)) throw new TypeError("not a shared typed array");
  if (load(cells, index) !== asStored(cells, value)) return "not-equal";
  if (!(milliseconds <= LONGEST_WAIT_MS))
    throw notAvailable(`Atomics.wait for over ${LONGEST_WAIT_MS} ms`, NO_THREADS);
  const end = now() + milliseconds;
  while (now() < end);
  return "timed-out";
}

const atomics = Object.defineProperty({}, Symbol.toStringTag, { value: "Atomics", configurable: true });

provide(
  {
    load,
    exchange,
    wait,
    add: updating((old, value) => old + value),
    sub: updating((old, value) => old - value),
    and: updating((old, value) => old & value),
    or: updating((old, value) => old | value),
    xor: updating((old, value) => old ^ value),
    store(cells: Cells, index: number, value: number): number {
      exchange(cells, index, value);
      return typeof value === "bigint" ? value : Math.trunc(value) || 0;
    },
    compareExchange: (cells: Cells, index: number, expected: number, value: number): number =>
      load(cells, index) === asStored(cells, expected) ? exchange(cells, index, value) : load(cells, index),
    notify(cells: Cells, index: number): number {
      placeIn(cells, index);
      return 0;
    },
    isLockFree: (size: number): boolean => [1, 2, 4, 8].includes(size),
  },
  atomics,
);
provide({ Atomics: atomics });
