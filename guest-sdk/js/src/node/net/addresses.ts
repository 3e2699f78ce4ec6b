// Recognising and comparing IP addresses.

import { coded, invalidValue, requireInteger } from "../support/errors.ts";

export function isIPv4(text: string): boolean {
  const parts = String(text).split(".");
  return parts.length === 4 && parts.every((part) => /^(0|[1-9]\d{0,2})$/.test(part) && Number(part) < 256);
}

/** The groups before and after any `::`, with a dotted tail as two of them. */
function halvesOf(text: string): string[][] {
  const asGroups = (tail: string): string =>
    isIPv4(tail) ? toNumber(tail, "ipv4").toString(16).slice(4).replace(/..../, "$&:") : tail;
  const address = text.replace(/%[\w.:-]+$/, "").replace(/(?<=:)[^:]*\.[^:]*$/, asGroups);
  return address.split("::").map((half) => (half ? half.split(":") : []));
}

export function isIPv6(text: string): boolean {
  const halves = halvesOf(String(text));
  const groups = halves.flat();
  const complete = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return complete && groups.every((group) => /^[\da-f]{1,4}$/i.test(group));
}

export const isIP = (text: string): number => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0);

export function requirePort(name: string, port: unknown): number {
  const number = typeof port === "string" && port.trim() !== "" ? Number(port) : port;
  if (typeof number === "number" && Number.isInteger(number) && number >= 0 && number < 65536) return number;
  const received = `Received type ${typeof port} (${typeof port === "string" ? `'${port}'` : port}).`;
  throw coded(RangeError, "ERR_SOCKET_BAD_PORT", `${name} should be >= 0 and < 65536. ${received}`);
}

/** An IPv4 address counts as its IPv6 form, `::ffff:A.B.C.D`, so that each matches the other's rules. */
function toNumber(address: string, family: string): bigint {
  if (family === "ipv4") return address.split(".").reduce((sum, part) => (sum << 8n) | BigInt(part), 0xffffn);
  const [head, tail = []] = halvesOf(address);
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  return groups.reduce((sum, group) => (sum << 16n) | BigInt(`0x${group}`), 0n);
}

function isOfFamily(address: string, family: string): boolean {
  if (family !== "ipv4" && family !== "ipv6") throw invalidValue("options.family", family);
  return isIP(address) === Number(family.at(-1));
}

export class BlockList {
  readonly #rules: { first: bigint; last: bigint; text: string }[] = [];

  static isBlockList(value: unknown): boolean {
    return value instanceof BlockList;
  }

  get rules(): string[] {
    return this.#rules.map(({ text }) => text);
  }

  addAddress(address: string, family = "ipv4"): void {
    this.#add("Address", address, [address, address], family, 0);
  }

  addRange(start: string, end: string, family = "ipv4"): void {
    this.#add("Range", `${start}-${end}`, [start, end], family, 0);
  }

  addSubnet(network: string, prefix: number, family = "ipv4"): void {
    const width = family.toLowerCase() === "ipv4" ? 32 : 128;
    const free = width - requireInteger("prefix", prefix, 0, width);
    this.#add("Subnet", `${network}/${prefix}`, [network, network], family, free);
  }

  check(address: string, family = "ipv4"): boolean {
    if (!isOfFamily(address, family.toLowerCase())) return false;
    const number = toNumber(address, family.toLowerCase());
    return this.#rules.some(({ first, last }) => first <= number && number <= last);
  }

  #add(kind: string, shown: string, ends: string[], given: string, freeBits: number): void {
    const family = given.toLowerCase();
    if (!ends.every((end) => isOfFamily(end, family))) {
      throw coded(Error, "ERR_INVALID_ADDRESS", "Invalid socket address");
    }
    const [start, end] = ends.map((each) => toNumber(each, family));
    if (start > end) throw invalidValue("start", ends[0], "must come before end");
    const free = (1n << BigInt(freeBits)) - 1n;
    this.#rules.unshift({
      first: start & ~free,
      last: end | free,
      text: `${kind}: IPv${family.at(-1)} ${shown}`,
    });
  }
}
