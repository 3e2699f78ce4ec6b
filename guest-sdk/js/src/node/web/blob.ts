import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../support/bytes.ts";
import { tag } from "../support/globals.ts";
import { notAvailable } from "../support/missing.ts";

export const CONTENT: unique symbol = Symbol("content");

export class Blob {
  readonly type: string;
  readonly [CONTENT]: Uint8Array<ArrayBuffer>;

  constructor(parts: Iterable<unknown> = [], options?: { type?: string }) {
    const bytesOf = (part: unknown): Uint8Array =>
      part instanceof Blob ? part[CONTENT] : (viewOf(part) ?? encodeUtf8(String(part)));
    this[CONTENT] = concatenate(Array.from(parts, bytesOf));
    const type = String(options?.type ?? "");
    this.type = /^[ -~]*$/.test(type) ? type.toLowerCase() : "";
  }

  get size(): number {
    return this[CONTENT].length;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this[CONTENT].subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this[CONTENT].slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this[CONTENT].slice().buffer;
  }

  async text(): Promise<string> {
    return decodeUtf8(this[CONTENT]);
  }

  stream(): ReadableStream<Uint8Array> {
    // Through the global, so that importing `node:buffer` does not bundle web streams.
    if (!globalThis.ReadableStream)
      throw notAvailable("Blob.stream", "the source never names Blob or ReadableStream");
    return ReadableStream.from([this[CONTENT].slice()]);
  }
}

export class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: { type?: string; lastModified?: number }) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options?.lastModified ?? Date.now();
  }
}

tag({ Blob, File });
