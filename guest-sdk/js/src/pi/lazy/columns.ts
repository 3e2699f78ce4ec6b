// One field of many items at once. A scan of a long list reads a field or two of each item, and a call to
// the host for each would cost more than the scan.

import { type Cache, type Droppable, type Outline, readOutline } from "./source.ts";

/** A page has 256 items: enough to make the call's own cost small, and few for a reader who wants one. */
const PAGE_BITS = 8;
export const PAGE_MASK = (1 << PAGE_BITS) - 1;
/** What a byte of a column takes once it is parsed. */
const GROWTH = 4;

export class Columns implements Droppable {
  readonly #place: string;
  readonly #cache: Cache;
  #pages = new Map<string, Outline[]>();

  constructor(place: string, cache: Cache) {
    this.#place = place;
    this.#cache = cache;
  }

  /** The page that has this field of the item with this index, at `index & PAGE_MASK`. */
  page(key: string, index: number): Outline {
    const page = this.#pages.get(key)?.[index >> PAGE_BITS];
    // The history's last page may have grown since it was read.
    return page !== undefined && (index & PAGE_MASK) < (page[1] as string).length
      ? page
      : this.#read(key, index);
  }

  #read(key: string, index: number): Outline {
    const start = index & ~PAGE_MASK;
    const [page, length] = readOutline(`${this.#place}/${start}..${start + PAGE_MASK + 1}`, key);
    this.#cache.keep(this, length * GROWTH);
    const pages = this.#pages.get(key) ?? [];
    this.#pages.set(key, pages);
    pages[index >> PAGE_BITS] = page;
    return page;
  }

  drop(): void {
    this.#pages.clear();
  }
}
