import { getHashes, Hash, Hmac, hash, hkdfSync, pbkdf2Sync } from "../crypto/hashes.ts";
import { createSecretKey, isSameSecret, KeyObject } from "../crypto/keys.ts";
import { webcrypto } from "../crypto/web.ts";
import { adopt } from "../support/buffer.ts";
import { viewOf } from "../support/bytes.ts";
import { withCallback } from "../support/defer.ts";
import { coded, invalidType, outOfRange, requireInteger, requireNumber } from "../support/errors.ts";
import { callable, named } from "../support/globals.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import { fillRandom, random, randomUUID } from "../support/random.ts";

function bytesOf(name: string, value: unknown): Uint8Array {
  const bytes = viewOf(value);
  if (!bytes) throw invalidType(name, "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", value);
  return bytes;
}

/** A fraction is dropped. */
function countOf(name: string, value: unknown, unit: number, most: number): number {
  const count = requireNumber(name, value) * unit;
  if (!(count >= 0 && count <= most)) throw outOfRange(name, `>= 0 && <= ${most}`, count);
  return Math.trunc(count);
}

function randomBytes(size: number): Buffer {
  return adopt(fillRandom(new Uint8Array(countOf("size", size, 1, 2 ** 31 - 1))));
}

function randomFillSync<View>(view: View, offset = 0, size?: number): View {
  const bytes = bytesOf("buf", view);
  const unit = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  const start = countOf("offset", offset, unit, bytes.length);
  const end = size === undefined ? bytes.length : start + countOf("size", size, unit, 2 ** 31 - 1);
  if (end > bytes.length) throw outOfRange("size + offset", `<= ${bytes.length}`, end);
  fillRandom(bytes.subarray(start, end));
  return view;
}

function randomInt(first: number, second?: number): number {
  const least = second === undefined ? 0 : requireInteger("min", first, Number.MIN_SAFE_INTEGER);
  const range = requireInteger("max", second ?? first, least + 1, least + 2 ** 48 - 1) - least;
  // Values in the last, partial run of `range` would favour the low results.
  for (;;) {
    const value = random() * 2 ** 53;
    if (value < 2 ** 53 - (2 ** 53 % range)) return least + (value % range);
  }
}

function timingSafeEqual(first: unknown, second: unknown): boolean {
  const [left, right] = [bytesOf("buf1", first), bytesOf("buf2", second)];
  if (left.length !== right.length) {
    throw coded(
      RangeError,
      "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH",
      "Input buffers must have the same byte length",
    );
  }
  return isSameSecret(left, right);
}

/** For a function that answers at once unless it is given a callback. */
function optionalCallback<Args extends unknown[]>(
  work: (...args: Args) => unknown,
): (...args: Args) => unknown {
  return (...args) => (typeof args.at(-1) === "function" ? withCallback(work)(...args) : work(...args));
}

const crypto = named({
  Hash: callable(Hash),
  Hmac: callable(Hmac),
  createHash: (name: string, options?: object): Hash => new Hash(name, options),
  createHmac: (name: string, key: unknown, options?: object): Hmac => new Hmac(name, key, options),
  KeyObject,
  createSecretKey,
  getFips: (): number => 0,
  getHashes,
  hash,
  pbkdf2Sync,
  pbkdf2: withCallback(pbkdf2Sync),
  hkdfSync,
  hkdf: withCallback(hkdfSync),
  randomBytes: optionalCallback(randomBytes),
  randomInt: optionalCallback(randomInt),
  randomFillSync,
  randomFill: withCallback(randomFillSync),
  randomUUID,
  getRandomValues: webcrypto.getRandomValues,
  timingSafeEqual,
  webcrypto,
  get subtle(): object {
    return webcrypto.subtle;
  },
  ...missingMembers("crypto", "createCipheriv createDecipheriv getCiphers", NOT_NAMED),
  ...missingMembers(
    "crypto",
    "scrypt scryptSync argon2 argon2Sync",
    "an interpreter would take minutes over it",
  ),
  ...missingMembers(
    "crypto",
    `createSign createVerify sign verify createPrivateKey createPublicKey generateKey generateKeySync
    generateKeyPair generateKeyPairSync createECDH createDiffieHellman diffieHellman privateDecrypt privateEncrypt
    publicDecrypt publicEncrypt getCurves X509Certificate`,
    "there are no public-key algorithms",
  ),
});

export default crypto;
