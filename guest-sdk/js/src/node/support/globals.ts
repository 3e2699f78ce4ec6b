/** Libraries know a class by its name, which the bundler may have changed. */
function rename(Kind: object, name: string): void {
  Object.defineProperty(Kind, "name", { value: name, configurable: true });
}

/** Adds properties as the platform's own are: replaceable, and not enumerable. */
export function provide(values: Record<string, unknown>, target: object = globalThis): void {
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === "function") rename(value, name);
    Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: false });
  }
}

/** Gives each class the tag that `Object.prototype.toString` shows. */
export function tag(classes: Record<string, { prototype: object }>): void {
  for (const [value, Kind] of Object.entries(classes)) {
    rename(Kind, value);
    Object.defineProperty(Kind.prototype, Symbol.toStringTag, { value, configurable: true });
  }
}

/** Where `util.inspect` looks for an object's own way of showing itself. */
export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
