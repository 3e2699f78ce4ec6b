// What instances share: functions, globals, tables and memories, as translated code sees them.

import type { GlobalType, Limits, Signature, TableType } from "./decode.ts";
import type { ValueType } from "./reader.ts";

export const PAGE = 65_536;
const MOST_PAGES = 65_536;
/** Node's limit too. */
const MOST_ITEMS = 10_000_000;

export interface Callable {
  signature: Signature;
  /** The signature's, which each indirect call compares. */
  key: string;
  index: number;
  run(...values: unknown[]): unknown;
}

export interface Cell extends GlobalType {
  value: unknown;
}

export class Items {
  readonly type: ValueType;
  readonly maximum: number | undefined;
  readonly items: unknown[] = [];

  constructor({ type, initial, maximum }: TableType, item: unknown) {
    this.type = type;
    this.maximum = maximum;
    if (this.grow(initial, item) < 0) throw new RangeError("WebAssembly.Table(): it is too large");
  }

  /** Gives the old length, or -1. */
  grow(count: number, item: unknown): number {
    const { length } = this.items;
    if (length + count > Math.min(this.maximum ?? MOST_ITEMS, MOST_ITEMS)) return -1;
    for (let added = 0; added < count; added++) this.items.push(item);
    return length;
  }
}

export class Pages {
  buffer: ArrayBuffer;
  readonly maximum: number | undefined;
  /** Each is called when there is a new buffer. */
  readonly watchers: (() => void)[] = [];

  constructor({ initial, maximum }: Limits) {
    if (initial > (maximum ?? MOST_PAGES)) throw new RangeError("WebAssembly.Memory(): it is too large");
    this.buffer = new ArrayBuffer(initial * PAGE);
    this.maximum = maximum;
  }

  get count(): number {
    return this.buffer.byteLength / PAGE;
  }

  /** Gives the old number of pages, or -1. The old buffer is detached, as in Node. */
  grow(added: number): number {
    const { count } = this;
    if (count + added > (this.maximum ?? MOST_PAGES)) return -1;
    this.buffer = this.buffer.transferToFixedLength((count + added) * PAGE);
    for (const watcher of this.watchers) watcher();
    return count;
  }
}
