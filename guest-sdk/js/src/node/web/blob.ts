import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../support/bytes.ts";
import { invalidType, invalidValue, missingArguments } from "../support/errors.ts";
import { INSPECT, tag } from "../support/globals.ts";
import { notAvailable } from "../support/missing.ts";

export const CONTENT: unique symbol = Symbol("content");

type Options = { type?: string; endings?: string; lastModified?: number };
type Show = (value: unknown, options: object) => string;

/** Web IDL rounds a half to the even number. */
function boundOf(bound: number | undefined): number | undefined {
  if (bound === undefined) return bound;
  const rounded = Math.round(bound);
  return rounded - bound === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

export class Blob {
  readonly #type: string;
  readonly #content: Uint8Array<ArrayBuffer>;

  constructor(parts: Iterable<unknown> = [], options?: Options | null) {
    if (Object(parts) !== parts || !(Symbol.iterator in parts))
      throw invalidType("sources", "a sequence", parts);
    const given = Array.from(parts, (part) =>
      part instanceof Blob ? part.#content : (viewOf(part) ?? `${part}`),
    );
    if (options !== undefined && options !== null && Object(options) !== options)
      throw invalidType("options", "of type object", options);
    const { endings = "transparent", type = "" } = options ?? {};
    if (!["transparent", "native"].includes(`${endings}`)) throw invalidValue("options.endings", endings);
    const encode = (text: string): Uint8Array =>
      encodeUtf8(endings === "native" ? text.replace(/\r\n?/g, "\n") : text);
    this.#content = concatenate(given.map((part) => (typeof part === "string" ? encode(part) : part)));
    this.#type = /^[ -~]*$/.test(`${type}`) ? `${type}`.toLowerCase() : "";
  }

  get [CONTENT](): Uint8Array<ArrayBuffer> {
    return this.#content;
  }

  get size(): number {
    return this.#content.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#content.subarray(boundOf(start), boundOf(end))], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#content.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#content.slice().buffer;
  }

  async text(): Promise<string> {
    return decodeUtf8(this.#content).replace(/^\ufeff/, "");
  }

  stream(): ReadableStream<Uint8Array> {
    // Through the global, so that importing `node:buffer` does not bundle web streams.
    if (!globalThis.ReadableStream)
      throw notAvailable("Blob.stream", "the source never names Blob or ReadableStream");
    return streamOf(this.#content);
  }

  [INSPECT](_depth: number, options: object, show: Show): string {
    return `Blob ${show({ size: this.size, type: this.type }, options)}`;
  }
}

export function streamOf(bytes: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    type: "bytes",
    start(output) {
      if (bytes.length > 0) output.enqueue(bytes.slice());
      output.close();
    },
  });
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(...args: [parts: Iterable<unknown>, name: string, options?: Options]) {
    if (args.length < 2) throw missingArguments("fileBits", "fileName");
    const [parts, name, options] = args;
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }

  override [INSPECT](_depth: number, options: object, show: Show): string {
    const { size, type, name, lastModified } = this;
    return `File ${show({ size, type, name, lastModified }, options)}`;
  }
}

tag({ Blob, File });
