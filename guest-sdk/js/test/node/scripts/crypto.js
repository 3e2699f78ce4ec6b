import nodeCrypto, {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  pbkdf2Sync,
} from "node:crypto";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { outcomes } from "./helpers.js";

const HASHES = [
  "md5",
  "sha1",
  "sha224",
  "sha256",
  "SHA-256",
  "sha384",
  "sha512",
  "sha512-256",
  "sha3-256",
  "ripemd160",
];
const KEY = Buffer.alloc(32, 1);

function roundTrip(name, keyBytes, ivBytes) {
  const args = [name, KEY.subarray(0, keyBytes), ivBytes ? Buffer.alloc(ivBytes, 2) : null];
  const authenticates = /gcm|poly/.test(name);
  const [cipher, decipher] = [createCipheriv(...args), createDecipheriv(...args)];
  if (authenticates) for (const each of [cipher, decipher]) each.setAAD(Buffer.from("header"));
  const secret = cipher.update("a text of more than one block é", "utf8", "hex") + cipher.final("hex");
  if (authenticates) decipher.setAuthTag(cipher.getAuthTag());
  return [
    secret,
    authenticates && cipher.getAuthTag(),
    decipher.update(secret, "hex", "utf8") + decipher.final("utf8"),
  ];
}

export default {
  "each hash gives Node's digest": () =>
    HASHES.map((name) => createHash(name).update("é").update(KEY).update("ff", "hex").digest("base64url")),
  async "a hash is copied, piped into and finished once"() {
    const [hash, piped] = [createHash("sha1").update("a"), createHash("sha1")];
    await pipeline(Readable.from(["a", "b"]), piped);
    return outcomes([
      () => hash.copy().update("b").digest("hex"),
      () => piped.digest("hex"),
      () => hash.digest(),
      () => hash.digest(),
      () => createHash("md5").update(5),
    ]);
  },
  "keys are derived": async () => [
    createHmac("sha256", "key").update("message").digest("hex"),
    pbkdf2Sync("password", "salt", 1003, 16, "sha1"),
    await promisify(nodeCrypto.pbkdf2)("password", KEY, 2, 40, "sha256"),
    Buffer.from(nodeCrypto.hkdfSync("sha256", "key", "salt", "info", 8)),
    nodeCrypto.hash("sha256", "at once"),
    new Uint8Array(await crypto.subtle.digest("SHA-256", KEY)),
  ],
  "ciphers agree with Node's": () => [
    roundTrip("aes-128-cbc", 16, 16),
    roundTrip("aes-192-ctr", 24, 16),
    roundTrip("aes-256-ecb", 32, 0),
    roundTrip("aes-256-gcm", 32, 12),
    roundTrip("chacha20-poly1305", 32, 12),
  ],
  "a wrong key, length or tag is an error"() {
    const decrypt = (decipher) => [decipher.update(KEY), decipher.final()];
    return outcomes([
      () => createCipheriv("aes-256-cbc", "short", KEY.subarray(16)),
      () => createCipheriv("aes-256-cbc", KEY, KEY),
      () => createCipheriv("rot13", KEY, KEY),
      () => decrypt(createDecipheriv("aes-256-cbc", KEY, KEY.subarray(16))),
      () => decrypt(createDecipheriv("aes-256-gcm", KEY, KEY.subarray(20)).setAuthTag(KEY.subarray(16))),
      () => [nodeCrypto.timingSafeEqual(KEY, KEY), nodeCrypto.timingSafeEqual(KEY, Buffer.alloc(32))],
      () => nodeCrypto.timingSafeEqual(KEY, KEY.subarray(1)),
    ]);
  },
  "random values have their form and range": () =>
    outcomes([
      () =>
        [nodeCrypto.randomUUID(), crypto.randomUUID()].map((id) =>
          /^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$/.test(id),
        ),
      () => new Set(nodeCrypto.randomBytes(20_000).subarray(10_000)).size,
      async () => (await promisify(nodeCrypto.randomBytes)(5)).length,
      () => [...new Set(Array.from({ length: 200 }, () => nodeCrypto.randomInt(-1, 2)))].sort(),
      () => new Set(crypto.getRandomValues(new BigUint64Array(8))).size,
      () => Array.from({ length: 200 }, Math.random).every((value) => value >= 0 && value < 1),
      () => nodeCrypto.randomInt(3, 3),
      () => nodeCrypto.randomBytes(-1),
    ]),
};
