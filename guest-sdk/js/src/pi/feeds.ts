// Reading what the agent produces over time.

import * as feeds from "carrel:extension/feeds@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, type WaitOptions, wait } from "../runtime/imports.ts";
import { parseOptional } from "./json.ts";

export class Feed<Event> {
  readonly #handle: Context;
  readonly #id: number;

  constructor(handle: Context, id: number) {
    this.#handle = handle;
    this.#id = id;
  }

  /** The next events, or undefined after the last. */
  async read(options: WaitOptions): Promise<Event[] | undefined> {
    return parseOptional(await wait(feeds.readFeed, { ...options, context: this.#handle }, this.#id));
  }

  /** Gives each event to `take`, and closes the feed however that ends. */
  async each(options: WaitOptions, take: (event: Event) => void): Promise<void> {
    try {
      for (let events = await this.read(options); events; events = await this.read(options)) {
        for (const event of events) take(event);
      }
    } finally {
      this.close();
    }
  }

  close(): void {
    try {
      callOn(this.#handle, feeds.closeFeed, this.#id);
    } catch (error) {
      // It has ended with its session.
      if (!isRefusal(error, "stale")) throw error;
    }
  }
}
