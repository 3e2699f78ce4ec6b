// One field of many items at once. A scan of a long list reads a field or two of each item, and a call to
// the host for each would cost more than the scan.

import { type Cache, type Droppable, type Outline, readOutline } from "./source.ts";

/** A page has 256 items: enough to make the call's own cost small, and few for a reader who wants one. */
export const PAGE_BITS = 8;
export const PAGE_MASK = (1 << PAGE_BITS) - 1;
/** What a byte of a column takes once it is parsed. */
const GROWTH = 4;

export class Columns implements Droppable {
  readonly #place: string;
  readonly #cache: Cache;
  /** By key. An item's field is in page `index >> PAGE_BITS`, at `index & PAGE_MASK`. */
  pages: Record<string, Outline[] | undefined> = Object.create(null);

  constructor(place: string, cache: Cache) {
    this.#place = place;
    this.#cache = cache;
  }

  /** Reads the page that has this item's field. */
  read(key: string, index: number): Outline {
    const start = index & ~PAGE_MASK;
    const [page, length] = readOutline(`${this.#place}/${start}..${start + PAGE_MASK + 1}`, key);
    this.#cache.keep(this, length * GROWTH);
    this.pages[key] ??= [];
    this.pages[key][index >> PAGE_BITS] = page;
    return page;
  }

  drop(): void {
    this.pages = Object.create(null);
  }
}
