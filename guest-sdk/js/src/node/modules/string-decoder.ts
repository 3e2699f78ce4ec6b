import { Buffer } from "../support/buffer.ts";
import { concatenate, unfinishedUtf8, viewOf } from "../support/bytes.ts";
import { coded, invalidType } from "../support/errors.ts";

const NOTHING = new Uint8Array();
const USUAL_NAMES: Record<string, string> = {
  "utf-8": "utf8",
  ucs2: "utf16le",
  "ucs-2": "utf16le",
  "utf-16le": "utf16le",
  binary: "latin1",
};

/** How many bytes at the end must wait for more. */
function unfinished(encoding: string, bytes: Uint8Array): number {
  if (encoding === "utf8") return unfinishedUtf8(bytes);
  if (encoding.startsWith("base64")) return bytes.length % 3;
  if (encoding !== "utf16le") return 0;
  const odd = bytes.length % 2;
  const isFirstOfPair = ((bytes[bytes.length - odd - 1] ?? 0) & 0xfc) === 0xd8;
  return odd + (isFirstOfPair ? 2 : 0);
}

const HELD = Symbol("held");

export interface StringDecoder {
  encoding: BufferEncoding;
  [HELD]: Uint8Array;
  write(data: string | ArrayBufferView): string;
  end(data?: string | ArrayBufferView): string;
}

function decode({ encoding }: StringDecoder, { buffer, byteOffset }: Uint8Array, length: number): string {
  return Buffer.from(buffer, byteOffset, length).toString(encoding);
}

// A plain function, since iconv-lite extends it by calling it on its own object.
export const StringDecoder = function (this: StringDecoder, encoding?: string): void {
  const name = String(encoding || "utf8").toLowerCase();
  if (!Buffer.isEncoding(name))
    throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  this.encoding = (USUAL_NAMES[name] ?? name) as BufferEncoding;
  this[HELD] = NOTHING;
} as unknown as new (
  encoding?: string,
) => StringDecoder;

Object.assign(StringDecoder.prototype, {
  write(this: StringDecoder, data: string | ArrayBufferView): string {
    if (typeof data === "string") return data;
    if (!ArrayBuffer.isView(data))
      throw invalidType("buf", "an instance of Buffer, TypedArray, or DataView", data);
    const fresh = viewOf(data) as Uint8Array;
    const bytes = this[HELD].length > 0 ? concatenate([this[HELD], fresh]) : fresh;
    const end = bytes.length - unfinished(this.encoding, bytes);
    this[HELD] = end < bytes.length ? bytes.slice(end) : NOTHING;
    return decode(this, bytes, end);
  },

  end(this: StringDecoder, data?: string | ArrayBufferView): string {
    const text = data === undefined ? "" : this.write(data);
    const held = this[HELD];
    this[HELD] = NOTHING;
    return held.length > 0 ? text + decode(this, held, held.length) : text;
  },
});

export default { StringDecoder };
