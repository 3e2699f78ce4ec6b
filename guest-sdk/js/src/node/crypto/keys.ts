// Secret keys as objects. There are no public or private ones.

import { adopt, toBytes } from "../support/buffer.ts";
import { invalidType, invalidValue } from "../support/errors.ts";
import { tag } from "../support/globals.ts";

export class KeyObject {
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes.slice();
  }

  get type(): string {
    return "secret";
  }

  get symmetricKeySize(): number {
    return this.#bytes.length;
  }

  export({ format = "buffer" }: { format?: string } = {}): Buffer | { kty: string; k: string } {
    const bytes = adopt(this.#bytes.slice());
    if (format === "jwk") return { kty: "oct", k: bytes.toString("base64url") };
    if (format === "buffer") return bytes;
    throw invalidValue("options.format", format, "must be one of: undefined, 'buffer', 'jwk'");
  }

  equals(other: KeyObject): boolean {
    if (!(other instanceof KeyObject)) throw invalidType("otherKeyObject", "an instance of KeyObject", other);
    return isSameSecret(this.#bytes, other.#bytes);
  }
}

/** It takes as long wherever they differ. */
export function isSameSecret(left: Uint8Array, right: Uint8Array): boolean {
  const difference = left.reduce((bits, byte, index) => bits | (byte ^ right[index]), 0);
  return left.length === right.length && difference === 0;
}

export function keyBytes(key: unknown, encoding?: string, name = "key"): Uint8Array {
  return toBytes(key instanceof KeyObject ? key.export() : key, encoding, name);
}

export function createSecretKey(key: unknown, encoding?: string): KeyObject {
  return new KeyObject(toBytes(key, encoding, "key"));
}

tag({ KeyObject });
