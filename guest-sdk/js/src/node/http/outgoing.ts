// `http.OutgoingMessage`: the headers of a request or a response that is being written.

import stream from "../modules/stream.ts";
import { coded } from "../support/errors.ts";

export type Value = string | number | readonly string[];

export const HEADER_PAIRS: unique symbol = Symbol("header pairs");

export function validateHeaderName(name: string): void {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw coded(TypeError, "ERR_INVALID_HTTP_TOKEN", `Header name must be a valid HTTP token ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined) {
    throw coded(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  }
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value))) {
    throw coded(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
  }
}

export function headersSentError(verb: string): Error {
  return coded(Error, "ERR_HTTP_HEADERS_SENT", `Cannot ${verb} headers after they are sent to the client`);
}

export class OutgoingMessage extends stream.Writable {
  headersSent = false;
  readonly #headers = new Map<string, [name: string, value: Value]>();

  get finished(): boolean {
    return this.writableEnded;
  }

  setHeader(name: string, value: Value): this {
    if (this.headersSent) throw headersSentError("set");
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Iterable<[string, Value]>): this {
    for (const [name, pairs] of Map.groupBy(headers, ([name]) => name)) {
      this.setHeader(name, pairs.length === 1 ? pairs[0][1] : pairs.map(([, value]) => String(value)));
    }
    return this;
  }

  appendHeader(name: string, value: Value): this {
    const before = this.getHeader(name);
    return this.setHeader(name, before === undefined ? value : ([before, value].flat() as string[]));
  }

  getHeader(name: string): Value | undefined {
    return this.#headers.get(name.toLowerCase())?.[1];
  }

  getHeaders(): Record<string, Value> {
    const headers = Object.create(null);
    for (const [name, [, value]] of this.#headers) headers[name] = value;
    return headers;
  }

  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames(): string[] {
    return [...this.#headers.values()].map(([name]) => name);
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(name.toLowerCase());
  }

  removeHeader(name: string): void {
    if (this.headersSent) throw headersSentError("remove");
    this.#headers.delete(name.toLowerCase());
  }

  [HEADER_PAIRS](): [string, string][] {
    return [...this.#headers].flatMap(([name, [, value]]) =>
      [value].flat().map((each): [string, string] => [name, String(each)]),
    );
  }
}
