// Symmetric ciphers. They hold their input, and give all of their output at `final`.

import { cbc, ctr, ecb, gcm } from "@noble/ciphers/aes.js";
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import crypto from "../modules/crypto.ts";
import { adopt, present, toBytes } from "../support/buffer.ts";
import { concatenate } from "../support/bytes.ts";
import { coded } from "../support/errors.ts";

const TAG_BYTES = 16;
const NOTHING = new Uint8Array();

interface Settings {
  key: Uint8Array;
  iv: Uint8Array;
  additional: Uint8Array | undefined;
  disablePadding: boolean;
}

interface Algorithm {
  keyBytes: number;
  /** Undefined if any length will do. */
  ivBytes?: number;
  authenticates?: boolean;
  start(settings: Settings): Record<"encrypt" | "decrypt", (bytes: Uint8Array) => Uint8Array>;
}

const ALGORITHMS = new Map<string, Algorithm>([
  ...[128, 192, 256].flatMap((bits): [string, Algorithm][] => {
    const keyBytes = bits / 8;
    return [
      [
        `aes-${bits}-cbc`,
        { keyBytes, ivBytes: 16, start: ({ key, iv, disablePadding }) => cbc(key, iv, { disablePadding }) },
      ],
      [`aes-${bits}-ctr`, { keyBytes, ivBytes: 16, start: ({ key, iv }) => ctr(key, iv) }],
      [
        `aes-${bits}-ecb`,
        { keyBytes, ivBytes: 0, start: ({ key, disablePadding }) => ecb(key, { disablePadding }) },
      ],
      [
        `aes-${bits}-gcm`,
        { keyBytes, authenticates: true, start: ({ key, iv, additional }) => gcm(key, iv, additional) },
      ],
    ];
  }),
  [
    "chacha20-poly1305",
    {
      keyBytes: 32,
      ivBytes: 12,
      authenticates: true,
      start: ({ key, iv, additional }) => chacha20poly1305(key, iv, additional),
    },
  ],
]);

const getCiphers = (): string[] => [...ALGORITHMS.keys()];

class Cipher {
  readonly #algorithm: Algorithm;
  readonly #settings: Settings;
  readonly #encrypts: boolean;
  #pieces: Uint8Array[] | undefined = [];
  #tag: Uint8Array | undefined;

  constructor(encrypts: boolean, name: string, key: unknown, iv: unknown) {
    const algorithm = ALGORITHMS.get(name.toLowerCase().replace(/^aes(\d+)$/, "aes-$1-cbc"));
    if (!algorithm)
      throw coded(
        Error,
        "ERR_CRYPTO_UNKNOWN_CIPHER",
        `Unknown cipher ${name}; the sandbox has ${getCiphers().join(", ")}`,
      );
    const settings = {
      key: toBytes(key, undefined, "key").slice(),
      iv: toBytes(iv ?? NOTHING, undefined, "iv").slice(),
    };
    if (settings.key.length !== algorithm.keyBytes)
      throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
    if (settings.iv.length !== (algorithm.ivBytes ?? (settings.iv.length || 1))) {
      throw coded(TypeError, "ERR_CRYPTO_INVALID_IV", "Invalid initialization vector");
    }
    this.#algorithm = algorithm;
    this.#settings = { ...settings, additional: undefined, disablePadding: false };
    this.#encrypts = encrypts;
  }

  #input(): Uint8Array[] {
    if (!this.#pieces) throw coded(Error, "ERR_CRYPTO_INVALID_STATE", "Invalid state");
    return this.#pieces;
  }

  update(data: unknown, inputEncoding?: string, outputEncoding?: string): Buffer | string {
    this.#input().push(toBytes(data, inputEncoding).slice());
    return present(new Uint8Array(), outputEncoding);
  }

  final(encoding?: string): Buffer | string {
    const input = concatenate(this.#input());
    this.#pieces = undefined;
    return present(this.#encrypts ? this.#encrypt(input) : this.#decrypt(input), encoding);
  }

  #encrypt(input: Uint8Array): Uint8Array {
    const output = this.#algorithm.start(this.#settings).encrypt(input);
    if (!this.#algorithm.authenticates) return output;
    this.#tag = output.slice(-TAG_BYTES);
    return output.subarray(0, -TAG_BYTES);
  }

  #decrypt(input: Uint8Array): Uint8Array {
    const { authenticates, start } = this.#algorithm;
    try {
      if (authenticates && !this.#tag) throw new Error("setAuthTag was not called");
      return start(this.#settings).decrypt(concatenate([input, this.#tag ?? NOTHING]));
    } catch (cause) {
      if (authenticates) throw new Error("Unsupported state or unable to authenticate data", { cause });
      throw Object.assign(new Error("bad decrypt", { cause }), { code: "ERR_OSSL_BAD_DECRYPT" });
    }
  }

  setAutoPadding(pads = true): this {
    this.#settings.disablePadding = !pads;
    return this;
  }

  setAAD(data: unknown): this {
    this.#settings.additional = toBytes(data).slice();
    return this;
  }

  setAuthTag(tag: unknown, encoding?: string): this {
    const bytes = toBytes(tag, encoding).slice();
    if (bytes.length !== TAG_BYTES)
      throw coded(
        TypeError,
        "ERR_CRYPTO_INVALID_AUTH_TAG",
        `Invalid authentication tag length: ${bytes.length}`,
      );
    this.#tag = bytes;
    return this;
  }

  getAuthTag(): Buffer {
    if (!this.#tag) throw coded(Error, "ERR_CRYPTO_INVALID_STATE", "Invalid state for operation getAuthTag");
    return adopt(this.#tag.slice());
  }
}

Object.assign(crypto, {
  getCiphers,
  createCipheriv: (name: string, key: unknown, iv: unknown) => new Cipher(true, name, key, iv),
  createDecipheriv: (name: string, key: unknown, iv: unknown) => new Cipher(false, name, key, iv),
});
