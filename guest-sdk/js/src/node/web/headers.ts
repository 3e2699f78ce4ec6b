import { INSPECT, tag } from "../support/globals.ts";

export type HeadersInit = Iterable<readonly string[]> | Record<string, unknown>;

export const HTTP_TOKEN: RegExp = /^[\w!#$%&'*+.^`|~-]+$/;

function checkName(name: string): string {
  if (!HTTP_TOKEN.test(name)) throw new TypeError(`"${name}" is an invalid header name.`);
  return String(name).toLowerCase();
}

function checkValue(name: string, value: unknown): string {
  const trimmed = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  // The value stays out of the message, since it is often a key.
  if (/[\0\r\n\u0100-\uffff]/.test(trimmed))
    throw new TypeError(`The header "${name}" has an invalid value.`);
  return trimmed;
}

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init?: HeadersInit) {
    if (init === undefined) return;
    const pairs = Symbol.iterator in init ? (init as Iterable<string[]>) : Object.entries(init);
    for (const pair of pairs) {
      if (pair.length !== 2)
        throw new TypeError("Headers constructor: expected name/value pair to be length 2");
      this.append(pair[0] as string, pair[1]);
    }
  }

  append(name: string, value: unknown): void {
    const key = checkName(name);
    this.#values.set(key, [...(this.#values.get(key) ?? []), checkValue(name, value)]);
  }

  set(name: string, value: unknown): void {
    this.#values.set(checkName(name), [checkValue(name, value)]);
  }

  delete(name: string): void {
    this.#values.delete(checkName(name));
  }

  get(name: string): string | null {
    const key = checkName(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: string): boolean {
    return this.#values.has(checkName(name));
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<string> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  [INSPECT](_depth: number, options: object, show: (value: unknown, options: object) => string): string {
    return `Headers ${show(Object.fromEntries(this), options)}`;
  }
}

tag({ Headers });
