// What each `AsyncLocalStorage` holds at this moment. Whatever runs code later carries it along.

/** The store of each storage that has one. */
export type Frame = ReadonlyMap<object, unknown> | undefined;

let current: Frame;

export function currentFrame(): Frame {
  return current;
}

export function setFrame(frame: Frame): void {
  current = frame;
}

export function runInFrame<Result>(frame: Frame, work: () => Result): Result {
  const outer = current;
  current = frame;
  try {
    return work();
  } finally {
    current = outer;
  }
}

/** `work`, to be run later in the frame of this moment. */
export function inThisFrame<Result>(work: () => Result): () => Result {
  const frame = current;
  return () => runInFrame(frame, work);
}
