// core-js's URL, which is a tenth of the size of the reference one, with Node's error and display.

import CoreUrl from "core-js-pure/web/url.js";
import CoreParams from "core-js-pure/web/url-search-params.js";
import { coded } from "../support/errors.ts";
import { INSPECT, tag } from "../support/globals.ts";

type Show = (value: unknown, options: object) => string;

const FIELDS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "searchParams",
  "hash",
] as const;

export class URL extends CoreUrl {
  constructor(input: string | URL, base?: string | URL) {
    try {
      super(String(input), base);
    } catch {
      throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: String(input) });
    }
  }

  static override parse(input: string, base?: string): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  [INSPECT](_depth: number, options: object, show: Show): string {
    return `URL ${show(Object.fromEntries(FIELDS.map((field) => [field, this[field]])), options)}`;
  }
}

// The package's setter empties the URL before it finds that the new one is invalid.
const href = Object.getOwnPropertyDescriptor(CoreUrl.prototype, "href");
Object.defineProperty(URL.prototype, "href", {
  ...href,
  set(this: URL, value: string): void {
    href?.set?.call(this, new URL(value).href);
  },
});

/** The package takes `null` for the text "null". */
export const URLSearchParams: typeof CoreParams = new Proxy(CoreParams, {
  construct: (Kind, [init], subclass) => Reflect.construct(Kind, [init ?? undefined], subclass),
});
export type URLSearchParams = CoreParams;
Object.defineProperty(CoreParams.prototype, "constructor", { value: URLSearchParams });

Object.defineProperty(URLSearchParams.prototype, INSPECT, {
  value(this: URLSearchParams, _depth: number, options: object, show: Show): string {
    const pairs = Array.from(this, (pair) => pair.map((text) => show(text, options)).join(" => "));
    return pairs.length > 0 ? `URLSearchParams { ${pairs.join(", ")} }` : "URLSearchParams {}";
  },
});

tag({ URL });
