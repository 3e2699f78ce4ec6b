// Events on their way to an extension, which reads them at its own pace.

import type { Fields } from "../../types.ts";

/** How much JSON may wait unread before work that can be held back is. A read gives about as much. */
const UNREAD_CHARACTERS = 1024 * 1024;

export class Feed {
  readonly #closing = new AbortController();
  readonly #unread: string[] = [];
  #size = 0;
  #end: { error?: unknown } | undefined;
  #changed = Promise.withResolvers<void>();

  /** Fires when nobody will read any more. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get isFull(): boolean {
    return this.#size >= UNREAD_CHARACTERS;
  }

  /** Takes the event as it is now, since Pi goes on changing its messages. */
  push(event: object): void {
    if (this.closed.aborted) return;
    const json = JSON.stringify(event);
    this.#unread.push(json);
    this.#size += json.length;
    this.#wake();
  }

  async room(): Promise<void> {
    while (this.isFull) await this.#changed.promise;
  }

  /** Ends the feed with `work`. An error is given to the reader after the last event. */
  async follow(work: Promise<unknown>): Promise<void> {
    this.#end = await work.then(
      () => ({}),
      (error) => ({ error }),
    );
    this.#wake();
  }

  async read(): Promise<Fields[] | null> {
    while (this.#unread.length === 0 && !this.#end && !this.closed.aborted) await this.#changed.promise;
    if (this.closed.aborted) throw new Error("it was stopped, because its session has ended");
    if (this.#unread.length === 0) {
      if (this.#end && "error" in this.#end) throw this.#end.error;
      return null;
    }
    let count = 0;
    let size = 0;
    while (count < this.#unread.length && size < UNREAD_CHARACTERS) size += this.#unread[count++].length;
    this.#size -= size;
    this.#wake();
    return this.#unread.splice(0, count).map((json) => JSON.parse(json));
  }

  close(): void {
    this.#unread.length = 0;
    this.#size = 0;
    this.#closing.abort();
    this.#wake();
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
