import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { outcomes } from "./helpers.js";

const ENCODINGS = ["utf8", "utf16le", "latin1", "ascii", "hex", "base64", "base64url"];
const TEXTS = ["", "plain", "é€😀\0", "\ud800 alone", "aGk_-w==", "6869zz", "YQ"];

/** Short runs of the bytes at which UTF-8's rules change, the same on every run. */
function awkwardBytes() {
  const edges = [
    0x00, 0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf4,
    0xf5, 0xff,
  ];
  let state = 1;
  const next = () => {
    state = (state * 48_271) % 2_147_483_647;
    return edges[state % edges.length];
  };
  return Array.from({ length: 400 }, (_, index) =>
    Buffer.from(Array.from({ length: 1 + (index % 6) }, next)),
  );
}

export default {
  "text becomes bytes in each encoding": () =>
    ENCODINGS.map((encoding) =>
      [...TEXTS.slice(0, 2), ...TEXTS.slice(4)].map((text) => Buffer.from(text, encoding)),
    ),
  "text beyond ASCII becomes bytes": () =>
    ["utf8", "utf16le", "latin1"].map((encoding) =>
      TEXTS.map((text) => [Buffer.from(text, encoding), Buffer.byteLength(text, encoding)]),
    ),
  "bytes become text in each encoding": () =>
    ENCODINGS.map((encoding) => TEXTS.map((text) => Buffer.from(text).toString(encoding))),
  "malformed UTF-8 is replaced as Node does it": () =>
    awkwardBytes().map((bytes) => [bytes.toString(), isUtf8(bytes)]),
  "a decoder gives the same text a byte at a time": () =>
    awkwardBytes().map((bytes) => {
      const decoder = new TextDecoder();
      return (
        Array.from(bytes, (byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join("") +
        decoder.decode()
      );
    }),
  "Buffer's methods"() {
    const buffer = Buffer.concat([Buffer.from("héllo"), Buffer.alloc(8), Uint8Array.of(1)]);
    buffer.writeUInt32BE(0xdeadbeef, 6);
    buffer.slice(0, 1).fill("J");
    return outcomes([
      () => [
        buffer,
        buffer.readInt16LE(6),
        buffer.readBigUInt64BE(6),
        buffer.toString("utf8", 1, 3),
        buffer.subarray(3, 6).toString(),
      ],
      () => [
        buffer.indexOf("l"),
        buffer.lastIndexOf(0x6c),
        buffer.includes("é"),
        buffer.equals(buffer),
        Buffer.compare(buffer, Buffer.of(0xff)),
      ],
      () => [
        JSON.stringify(Buffer.of(1)),
        `${Buffer.from("x")}`,
        buffer instanceof Uint8Array,
        Buffer.from(new ArrayBuffer(4), 1, 2),
      ],
      () => [
        Buffer.alloc(3).write("€€"),
        Buffer.alloc(4, "ab"),
        Buffer.isEncoding("base64url"),
        Buffer.isEncoding("klingon"),
      ],
      () =>
        [["llo"], ["lo", -12], [Uint8Array.of(0, 1)], ["l", 5], [""], ["6c6f", "hex"], [1], ["\x01\x01"]].map(
          (args) => buffer.indexOf(...args),
        ),
      () => [Buffer.alloc(3, 257), Buffer.alloc(3).fill(1, 1, 2), buffer.equals(Buffer.alloc(buffer.length))],
      () => Buffer.from(5),
      () => buffer.toString("klingon"),
    ]);
  },
  "TextDecoder's options and encodings": () =>
    outcomes([
      () =>
        [{}, { ignoreBOM: true }].map((options) =>
          new TextDecoder("utf-8", options).decode(Buffer.from("\ufeffa")),
        ),
      () => new TextDecoder("utf-16le").decode(Buffer.from("\ufeffé😀", "utf16le")),
      () => new TextDecoder("latin1").decode(Uint8Array.of(0xe9).buffer),
      () => new TextDecoder("utf8", { fatal: true }).decode(Uint8Array.of(0xff)),
      () => new TextDecoder("klingon"),
      () => [new TextEncoder().encode("é"), { ...new TextEncoder().encodeInto("a€😀", new Uint8Array(6)) }],
      () => [btoa("é"), atob(" 6Q ")],
    ]),
  "StringDecoder holds a split character"() {
    const decoder = new StringDecoder("utf8");
    return [
      decoder.write(Uint8Array.of(0x61, 0xe2)),
      decoder.write(Buffer.of(0x82, 0xac, 0xf0)),
      decoder.end(),
    ];
  },
};
