// Every value comes from the host. A generator kept here could be frozen into the snapshot.

import { getRandomBytes, getRandomU64 } from "wasi:random/random@0.2.12";

/** The host bounds one request. */
const MOST_AT_ONCE = 4096;

export function fillRandom<Bytes extends Uint8Array>(bytes: Bytes): Bytes {
  for (let offset = 0; offset < bytes.length; offset += MOST_AT_ONCE) {
    bytes.set(getRandomBytes(BigInt(Math.min(MOST_AT_ONCE, bytes.length - offset))), offset);
  }
  return bytes;
}

export function random(): number {
  return Number(BigInt.asUintN(53, getRandomU64())) / 2 ** 53;
}

export function randomUUID(): string {
  const bytes = fillRandom(new Uint8Array(16));
  bytes[6] = ((bytes[6] as number) & 0x0f) | 0x40;
  bytes[8] = ((bytes[8] as number) & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
