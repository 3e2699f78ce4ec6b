// Symmetric ciphers. The library works on whole messages, so each mode is carried on from piece to piece here.

import { cbc, ctr, ecb, gcm } from "@noble/ciphers/aes.js";
import { chacha20, chacha20poly1305 } from "@noble/ciphers/chacha.js";
import crypto from "../modules/crypto.ts";
import { StringDecoder } from "../modules/string-decoder.ts";
import { adopt, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { coded, requireString } from "../support/errors.ts";
import { isSameSecret, keyBytes } from "./keys.ts";
import { FINISH, Streamable, TAKE } from "./stream-base.ts";

const BLOCK_BYTES = 16;
const CHACHA_BLOCK_BYTES = 64;
const TAG_BYTES = 16;
const TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];
const NOTHING = new Uint8Array();
const UNPADDED = { disablePadding: true };

type Whole = Record<"encrypt" | "decrypt", (bytes: Uint8Array) => Uint8Array>;

interface Algorithm {
  keyBytes: number;
  /** Undefined if any length will do. */
  ivBytes?: number;
  /** A mode that works on blocks. `previous` is the last block of the ciphertext so far, or the IV. */
  blocks?(key: Uint8Array, previous: Uint8Array): Whole;
  /** A mode that works on bytes: `bytes` combined with the key stream from `offset` on. */
  combine?(key: Uint8Array, iv: Uint8Array, offset: number, bytes: Uint8Array): Uint8Array;
  /** What gives the tag, after the ciphertext. */
  seal?(key: Uint8Array, iv: Uint8Array, additional: Uint8Array): Whole;
}

function counting(key: Uint8Array, first: Uint8Array, offset: number, bytes: Uint8Array): Uint8Array {
  const count = BigInt.asUintN(128, BigInt(`0x${first.toHex()}`) + BigInt(Math.floor(offset / BLOCK_BYTES)));
  const skipped = offset % BLOCK_BYTES;
  const counter = Uint8Array.fromHex(count.toString(16).padStart(2 * BLOCK_BYTES, "0"));
  return ctr(key, counter)
    .encrypt(concatenate([new Uint8Array(skipped), bytes]))
    .subarray(skipped);
}

/** GCM's key stream begins with its first counter, encrypted. */
function firstCounter(key: Uint8Array, iv: Uint8Array): Uint8Array {
  return ecb(key, UNPADDED).decrypt(gcm(key, iv).encrypt(new Uint8Array(BLOCK_BYTES)).slice(0, BLOCK_BYTES));
}

function chachaFrom(key: Uint8Array, iv: Uint8Array, offset: number, bytes: Uint8Array): Uint8Array {
  const skipped = offset % CHACHA_BLOCK_BYTES;
  // The first block makes the key for the tag.
  const block = 1 + Math.floor(offset / CHACHA_BLOCK_BYTES);
  return chacha20(key, iv, concatenate([new Uint8Array(skipped), bytes]), undefined, block).subarray(skipped);
}

const ALGORITHMS = new Map<string, Algorithm>([
  ...[128, 192, 256].flatMap((bits): [string, Algorithm][] => {
    const keyBytes = bits / 8;
    return [
      [`aes-${bits}-cbc`, { keyBytes, ivBytes: 16, blocks: (key, previous) => cbc(key, previous, UNPADDED) }],
      [`aes-${bits}-ctr`, { keyBytes, ivBytes: 16, combine: counting }],
      [`aes-${bits}-ecb`, { keyBytes, ivBytes: 0, blocks: (key) => ecb(key, UNPADDED) }],
      [
        `aes-${bits}-gcm`,
        { keyBytes, seal: gcm, combine: (key, iv, ...rest) => counting(key, firstCounter(key, iv), ...rest) },
      ],
    ];
  }),
  ["chacha20-poly1305", { keyBytes: 32, ivBytes: 12, seal: chacha20poly1305, combine: chachaFrom }],
]);

const getCiphers = (): string[] => [...ALGORITHMS.keys()];
const badState = (operation: string): Error =>
  coded(Error, "ERR_CRYPTO_INVALID_STATE", `Invalid state for operation ${operation}`);
