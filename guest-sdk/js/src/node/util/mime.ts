// `util.MIMEType`, as the MIME Sniffing standard defines it.

import util from "../modules/util.ts";
import { coded } from "../support/errors.ts";

const NOT_TOKEN = /[^\w!#$%&'*+.^`|~-]/;
const NOT_QUOTABLE = /[^\t -~\x80-\xff]/;
const PARAMETER = /;[\t\n\r ]*([^;=]*)(?:=(?:"((?:\\[\s\S]?|[^"\\])*)"?[^;]*|([^;]*)))?/g;

const lower = (text: string): string => text.replace(/[A-Z]+/g, (run) => run.toLowerCase());
const trimEnd = (text: string): string => text.replace(/[\t\n\r ]+$/, "");

function check(part: string, text: string, forbidden: RegExp, whole = text): string {
  const index = text.search(forbidden);
  if (index < 0 && (text || forbidden === NOT_QUOTABLE)) return text;
  const message = `The MIME syntax for a ${part} in "${whole}" is invalid${index < 0 ? "" : ` at ${index}`}`;
  throw coded(TypeError, "ERR_INVALID_MIME_SYNTAX", message);
}

class MIMEParams {
  readonly #values = new Map<string, string>();

  get(name: string): string | null {
    return this.#values.get(name) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  set(name: string, value: string): void {
    this.#values.set(
      check("parameter name", `${name}`, NOT_TOKEN),
      check("parameter value", `${value}`, NOT_QUOTABLE),
    );
  }

  delete(name: string): void {
    this.#values.delete(name);
  }

  keys(): Iterator<string> {
    return this.#values.keys();
  }

  values(): Iterator<string> {
    return this.#values.values();
  }

  entries(): Iterator<[string, string]> {
    return this.#values.entries();
  }

  [Symbol.iterator](): Iterator<[string, string]> {
    return this.entries();
  }

  toString(): string {
    const quoted = (value: string): string =>
      value && !NOT_TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`;
    return Array.from(this.#values, ([name, value]) => `${name}=${quoted(value)}`).join(";");
  }

  toJSON(): string {
    return this.toString();
  }
}

class MIMEType {
  #type: string;
  #subtype: string;
  readonly #params = new MIMEParams();

  constructor(given: string) {
    const text = `${given}`;
    const [, type = "", subtype = "", rest = ""] =
      /^[\t\n\r ]*([^/]*)\/([^;]*)(.*)$/s.exec(trimEnd(text)) ?? [];
    this.#type = lower(check("type", type, NOT_TOKEN, text));
    this.#subtype = lower(check("subtype", trimEnd(subtype), NOT_TOKEN, text));
    for (const [, name, quoted, plain = ""] of rest.matchAll(PARAMETER)) {
      const value = quoted?.replace(/\\(.)/gs, "$1") ?? trimEnd(plain);
      const isValid = name && !NOT_TOKEN.test(name) && !NOT_QUOTABLE.test(value) && (value || quoted === "");
      if (isValid && !this.#params.has(lower(name))) this.#params.set(lower(name), value);
    }
  }

  get type(): string {
    return this.#type;
  }

  set type(type: string) {
    this.#type = lower(check("type", `${type}`, NOT_TOKEN));
  }

  get subtype(): string {
    return this.#subtype;
  }

  set subtype(subtype: string) {
    this.#subtype = lower(check("subtype", `${subtype}`, NOT_TOKEN));
  }

  get essence(): string {
    return `${this.#type}/${this.#subtype}`;
  }

  get params(): MIMEParams {
    return this.#params;
  }

  toString(): string {
    return [this.essence, String(this.#params)].filter(Boolean).join(";");
  }

  toJSON(): string {
    return this.toString();
  }
}

Object.assign(util, { MIMEType, MIMEParams });
