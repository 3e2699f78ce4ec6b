// The functions that the engine calls. builder/hooks.ts finds them in the snapshot, and connects them.

export interface Hooks {
  /** Is called every millisecond or so while code runs, on top of that code's stack. */
  onBusy(): void;
  /** A promise with no handler was rejected, or such a promise has been given one. */
  onRejection(promise: Promise<unknown>, reason: unknown, isHandled: number): void;
  /** The source of the module with this name, as UTF-8 with a zero byte after it. */
  sourceOf(name: string): Uint8Array;
}

/** Two numbers that stand before the list in memory. */
export const HOOKS_MARK: number[] = [0x6b6f_6f68, 0x6c72_7263];
/** In bytes, as for a path. */
export const LONGEST_NAME = 4096;

export function offerHooks({ onBusy, onRejection, sourceOf }: Hooks): void {
  const name = new Uint8Array(LONGEST_NAME + 1);
  /** The engine borrows these until its job ends. */
  const sources: Uint8Array[] = [];
  const load = (length: number): Uint8Array => {
    if (length > LONGEST_NAME) throw new RangeError(`a module's name may have ${LONGEST_NAME} bytes`);
    const source = sourceOf(new TextDecoder().decode(name.subarray(0, length)));
    if (sources.push(source) === 1) queueMicrotask(() => sources.splice(0));
    return source;
  };
  const list = [HOOKS_MARK[0], HOOKS_MARK[1], Function.prototype.call, name, onBusy, onRejection, load];
  // The engine holds only their addresses, so they must never be freed.
  Object.defineProperty(globalThis, Symbol("hooks"), { value: list });
}
