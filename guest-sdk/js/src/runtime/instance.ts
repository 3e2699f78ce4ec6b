// The SDK's modules run once, at build time, and every instance starts from that snapshot.
// Whatever differs between instances must therefore be read on use.

import type { Context } from "carrel:extension/types@1.0.0";

let own: Context | undefined;
let current: Context | undefined;

/** The context that imports act on. */
export function context(): Context {
  if (!current) throw new Error("the host cannot be called while the snapshot is being made");
  return current;
}

/** The context that the instance was activated with. It goes stale when the session is replaced. */
export function ownContext(): Context {
  return own ?? context();
}

export function startInstance(handle: Context): void {
  own = handle;
  current = handle;
}

/** Lets a command that replaced the session go on using files, timers and the log. */
export function moveInstance(handle: Context): void {
  current = handle;
}

let subscribeToEnd: ((listener: () => void) => void) | undefined;

/** The Pi layer says how to hear of the instance's end, which the Node layer knows nothing of. */
export function provideEnd(subscribe: (listener: () => void) => void): void {
  subscribeToEnd = subscribe;
}

/** Runs `listener` after the extension's own `session_shutdown` handlers. There can be only one. */
export function onEnd(listener: () => void): void {
  subscribeToEnd?.(listener);
}
