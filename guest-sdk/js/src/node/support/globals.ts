/** Adds properties as the platform's own are: replaceable, and not enumerable. */
export function provide(values: Record<string, unknown>, target: object = globalThis): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: false });
  }
}

/** Gives each class the tag that `Object.prototype.toString` shows, by which libraries know it. */
export function tag(classes: Record<string, { prototype: object }>): void {
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, Symbol.toStringTag, { value, configurable: true });
  }
}

/** Where `util.inspect` looks for an object's own way of showing itself. */
export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
