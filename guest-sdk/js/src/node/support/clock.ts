// The engine's `performance` counts from a moment in the build. Adding that moment back gives the
// host's monotonic clock, and leaves nothing to set in each instance.
const engine = globalThis.performance;

/** Milliseconds on a clock that never goes back. */
export function now(): number {
  return engine.now() + engine.timeOrigin;
}
