// Hashes and ciphers are streams in Node, but few callers use them as such, and `stream` is large.

import { present } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import EventEmitter from "../support/emitter.ts";
import { nextTick } from "../support/ticks.ts";

/** The class's own way to take a piece, and to end. Each gives its output. */
export const TAKE: unique symbol = Symbol("take");
export const FINISH: unique symbol = Symbol("finish");

/** `streams.ts` makes this a real `Transform` if the source names `pipe` or `pipeline`. */
export abstract class Streamable extends EventEmitter {
  abstract [TAKE](data: unknown, encoding?: string): Uint8Array;
  abstract [FINISH](): Uint8Array;
}

interface Plain {
  output?: Uint8Array[];
  encoding?: string;
}

const STATE = Symbol("state");
type Self = Streamable & { [STATE]?: Plain };

function stateOf(self: Self): Plain {
  self[STATE] ??= {};
  return self[STATE];
}

function keep(self: Self, bytes: Uint8Array): void {
  if (bytes.length > 0) stateOf(self).output = [...(stateOf(self).output ?? []), bytes];
}

/** Enough of a stream to be written to and then read. */
export const PLAIN_STREAM = {
  writable: true,
  write(this: Self, data: unknown, encoding?: unknown): boolean {
    keep(this, this[TAKE](data, typeof encoding === "string" ? encoding : undefined));
    return true;
  },
  end(this: Self, data?: unknown, encoding?: unknown): Self {
    if (data !== undefined) PLAIN_STREAM.write.call(this, data, encoding);
    keep(this, this[FINISH]());
    nextTick(() => {
      this.emit("finish");
      if (this.listenerCount("data") === 0) this.emit("readable");
      else
        for (const event of [["data", PLAIN_STREAM.read.call(this)], ["end"]])
          this.emit(...(event as [string]));
    });
    return this;
  },
  setEncoding(this: Self, encoding: string): Self {
    stateOf(this).encoding = encoding;
    return this;
  },
  read(this: Self): Buffer | string | null {
    const { output, encoding } = stateOf(this);
    stateOf(this).output = undefined;
    return output ? present(concatenate(output), encoding) : null;
  },
};

Object.assign(Streamable.prototype, PLAIN_STREAM);
