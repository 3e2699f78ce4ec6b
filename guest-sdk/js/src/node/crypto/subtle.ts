// `crypto.subtle`, with the algorithms that have secret keys.

import { cbc, ctr, gcm } from "@noble/ciphers/aes.js";
import { hmac } from "@noble/hashes/hmac.js";
import type { CHash } from "@noble/hashes/utils.js";
import { viewOf } from "../support/bytes.ts";
import { withPromise } from "../support/defer.ts";
import { invalidType } from "../support/errors.ts";
import { provide, tag } from "../support/globals.ts";
import { missingModule, notAvailable } from "../support/missing.ts";
import { fillRandom } from "../support/random.ts";
import { algorithmOf, hkdfSync, pbkdf2Sync } from "./hashes.ts";
import { isSameSecret } from "./keys.ts";
import { webcrypto } from "./web.ts";

interface Parameters {
  name: string;
  hash?: Algorithm;
  length?: number;
  iv?: unknown;
  counter?: unknown;
  additionalData?: unknown;
  tagLength?: number;
  salt?: unknown;
  info?: unknown;
  iterations?: number;
}

type Algorithm = string | Parameters;

const SECRET_ONLY = "there are only HMAC, AES-GCM, AES-CBC, AES-CTR, PBKDF2 and HKDF";
const CODING = ["encrypt", "decrypt", "wrapKey", "unwrapKey"];
const DERIVING = ["deriveKey", "deriveBits"];
const USAGES: Record<string, string[] | undefined> = {
  HMAC: ["sign", "verify"],
  "AES-GCM": CODING,
  "AES-CBC": CODING,
  "AES-CTR": CODING,
  PBKDF2: DERIVING,
  HKDF: DERIVING,
};
/** With fewer bits the counter would wrap where the library's carries on. */
const LEAST_COUNTER_BITS = 32;

const secrets = new WeakMap<CryptoKey, Uint8Array>();

function fail(name: string, message: string): never {
  throw new DOMException(message, name);
}

function bytesOf(name: string, value: unknown): Uint8Array {
  const bytes = viewOf(value);
  if (!bytes) throw invalidType(name, "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", value);
  return bytes.slice();
}

const memoryOf = (bytes: Uint8Array): ArrayBufferLike => new Uint8Array(bytes).buffer;

function parametersOf(algorithm: Algorithm): Parameters {
  const given = typeof algorithm === "string" ? { name: algorithm } : algorithm;
  return { ...given, name: `${given.name}`.toUpperCase() };
}

function hashName(algorithm: Algorithm | undefined): string {
  if (algorithm === undefined) throw new TypeError("The algorithm needs a hash");
  const { name } = parametersOf(algorithm);
  return /^SHA-(1|256|384|512)$/.test(name) ? name : fail("NotSupportedError", "Unrecognized algorithm name");
}

const hashOf = (algorithm: Algorithm | undefined): CHash => algorithmOf(hashName(algorithm));

function supported(algorithm: Algorithm): Parameters {
  const parameters = parametersOf(algorithm);
  if (!Object.hasOwn(USAGES, parameters.name))
    throw notAvailable(`${parameters.name} in crypto.subtle`, SECRET_ONLY);
  return parameters;
}

class CryptoKey {
  readonly type = "secret";
  readonly extractable: boolean;
  readonly algorithm: Parameters;
  readonly usages: string[];

  constructor(bytes: Uint8Array, algorithm: Algorithm, extractable: boolean, usages: string[]) {
    const { name, hash, length = bytes.length * 8 } = supported(algorithm);
    const isForDeriving = USAGES[name] === DERIVING;
    if (usages.length === 0 || usages.some((usage) => !USAGES[name]?.includes(usage)))
      fail("SyntaxError", `Unsupported key usage for a ${name} key`);
    if (isForDeriving && extractable) fail("SyntaxError", `${name} keys are not extractable`);
    const fits =
      name === "HMAC" ? length > 0 && length === bytes.length * 8 : [16, 24, 32].includes(bytes.length);
    if (!isForDeriving && !fits) fail("DataError", "Invalid key length");
    this.extractable = Boolean(extractable);
    this.algorithm = {
      name,
      ...(!isForDeriving && { length: bytes.length * 8 }),
      ...(name === "HMAC" && { hash: { name: hashName(hash) } }),
    };
    this.usages = [...new Set(usages)];
    secrets.set(this, bytes);
  }
}

function secretOf(key: CryptoKey): Uint8Array {
  const secret = secrets.get(key);
  if (!secret) throw invalidType("key", "an instance of CryptoKey", key);
  return secret;
}

function secretFor(usage: string, { name }: Parameters, key: CryptoKey): Uint8Array {
  const secret = secretOf(key);
  if (key.algorithm.name === name && key.usages.includes(usage)) return secret;
  return fail("InvalidAccessError", "The requested operation is not valid for the provided key");
}

function bitsFor(algorithm: Algorithm): number {
  const { name, hash, length } = supported(algorithm);
  const bits = name === "HMAC" ? (length ?? hashOf(hash).blockLen * 8) : length;
  return bits && bits % 8 === 0 ? bits : fail("OperationError", "Invalid key length");
}

