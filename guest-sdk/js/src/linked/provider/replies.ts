// What a provider says to the agent while it serves a request, in order.

import type { AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { Serving } from "../../pi/offers.ts";
import { toDelta } from "../deltas.ts";

interface Batch {
  deltas: unknown[];
  streamEvents: unknown[];
}

export class Replies {
  readonly #serving: Serving;
  /** Settles with the last message, and stays rejected once one has failed. */
  #last: Promise<unknown> = Promise.resolve();
  #hasFailed = false;
  /** What has come while the last message was on its way. */
  #batch: Batch | undefined;

  constructor(serving: Serving) {
    this.#serving = serving;
  }

  /** A prompt may stay open while the provider goes on, so nothing waits behind this. */
  ask(message: object): Promise<unknown> {
    return this.#last.then(() => this.#serving.reply(message));
  }

  tell(message: object): void {
    this.#last = this.#last.then(() => {
      if (message === this.#batch) this.#batch = undefined;
      return this.#serving.reply(message);
    });
    this.#last.catch(() => {
      this.#hasFailed = true;
    });
  }

  /** Those of the request's callbacks that the agent wants called. */
  callbacks(wanted: string[]): object {
    const all = {
      onPayload: (payload: unknown) => this.ask({ payload }),
      onResponse: (response: unknown) => this.ask({ response }),
      onProviderStreamEvent: (event: unknown) => this.#add("streamEvents", event),
    };
    return Object.fromEntries(Object.entries(all).filter(([name]) => wanted.includes(name)));
  }

  async forward(stream: AssistantMessageEventStream): Promise<void> {
    for await (const event of stream) {
      if (this.#hasFailed) break;
      this.#add("deltas", toDelta(event));
    }
    await this.#last;
  }

  #add(list: keyof Batch, item: unknown): void {
    if (!this.#batch) {
      this.#batch = { deltas: [], streamEvents: [] };
      this.tell(this.#batch);
    }
    this.#batch[list].push(item);
  }
}
