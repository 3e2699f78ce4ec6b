// Hashes, and the keys that are derived with them.

import { hkdf } from "@noble/hashes/hkdf.js";
import { hmac } from "@noble/hashes/hmac.js";
import { md5, ripemd160, sha1 } from "@noble/hashes/legacy.js";
import { pbkdf2 } from "@noble/hashes/pbkdf2.js";
import { sha224, sha256, sha384, sha512, sha512_224, sha512_256 } from "@noble/hashes/sha2.js";
import { sha3_224, sha3_256, sha3_384, sha3_512 } from "@noble/hashes/sha3.js";
import type { CHash } from "@noble/hashes/utils.js";
import { adopt, Buffer, toBytes } from "../support/buffer.ts";
import { coded, invalidType, invalidValue, requireInteger, requireString } from "../support/errors.ts";
import { refuseOptions } from "../support/missing.ts";
import { keyBytes } from "./keys.ts";
import { FINISH, Streamable, TAKE } from "./stream-base.ts";

const NOTHING = new Uint8Array();
const LARGEST = 2 ** 31 - 1;

const ALGORITHMS: Record<string, CHash> = {
  md5,
  ripemd160,
  sha1,
  sha224,
  sha256,
  sha384,
  sha512,
  "sha512-224": sha512_224,
  "sha512-256": sha512_256,
  "sha3-224": sha3_224,
  "sha3-256": sha3_256,
  "sha3-384": sha3_384,
  "sha3-512": sha3_512,
};

export function getHashes(): string[] {
  return Object.keys(ALGORITHMS);
}

export function algorithmOf(name: string, role = "algorithm"): CHash {
  const key = requireString(role, name)
    .toLowerCase()
    .replace(/^(rsa-)?(sha(?:2?-(?=\d{3}|1$))?)?/, (_, __, sha) => (sha ? "sha" : ""))
    .replace("/", "-");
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

/** An encoding that Node does not know gives bytes. */
function presentDigest(bytes: Uint8Array, encoding: unknown): Buffer | string {
  const name = `${encoding}`;
  return Buffer.isEncoding(name) ? adopt(bytes).toString(name) : adopt(bytes);
}

function inputOf(data: unknown, encoding?: string): Uint8Array {
  if (typeof data === "string")
    return toBytes(data, Buffer.isEncoding(encoding as string) ? encoding : undefined);
  if (ArrayBuffer.isView(data)) return toBytes(data);
  throw invalidType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

const finalized = (): Error => coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");

class Digester extends Streamable {
  readonly #state: State;
  /** A stream that has ended can still be asked for its digest, once. */
  #result: Uint8Array | undefined;
  #wasAsked = false;

  constructor(state: State) {
    super();
    this.#state = state;
  }

  protected static open(self: Digester): State {
    if (self.#result) throw finalized();
    return self.#state;
  }

  [TAKE](data: unknown, encoding?: string): Uint8Array {
    this.update(data, encoding);
    return NOTHING;
  }

  [FINISH](): Uint8Array {
    this.#result ??= this.#state.digest();
    return this.#result.slice();
  }

  update(data: unknown, encoding?: string): this {
    Digester.open(this).update(inputOf(data, encoding));
    return this;
  }

  digest(encoding?: string): Buffer | string {
    if (this.#wasAsked && this instanceof Hash) throw finalized();
    const bytes = this.#wasAsked ? new Uint8Array() : this[FINISH]();
    this.#wasAsked = true;
    return presentDigest(bytes, encoding);
  }
}

export class Hash extends Digester {
  constructor(source: string | Hash, options?: object) {
    refuseOptions("crypto.createHash", options ?? {}, ["outputLength"]);
    super(source instanceof Hash ? Digester.open(source).clone() : algorithmOf(source).create());
  }

  copy(options?: object): Hash {
    return new Hash(this, options);
  }
}

export class Hmac extends Digester {
  constructor(name: string, key: unknown, options?: { encoding?: string }) {
    super(hmac.create(algorithmOf(name, "hmac"), keyBytes(key, options?.encoding)));
  }
}

export function hash(
  name: string,
  data: unknown,
  options?: string | { outputEncoding?: string },
): Buffer | string {
  if (typeof options === "object") refuseOptions("crypto.hash", options, ["outputLength"]);
  const encoding = requireString(
    "outputEncoding",
    (typeof options === "object" ? options.outputEncoding : options) ?? "hex",
  );
  if (encoding !== "buffer" && !Buffer.isEncoding(encoding)) throw invalidValue("outputEncoding", encoding);
  return presentDigest(algorithmOf(name)(inputOf(data)), encoding);
}

export function pbkdf2Sync(
  password: unknown,
  salt: unknown,
  iterations: number,
  length: number,
  name: string,
): Buffer {
  const algorithm = algorithmOf(name, "digest");
  const [secret, seed] = [toBytes(password, undefined, "password"), toBytes(salt, undefined, "salt")];
  const options = {
    c: requireInteger("iterations", iterations, 1, LARGEST),
    dkLen: requireInteger("keylen", length, 0, LARGEST),
  };
  return adopt(length === 0 ? new Uint8Array() : pbkdf2(algorithm, secret, seed, options));
}

export function hkdfSync(
  name: string,
  key: unknown,
  salt: unknown,
  info: unknown,
  length: number,
): ArrayBufferLike {
  const algorithm = algorithmOf(name, "digest");
  const inputs = [
    keyBytes(key, undefined, "ikm"),
    toBytes(salt, undefined, "salt"),
    toBytes(info, undefined, "info"),
  ] as const;
  if (requireInteger("length", length) > 255 * algorithm.outputLen)
    throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
  return hkdf(algorithm, ...inputs, length).slice().buffer;
}
