import { tag } from "../support/globals.ts";
import { Body, SPLIT, TAKE } from "./body.ts";
import { Headers, type HeadersInit, HTTP_TOKEN } from "./headers.ts";
import { URL } from "./url.ts";

export interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: "follow" | "manual" | "error";
  signal?: AbortSignal | null;
  integrity?: string;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

export const STATUSES_WITHOUT_BODY: number[] = [204, 205, 304];

function parse(input: unknown): string {
  try {
    return new URL(String(input)).href;
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

/** What a browser would act on. As in Node they are kept, with these defaults, and mean little. */
const HINTS = {
  cache: "default",
  credentials: "same-origin",
  mode: "cors",
  referrer: "about:client",
  referrerPolicy: "",
  integrity: "",
  keepalive: false,
  destination: "",
  duplex: "half",
};

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly redirect: NonNullable<RequestInit["redirect"]>;
  readonly signal: AbortSignal;

  constructor(input: unknown, init?: RequestInit | null) {
    const base = input instanceof Request ? input : undefined;
    const body = init?.body ?? base?.[TAKE]() ?? null;
    super(body, new Headers(init?.headers ?? base?.headers));
    const method = init?.method ?? base?.method ?? "GET";
    if (!HTTP_TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
    if (/^(connect|trace|track)$/i.test(method))
      throw new TypeError(`'${method}' HTTP method is unsupported.`);
    this.url = base?.url ?? parse(input);
    // The URL stays out of the message.
    if (/^[a-z]+:\/\/[^/]*@/.test(this.url))
      throw new TypeError("Request cannot be constructed from a URL that includes credentials");
    this.method = /^(get|head|post|put|delete|options)$/i.test(method) ? method.toUpperCase() : method;
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    if (!["follow", "manual", "error"].includes(this.redirect))
      throw new TypeError(`${this.redirect} is not an accepted type. Expected one of follow, manual, error.`);
    this.signal = init?.signal ?? base?.signal ?? new AbortController().signal;
    if (body !== null && (this.method === "GET" || this.method === "HEAD")) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    for (const [name, usual] of Object.entries(HINTS))
      Object.defineProperty(this, name, { value: Object(init)[name] ?? Object(base)[name] ?? usual });
  }

  clone(): Request {
    return new Request(this, { body: this[SPLIT](), headers: this.headers });
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly type: string = "default";
  readonly url: string = "";
  readonly redirected: boolean = false;

  constructor(body: unknown = null, init?: ResponseInit | null) {
    super(body, new Headers(init?.headers));
    const status = Math.trunc(init?.status ?? 200);
    const statusText = `${init?.statusText ?? ""}`;
    if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
    if (!(status >= 200 && status <= 599))
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    if (body !== null && STATUSES_WITHOUT_BODY.includes(status)) {
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    }
    this.status = status;
    this.statusText = statusText;
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    return new Response(text, { ...init, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return new Response(null, { status, headers: { location: parse(url) } });
  }

  static error(): Response {
    return Object.assign(new Response(), { status: 0, type: "error" });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status <= 299;
  }

  clone(): Response {
    const { status, statusText, type, url, redirected, headers } = this;
    return Object.assign(new Response(this[SPLIT](), { headers }), {
      status,
      statusText,
      type,
      url,
      redirected,
    });
  }
}

tag({ Request, Response });
