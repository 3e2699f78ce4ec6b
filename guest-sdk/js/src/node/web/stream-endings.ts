// What `stream.finished` and `addAbortSignal` need of the web's streams. The polyfill has no public way to
// learn of a stream's end without locking it, so this watches the field that holds its state.

import { ReadableStream, WritableStream } from "web-streams-polyfill";

interface Inside {
  _state: string;
  _storedError: unknown;
}

function endingOf(stream: Inside): Promise<void> {
  return new Promise((resolve, reject) => {
    let state: string;
    const set = (value: string): void => {
      state = value;
      if (state === "closed") resolve();
      // The error may be stored just after the state.
      if (state === "errored") queueMicrotask(() => reject(stream._storedError));
    };
    set(stream._state);
    Object.defineProperty(stream, "_state", { get: () => state, set });
  });
}

const CLOSED = Symbol.for("nodejs.webstream.isClosedPromise");

for (const [Kind, controller] of [
  [ReadableStream, "_readableStreamController"],
  [WritableStream, "_writableStreamController"],
] as const) {
  Object.defineProperties(Kind.prototype, {
    [CLOSED]: {
      get(this: Inside): object {
        const value = { promise: endingOf(this) };
        Object.defineProperty(this, CLOSED, { value });
        return value;
      },
    },
    [Symbol.for("nodejs.webstream.controllerErrorFunction")]: {
      value(this: Inside, error: unknown): void {
        Reflect.get(this, controller).error(error);
      },
    },
  });
}
