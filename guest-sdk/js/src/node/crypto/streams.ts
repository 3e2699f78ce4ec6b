// Makes hashes and ciphers real streams. One is set up only when it is first used as a stream.

import type { TransformCallback } from "node:stream";
import stream from "../modules/stream.ts";
import { FINISH, PLAIN_STREAM, Streamable, TAKE } from "./stream-base.ts";

const { prototype } = Streamable;

function give(work: () => Uint8Array, done: TransformCallback): void {
  let output: Uint8Array;
  try {
    output = work();
  } catch (error) {
    done(error as Error);
    return;
  }
  done(null, output.length > 0 ? output : undefined);
}

for (const name of Object.keys(PLAIN_STREAM)) Reflect.deleteProperty(prototype, name);
Object.setPrototypeOf(prototype, stream.Transform.prototype);
Object.assign(prototype, {
  _transform(this: Streamable, chunk: Buffer, _encoding: string, done: TransformCallback): void {
    give(() => this[TAKE](chunk), done);
  },
  _flush(this: Streamable, done: TransformCallback): void {
    give(() => this[FINISH](), done);
  },
});

for (const name of ["_readableState", "_writableState"]) {
  Object.defineProperty(prototype, name, {
    get(): unknown {
      Reflect.apply(stream.Transform, this, []);
      return this[name];
    },
    set(value: unknown): void {
      Object.defineProperty(this, name, { value, enumerable: true, writable: true, configurable: true });
    },
  });
}
