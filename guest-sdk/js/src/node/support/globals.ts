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

/** Gives each function of a module the name that it is exported by, and gives the module back. */
export function named<Members extends object>(members: Members): Members {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(members))) {
    // The bundler makes a name unique by putting `_` before it or a number after.
    if (typeof value === "function" && ["", name].includes(value.name.replace(/^_|\d+$/g, "")))
      rename(value, name);
  }
  return members;
}

/** Lets a class be called without `new`, as Node's older ones can be. */
export function callable<Kind extends new (...args: never[]) => object>(Kind: Kind): Kind {
  const proxy = new Proxy(Kind, { apply: (_, __, args) => Reflect.construct(Kind, args) });
  Object.defineProperty(Kind.prototype, "constructor", { value: proxy, writable: true, configurable: true });
  return proxy;
}
