import {
  concatenate,
  decodeLatin1,
  decodeUtf8,
  decodeUtf8Strictly,
  encodeUtf8,
  unfinishedUtf8,
  viewOf,
} from "../support/bytes.ts";
import { coded, invalidType } from "../support/errors.ts";
import { tag } from "../support/globals.ts";

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return encodeUtf8(String(text));
  }

  encodeInto(text: string, destination: Uint8Array): { read: number; written: number } {
    const start = encodeUtf8(text.slice(0, destination.length + 1)).subarray(0, destination.length);
    const whole = start.subarray(0, start.length - unfinishedUtf8(start));
    destination.set(whole);
    return { read: decodeUtf8(whole).length, written: whole.length };
  }
}

interface Decoder {
  labels: RegExp;
  /** How many bytes at the end must wait for more. */
  unfinished(bytes: Uint8Array): number;
  /** Undefined if `fatal` and the bytes are malformed. */
  decode(bytes: Uint8Array, fatal: boolean): string | undefined;
}

function utf16(labels: RegExp, littleEndian: boolean): Decoder {
  const unitAt = (bytes: Uint8Array, at: number): number =>
    ((bytes[littleEndian ? at + 1 : at] ?? 0) << 8) | (bytes[littleEndian ? at : at + 1] ?? 0);
  return {
    labels,
    unfinished(bytes) {
      const odd = bytes.length % 2;
      return odd + (unitAt(bytes, bytes.length - odd - 2) >> 10 === 0xd800 >> 10 ? 2 : 0);
    },
    decode(bytes, fatal) {
      let text = "";
      for (let at = 0; at + 1 < bytes.length; at += 2) text += String.fromCharCode(unitAt(bytes, at));
      if (bytes.length % 2 === 0 && text.isWellFormed()) return text;
      return fatal ? undefined : text.toWellFormed() + (bytes.length % 2 ? "\ufffd" : "");
    },
  };
}

/** What Windows-1252 has from 0x80 to 0x9f, where it differs from Latin-1. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const DECODERS: Record<string, Decoder> = {
  "utf-8": {
    labels: /^(utf-?8|unicode-1-1-utf-8|unicode11utf8|(x-)?unicode20utf8)$/,
    unfinished: unfinishedUtf8,
    decode: (bytes, fatal) => (fatal ? decodeUtf8Strictly(bytes) : decodeUtf8(bytes)),
  },
  "utf-16le": utf16(/^(utf-16(le)?|(iso-10646-)?ucs-2|(cs)?unicode|unicodefeff)$/, true),
  "utf-16be": utf16(/^(utf-16be|unicodefffe)$/, false),
  "windows-1252": {
    labels:
      /^((windows-|(x-)?cp)1252|(l|latin|csisolatin)1|iso[-_]?8859-?1(:1987)?|iso-ir-100|(cp|ibm)819|(us-)?ascii|ansi_x3\.4-1968)$/,
    unfinished: () => 0,
    decode: (bytes) =>
      decodeLatin1(bytes).replace(/[\x80-\x9f]/g, (unit) => WINDOWS_1252.charAt(unit.charCodeAt(0) - 0x80)),
  },
};

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  readonly #decoder: Decoder;
  #held: Uint8Array | undefined;
  #started = false;

  constructor(label = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const found = Object.entries(DECODERS).find(([, { labels }]) =>
      labels.test(
        String(label)
          .replace(/^[\t\n\f\r ]+|[\t\n\f\r ]+$/g, "")
          .toLowerCase(),
      ),
    );
    if (!found)
      throw coded(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported`);
    [this.encoding, this.#decoder] = found;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  decode(input: unknown = new Uint8Array(), options?: { stream?: boolean }): string {
    const fresh = viewOf(input);
    if (!fresh) throw invalidType("input", "an instance of ArrayBuffer or ArrayBufferView", input);
    const bytes = this.#held ? concatenate([this.#held, fresh]) : fresh;
    const end = bytes.length - (options?.stream ? this.#decoder.unfinished(bytes) : 0);
    this.#held = end < bytes.length ? bytes.slice(end) : undefined;
    const text = this.#decoder.decode(bytes.subarray(0, end), this.fatal);
    if (text === undefined) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw coded(TypeError, "ERR_ENCODING_INVALID_ENCODED_DATA", message);
    }
    const hasMark = !this.#started && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#started = Boolean(options?.stream) && (this.#started || text !== "");
    return hasMark ? text.slice(1) : text;
  }
}

tag({ TextEncoder, TextDecoder });
