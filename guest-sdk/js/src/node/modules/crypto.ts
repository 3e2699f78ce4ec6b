import { createHash, createHmac, getHashes, Hash, hash, hkdfSync, pbkdf2Sync } from "../crypto/hashes.ts";
import { webcrypto } from "../crypto/web.ts";
import { adopt, toBytes } from "../support/buffer.ts";
import { withCallback } from "../support/defer.ts";
import { coded, requireInteger } from "../support/errors.ts";
import { missingMembers, NOT_NAMED } from "../support/missing.ts";
import { fillRandom, random, randomUUID } from "../support/random.ts";

function randomBytes(size: number): Buffer {
  return adopt(fillRandom(new Uint8Array(requireInteger("size", size, 0, 2 ** 31 - 1))));
}

function randomFillSync<View>(view: View, offset = 0, size?: number): View {
  const unit = (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
  fillRandom(toBytes(view).subarray(offset * unit, size === undefined ? undefined : (offset + size) * unit));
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
  const [left, right] = [toBytes(first), toBytes(second)];
  if (left.length !== right.length) {
    throw coded(
      RangeError,
      "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH",
      "Input buffers must have the same byte length",
    );
  }
  return left.reduce((difference, byte, index) => difference | (byte ^ right[index]), 0) === 0;
}

/** For a function that answers at once unless it is given a callback. */
function optionalCallback<Args extends unknown[]>(
  work: (...args: Args) => unknown,
): (...args: Args) => unknown {
  return (...args) => (typeof args.at(-1) === "function" ? withCallback(work)(...args) : work(...args));
}

export default {
  Hash,
  createHash,
  createHmac,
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
    `createSign createVerify sign verify createPrivateKey createPublicKey createSecretKey generateKey generateKeySync
    generateKeyPair generateKeyPairSync createECDH createDiffieHellman diffieHellman privateDecrypt privateEncrypt
    publicDecrypt publicEncrypt getCurves KeyObject X509Certificate`,
    "there are no key objects or public-key algorithms",
  ),
};
