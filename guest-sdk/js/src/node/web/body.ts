// What Request and Response share.

import "../globals/streams.ts";
import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../support/bytes.ts";
import { Blob, CONTENT, streamOf } from "./blob.ts";
import { decodeForm, encodeForm, FormData } from "./form-data.ts";
import type { Headers } from "./headers.ts";
import { ReadableStream } from "./streams.ts";
import { TextDecoder } from "./text-codecs.ts";
import { URLSearchParams } from "./url.ts";

/** Bytes stay bytes until someone asks for a stream. */
type Source = Uint8Array | ReadableStream<Uint8Array> | null;

/** The polyfill has no public way to say so. */
const wasRead = (source: Source): boolean => Reflect.get(Object(source), "_disturbed") === true;

function extract(init: unknown): [source: Source, type?: string] {
  if (init === null || init === undefined) return [null];
  if (init instanceof ReadableStream) {
    if (init.locked || wasRead(init))
      throw new TypeError("Response body object should not be disturbed or locked");
    return [init];
  }
  if (init instanceof FormData) return extract(encodeForm(init));
  if (init instanceof Blob) return [init[CONTENT], init.type];
  if (init instanceof URLSearchParams)
    return [encodeUtf8(String(init)), "application/x-www-form-urlencoded;charset=UTF-8"];
  if (Symbol.asyncIterator in Object(init)) return [ReadableStream.from(init as AsyncIterable<Uint8Array>)];
  const bytes = viewOf(init);
  return bytes ? [bytes.slice()] : [encodeUtf8(String(init)), "text/plain;charset=UTF-8"];
}

/** Gives a second copy of the body, for a clone. */
export const SPLIT: unique symbol = Symbol("split");

export const TAKE: unique symbol = Symbol("take");

export class Body {
  readonly headers: Headers;
  #source: Source;
  #used = false;

  constructor(init: unknown, headers: Headers) {
    const [source, type] = extract(init);
    if (type && !headers.has("content-type")) headers.set("content-type", type);
    this.#source = source;
    this.headers = headers;
  }

  get body(): ReadableStream<Uint8Array> | null {
    if (this.#source instanceof Uint8Array)
      this.#source = streamOf(this.#source) as ReadableStream<Uint8Array>;
    return this.#source;
  }

  get bodyUsed(): boolean {
    return this.#used || wasRead(this.#source);
  }

  #checkUnused(): void {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
  }

  [SPLIT](): Source {
    this.#checkUnused();
    if (!(this.#source instanceof ReadableStream)) return this.#source;
    const [kept, given] = this.#source.tee();
    this.#source = kept;
    return given;
  }

  /** A request that is made from another takes its body. */
  [TAKE](): Source {
    this.#checkUnused();
    this.#used = this.#source !== null;
    return this.#source;
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    this.#checkUnused();
    if (this.#source === null) return new Uint8Array();
    this.#used = true;
    if (this.#source instanceof Uint8Array) return this.#source.slice();
    const pieces: Uint8Array[] = [];
    for await (const piece of this.#source) pieces.push(viewOf(piece) ?? encodeUtf8(String(piece)));
    return concatenate(pieces);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.bytes()], {
      type: this.headers.get("content-type")?.replace(/\s*;\s*/g, ";") ?? "",
    });
  }

  async formData(): Promise<FormData> {
    const type = this.headers.get("content-type") ?? "";
    if (/^multipart\/form-data\b/i.test(type)) return decodeForm(await this.bytes(), type);
    if (!/^application\/x-www-form-urlencoded\b/i.test(type))
      throw new TypeError(
        'Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".',
      );
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(decodeUtf8(await this.bytes()))) form.append(name, value);
    return form;
  }
}