const badTag = (length: unknown): Error =>
  coded(TypeError, "ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`);
const providerError = (code: string, message: string): Error =>
  Object.assign(new Error(message), { code: `ERR_OSSL_${code}` });

type Arguments = [name: string, key: unknown, iv: unknown, options?: { authTagLength?: number }];

class Cipher extends Streamable {
  readonly #algorithm: Algorithm;
  readonly #encrypts: boolean;
  readonly #key: Uint8Array;
  readonly #tagLength: number | undefined;
  #iv: Uint8Array;
  #pads = true;
  #hasEnded = false;
  #offset = 0;
  /** The input that is not yet a block, or that may be the padding. */
  #held: Uint8Array = NOTHING;
  /** The text so far, if there will be a tag. */
  readonly #plain: Uint8Array[] = [];
  #additional: Uint8Array = NOTHING;
  #tag: Uint8Array | undefined;
  #decoder: StringDecoder | undefined;

  constructor(encrypts: boolean, ...[name, key, iv, options]: Arguments) {
    super();
    const algorithm = ALGORITHMS.get(
      requireString("cipher", name)
        .toLowerCase()
        .replace(/^aes(\d+)$/, "aes-$1-cbc"),
    );
    if (!algorithm)
      throw coded(
        Error,
        "ERR_CRYPTO_UNKNOWN_CIPHER",
        `Unknown cipher ${name}; the sandbox has ${getCiphers().join(", ")}`,
      );
    this.#key = keyBytes(key).slice();
    this.#iv = toBytes(iv === null ? NOTHING : iv, undefined, "iv").slice();
    if (this.#iv.length !== (algorithm.ivBytes ?? (this.#iv.length || 1)))
      throw coded(TypeError, "ERR_CRYPTO_INVALID_IV", "Invalid initialization vector");
    if (this.#key.length !== algorithm.keyBytes)
      throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
    this.#tagLength = options?.authTagLength;
    if (algorithm.seal && !TAG_LENGTHS.includes(this.#tagLength ?? TAG_BYTES)) throw badTag(this.#tagLength);
    this.#algorithm = algorithm;
    this.#encrypts = encrypts;
  }

  #blocks(input: Uint8Array): Uint8Array {
    const mode = this.#algorithm.blocks?.(this.#key, this.#iv);
    if (!mode || input.length === 0) return new Uint8Array();
    const output = this.#encrypts ? mode.encrypt(input) : mode.decrypt(input);
    this.#iv = (this.#encrypts ? output : input).slice(-BLOCK_BYTES);
    return output;
  }

  [TAKE](data: unknown, encoding?: string): Uint8Array {
    if (this.#hasEnded) throw new Error("Trying to add data in unsupported state");
    const input = concatenate([this.#held, toBytes(data, encoding === "buffer" ? undefined : encoding)]);
    const { combine, seal } = this.#algorithm;
    if (combine) {
      const output = combine(this.#key, this.#iv, this.#offset, input);
      this.#offset += input.length;
      if (seal) this.#plain.push(this.#encrypts ? input : output.slice());
      return output;
    }
    const kept = input.length % BLOCK_BYTES || (!this.#encrypts && this.#pads ? BLOCK_BYTES : 0);
    const end = Math.max(input.length - kept, 0);
    this.#held = input.slice(end);
    return this.#blocks(input.subarray(0, end));
  }

  #lastBlock(): Uint8Array {
    const missing = BLOCK_BYTES - this.#held.length;
    if (this.#pads && this.#encrypts)
      return this.#blocks(concatenate([this.#held, new Uint8Array(missing).fill(missing)]));
    if (this.#held.length !== (this.#pads ? BLOCK_BYTES : 0))
      throw providerError("WRONG_FINAL_BLOCK_LENGTH", "wrong final block length");
    const block = this.#blocks(this.#held);
    const padding = block.at(-1);
    if (padding === undefined) return block;
    if (padding === 0 || padding > BLOCK_BYTES || block.subarray(-padding).some((byte) => byte !== padding))
      throw providerError("BAD_DECRYPT", "bad decrypt");
    return block.subarray(0, -padding);
  }

  [FINISH](): Uint8Array {
    if (this.#hasEnded) throw coded(Error, "ERR_CRYPTO_INVALID_STATE", "Invalid state");
    this.#hasEnded = true;
    if (this.#algorithm.blocks) return this.#lastBlock();
    const sealed = this.#algorithm
      .seal?.(this.#key, this.#iv, this.#additional)
      .encrypt(concatenate(this.#plain.splice(0)));
    const tag = sealed?.slice(-TAG_BYTES);
    if (tag && this.#encrypts) this.#tag = tag.subarray(0, this.#tagLength);
    else if (tag && !(this.#tag && isSameSecret(this.#tag, tag.subarray(0, this.#tag.length))))
      throw new Error("Unsupported state or unable to authenticate data");
    return new Uint8Array();
  }

  /** A character may be split between two pieces. */
  #decoderFor(encoding: string | undefined): StringDecoder | undefined {
    if (!encoding || encoding === "buffer") return undefined;
    this.#decoder ??= new StringDecoder(encoding);
    if (this.#decoder.encoding !== new StringDecoder(encoding).encoding)
      throw new Error("Cannot change encoding");
    return this.#decoder;
  }

  update(data: unknown, inputEncoding?: string, outputEncoding?: string): Buffer | string {
    const output = adopt(this[TAKE](data, inputEncoding));
    return this.#decoderFor(outputEncoding)?.write(output) ?? output;
  }

  final(encoding?: string): Buffer | string {
    const output = adopt(this[FINISH]());
    return this.#decoderFor(encoding)?.end(output) ?? output;
  }

  setAutoPadding(pads = true): this {
    if (this.#hasEnded) throw badState("setAutoPadding");
    this.#pads = Boolean(pads);
    return this;
  }

  setAAD(data: unknown, options?: { encoding?: string }): this {
    if (!this.#algorithm.seal || this.#hasEnded || this.#offset > 0) throw badState("setAAD");
    this.#additional = concatenate([this.#additional, toBytes(data, options?.encoding, "aadbuf")]);
    return this;
  }

  setAuthTag(tag: unknown, encoding?: string): this {
    const bytes = toBytes(tag, encoding, "buffer").slice();
    if (!this.#algorithm.seal || this.#encrypts || this.#hasEnded || this.#tag) throw badState("setAuthTag");
    // Node takes a shorter tag that nobody announced, with a warning. That would let an attacker choose its length.
    if (bytes.length !== (this.#tagLength ?? TAG_BYTES)) throw badTag(bytes.length);
    this.#tag = bytes;
    return this;
  }

  getAuthTag(): Buffer {
    if (!this.#tag || !this.#encrypts) throw badState("getAuthTag");
    return adopt(this.#tag.slice());
  }
}

class Cipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(true, ...args);
  }
}

class Decipheriv extends Cipher {
  constructor(...args: Arguments) {
    super(false, ...args);
  }
}

Object.assign(crypto, {
  Cipheriv,
  Decipheriv,
  getCiphers,
  createCipheriv: (...args: Arguments): Cipher => new Cipheriv(...args),
  createDecipheriv: (...args: Arguments): Cipher => new Decipheriv(...args),
});
