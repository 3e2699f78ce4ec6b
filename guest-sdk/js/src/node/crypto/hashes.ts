// Hashes, and the keys that are derived with them.

import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { md5, ripemd160, sha1 } from "@noble/hashes/legacy.js";
import { pbkdf2 } from "@noble/hashes/pbkdf2.js";
import { sha224, sha256, sha384, sha512, sha512_256 } from "@noble/hashes/sha2.js";
import { sha3_256, sha3_384, sha3_512 } from "@noble/hashes/sha3.js";
import type { CHash } from "@noble/hashes/utils.js";
import EventEmitter from "events/events.js";
import { adopt, present, toBytes } from "../support/buffer.ts";
import { coded, requireInteger, requireString } from "../support/errors.ts";
import { nextTick } from "../support/ticks.ts";

const ALGORITHMS: Record<string, CHash> = {
  md5,
  ripemd160,
  sha1,
  sha224,
  sha256,
  sha384,
  sha512,
  "sha512-256": sha512_256,
  "sha3-256": sha3_256,
  "sha3-384": sha3_384,
  "sha3-512": sha3_512,
};

export function getHashes(): string[] {
  return Object.keys(ALGORITHMS);
}

export function algorithmOf(name: string): CHash {
  const key = requireString("algorithm", name)
    .toLowerCase()
    .replace(/^(rsa-)?sha-?/, "sha");
  if (Object.hasOwn(ALGORITHMS, key)) return ALGORITHMS[key];
  throw coded(
    TypeError,
    "ERR_CRYPTO_INVALID_DIGEST",
    `Invalid digest: ${name}; the sandbox has ${getHashes().join(", ")}`,
  );
}

interface State {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
  clone(): State;
}

/** It has enough of a stream to be the end of a pipe, without bringing in `stream`. */
export class Hash extends EventEmitter {
  readonly writable = true;
  #state: State | undefined;
  #encoding: string | undefined;

  constructor(state: State) {
    super();
    this.#state = state;
  }

  #open(): State {
    if (!this.#state) throw coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#state;
  }

  update(data: unknown, encoding?: string): this {
    this.#open().update(toBytes(data, encoding));
    return this;
  }

  digest(encoding?: string): Buffer | string {
    const bytes = this.#open().digest();
    this.#state = undefined;
    return present(bytes, encoding);
  }

  copy(): Hash {
    return new Hash(this.#open().clone());
  }

  write(data: unknown): boolean {
    this.update(data);
    return true;
  }

  end(data?: unknown): this {
    if (data !== undefined) this.update(data);
    nextTick(() => this.emit("finish"));
    return this;
  }

  setEncoding(encoding: string): this {
    this.#encoding = encoding;
    return this;
  }

  read(): Buffer | string | null {
    return this.#state ? this.digest(this.#encoding) : null;
  }
}

export function createHash(name: string): Hash {
  return new Hash(algorithmOf(name).create());
}

export function createHmac(name: string, key: unknown): Hash {
  return new Hash(hmac.create(algorithmOf(name), toBytes(key, undefined, "key")));
}

export function hash(name: string, data: unknown, encoding = "hex"): Buffer | string {
  return present(algorithmOf(name)(toBytes(data)), encoding);
}

export function pbkdf2Sync(
  password: unknown,
  salt: unknown,
  iterations: number,
  length: number,
  name: string,
): Buffer {
  const options = { c: requireInteger("iterations", iterations, 1), dkLen: requireInteger("keylen", length) };
  return adopt(pbkdf2(algorithmOf(name), toBytes(password), toBytes(salt), options));
}

export function hkdfSync(
  name: string,
  key: unknown,
  salt: unknown,
  info: unknown,
  length: number,
): ArrayBufferLike {
  return hkdf(algorithmOf(name), toBytes(key), toBytes(salt), toBytes(info), length).slice().buffer;
}
