// A WebSocket client's frames, as RFC 6455 has them. No extension is ever agreed on.

import { concatenate } from "../support/bytes.ts";
import { fillRandom } from "../support/random.ts";

export const [CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG] = [0, 1, 2, 8, 9, 10];

const LONGEST_CONTROL = 125;
const LONGEST_HEADER = 10;

/** A whole message, or a control frame. */
export interface Message {
  opcode: number;
  data: Uint8Array<ArrayBuffer>;
}

export function encodeFrame(opcode: number, data: Uint8Array): Uint8Array {
  const { length } = data;
  const extra = length <= LONGEST_CONTROL ? 0 : length < 0x10000 ? 2 : 8;
  // The mask and the data begin at whole words, so that they can be combined a word at a time.
  const start = (4 - ((2 + extra) % 4)) % 4;
  const maskAt = start + 2 + extra;
  const words = new Uint32Array(maskAt / 4 + 1 + Math.ceil(length / 4));
  const bytes = new Uint8Array(words.buffer);
  bytes.set([0x80 | opcode, 0x80 | (extra === 0 ? length : extra === 2 ? 126 : 127)], start);
  if (extra === 2) new DataView(words.buffer).setUint16(maskAt - 2, length);
  if (extra === 8) new DataView(words.buffer).setUint32(maskAt - 4, length);
  bytes.set(fillRandom(new Uint8Array(4)), maskAt);
  bytes.set(data, maskAt + 4);
  const mask = words[maskAt / 4];
  for (let index = maskAt / 4 + 1; index < words.length; index++) words[index] ^= mask;
  return bytes.subarray(start, maskAt + 4 + length);
}

export class FrameReader {
  readonly #read: () => Promise<Uint8Array | null>;
  #unread: Uint8Array = new Uint8Array();
  #begun: { opcode: number; parts: Uint8Array[] } | undefined;

  constructor(read: () => Promise<Uint8Array | null>) {
    this.#read = read;
  }

  /** Throws if the server breaks the protocol or the connection ends. */
  async next(): Promise<Message> {
    for (;;) {
      const [first, second] = await this.#take(2);
      const isLast = first >= 0x80;
      const opcode = first & 0x7f;
      if (second >= 0x80) throw new Error("the server's frame is masked");
      const sizeBytes = second === 126 ? 2 : second === 127 ? LONGEST_HEADER - 2 : 0;
      const size = sizeBytes
        ? (await this.#take(sizeBytes)).reduce((sum, byte) => sum * 256 + byte, 0)
        : second;
      if (opcode === CLOSE || opcode === PING || opcode === PONG) {
        if (!isLast || size > LONGEST_CONTROL) throw new Error("the server's control frame is malformed");
        return { opcode, data: concatenate([await this.#take(size)]) };
      }
      if (this.#begun ? opcode !== CONTINUATION : opcode !== TEXT && opcode !== BINARY) {
        throw new Error("the server's frame is of an unexpected kind");
      }
      const message = this.#begun ?? { opcode, parts: [] };
      message.parts.push(await this.#take(size));
      this.#begun = isLast ? undefined : message;
      if (isLast) return { opcode: message.opcode, data: concatenate(message.parts) };
    }
  }

  async #take(count: number): Promise<Uint8Array> {
    const pieces = [this.#unread];
    for (let size = this.#unread.length; size < count; ) {
      const piece = await this.#read();
      if (!piece) throw new Error("the connection ended without a close frame");
      pieces.push(piece);
      size += piece.length;
    }
    const bytes = pieces.length === 1 ? pieces[0] : concatenate(pieces);
    this.#unread = bytes.subarray(count);
    return bytes.subarray(0, count);
  }
}