function importKey(
  format: string,
  data: unknown,
  algorithm: Algorithm,
  extractable: boolean,
  usages: string[],
): CryptoKey {
  supported(algorithm);
  if (format === "raw") return new CryptoKey(bytesOf("keyData", data), algorithm, extractable, usages);
  if (format !== "jwk") fail("NotSupportedError", `Unable to import a secret key using ${format} format`);
  const {
    kty,
    k,
    ext,
    key_ops: allowed = usages,
  } = data as { kty: string; k: string; ext?: boolean; key_ops?: string[] };
  if (kty !== "oct" || (ext === false && extractable) || usages.some((usage) => !allowed.includes(usage)))
    fail("DataError", "The JWK does not fit the key that was asked for");
  return new CryptoKey(Uint8Array.fromBase64(k, { alphabet: "base64url" }), algorithm, extractable, usages);
}

function exportKey(format: string, key: CryptoKey): object {
  const secret = secretOf(key);
  if (!key.extractable) fail("InvalidAccessError", "key is not extractable");
  if (format === "raw") return memoryOf(secret);
  if (format !== "jwk") fail("NotSupportedError", `Unable to export a secret key using ${format} format`);
  const { name, length, hash } = key.algorithm;
  const alg = hash ? `HS${hashName(hash).slice("SHA-".length)}` : `A${length}${name.slice("AES-".length)}`;
  return {
    key_ops: key.usages,
    ext: true,
    alg,
    kty: "oct",
    k: secret.toBase64({ alphabet: "base64url", omitPadding: true }),
  };
}

function authenticate(usage: string, algorithm: Algorithm, key: CryptoKey, data: unknown): Uint8Array {
  const secret = secretFor(usage, supported(algorithm), key);
  return hmac(hashOf(key.algorithm.hash), secret, bytesOf("data", data));
}

function code(
  usage: "encrypt" | "decrypt",
  algorithm: Algorithm,
  key: CryptoKey,
  data: unknown,
): ArrayBufferLike {
  const parameters = supported(algorithm);
  const { name, iv, counter, length = 0, additionalData, tagLength = 128 } = parameters;
  const secret = secretFor(usage, parameters, key);
  if (name === "AES-GCM" && tagLength !== 128) throw notAvailable("A tagLength other than 128");
  if (name === "AES-CTR" && length < LEAST_COUNTER_BITS)
    throw notAvailable(`A counter with a length under ${LEAST_COUNTER_BITS}`);
  const start = bytesOf("iv", name === "AES-CTR" ? counter : iv);
  const additional = additionalData === undefined ? undefined : bytesOf("additionalData", additionalData);
  const input = bytesOf("data", data);
  try {
    const cipher =
      name === "AES-GCM" ? gcm(secret, start, additional) : (name === "AES-CBC" ? cbc : ctr)(secret, start);
    return memoryOf(cipher[usage](input));
  } catch {
    return fail("OperationError", "The operation failed for an operation-specific reason");
  }
}

function derive(usage: string, algorithm: Algorithm, key: CryptoKey, bits: number): Uint8Array {
  const parameters = supported(algorithm);
  const { name, hash, salt, info, iterations = 0 } = parameters;
  const secret = secretFor(usage, parameters, key);
  if (typeof bits !== "number" || bits % 8 !== 0) fail("OperationError", "length must be a multiple of 8");
  if (name === "PBKDF2")
    return pbkdf2Sync(secret, bytesOf("salt", salt), iterations, bits / 8, hashName(hash));
  return new Uint8Array(
    hkdfSync(hashName(hash), secret, bytesOf("salt", salt), bytesOf("info", info), bits / 8),
  );
}

const OPERATIONS: Record<string, (...args: never[]) => unknown> = {
  importKey,
  exportKey,
  digest: (algorithm: Algorithm, data: unknown) => memoryOf(hashOf(algorithm)(bytesOf("data", data))),
  generateKey: (algorithm: Algorithm, extractable: boolean, usages: string[]) =>
    new CryptoKey(fillRandom(new Uint8Array(bitsFor(algorithm) / 8)), algorithm, extractable, usages),
  sign: (algorithm: Algorithm, key: CryptoKey, data: unknown) =>
    memoryOf(authenticate("sign", algorithm, key, data)),
  verify: (algorithm: Algorithm, key: CryptoKey, signature: unknown, data: unknown) =>
    isSameSecret(authenticate("verify", algorithm, key, data), bytesOf("signature", signature)),
  encrypt: (algorithm: Algorithm, key: CryptoKey, data: unknown) => code("encrypt", algorithm, key, data),
  decrypt: (algorithm: Algorithm, key: CryptoKey, data: unknown) => code("decrypt", algorithm, key, data),
  deriveBits: (algorithm: Algorithm, key: CryptoKey, bits: number) =>
    memoryOf(derive("deriveBits", algorithm, key, bits)),
  deriveKey: (
    algorithm: Algorithm,
    key: CryptoKey,
    wanted: Algorithm,
    extractable: boolean,
    usages: string[],
  ) =>
    new CryptoKey(
      new Uint8Array(derive("deriveKey", algorithm, key, bitsFor(wanted))),
      wanted,
      extractable,
      usages,
    ),
};

const methods = Object.entries(OPERATIONS).map(([name, work]) => [name, withPromise(work)]);
webcrypto.subtle = missingModule("crypto.subtle", undefined, Object.fromEntries(methods));

tag({ CryptoKey });
provide({ CryptoKey });
