// `lookup`, which asks the system's resolver. Queries for records of other kinds are not offered.

import { lookUp } from "carrel:extension/sockets@1.0.0";
import { HostError, wait } from "../../runtime/index.ts";
import { isIP } from "../net/addresses.ts";
import { socketError } from "../net/channel.ts";
import { PROMISIFIED } from "../support/defer.ts";
import { invalidValue, requireFunction, requireString } from "../support/errors.ts";
import { missingModule } from "../support/missing.ts";
import { runTask } from "../support/ticks.ts";

type Found = { address: string; family: number };
type Options = { family?: number | string; all?: boolean; order?: string; verbatim?: boolean };

const ONLY_LOOKUP = "names can only be looked up, with dns.lookup";
const FAMILIES: Record<string, number> = { 0: 0, 4: 4, 6: 6, IPv4: 4, IPv6: 6 };
const ORDERS = ["verbatim", "ipv4first", "ipv6first"];

let defaultOrder = "verbatim";

/** Asking for this machine's own address sends nothing anywhere, so it needs no grant. */
async function addressesOf(hostname: string): Promise<string[]> {
  if (isIP(hostname)) return [hostname];
  return hostname.toLowerCase() === "localhost" ? ["127.0.0.1", "::1"] : wait(lookUp, {}, hostname);
}

/** As in Node, bad arguments throw at once. */
function find(hostname: string, given?: Options | number): Promise<Found | Found[]> {
  requireString("hostname", hostname);
  const options = typeof given === "number" ? { family: given } : (given ?? {});
  const family = FAMILIES[options.family ?? 0];
  if (family === undefined) throw invalidValue("family", options.family, "must be one of: 0, 4, 6");
  const order = options.order ?? (options.verbatim === false ? "ipv4first" : defaultOrder);
  const direction = { ipv4first: 1, ipv6first: -1 }[order] ?? 0;
  const choose = (addresses: string[]): Found | Found[] => {
    const found = addresses
      .map((address) => ({ address, family: isIP(address) }))
      .filter((each) => family === 0 || each.family === family || isIP(hostname))
      .sort((left, right) => direction * (left.family - right.family));
    if (found.length === 0) throw new HostError({ tag: "failed", val: { code: "ENOTFOUND", message: "" } });
    return options.all ? found : found[0];
  };
  return addressesOf(hostname)
    .then(choose)
    .catch((error) => {
      throw socketError(error, "getaddrinfo", hostname);
    });
}

function lookup(hostname: string, ...rest: unknown[]): void {
  const callback = requireFunction("callback", rest.pop());
  find(hostname, rest[0] as Options).then(
    (found) =>
      runTask(() => callback(null, ...(Array.isArray(found) ? [found] : [found.address, found.family]))),
    (error) => runTask(() => callback(error)),
  );
}

const shared = {
  NOTFOUND: "ENOTFOUND",
  NODATA: "ENODATA",
  getDefaultResultOrder: (): string => defaultOrder,
  setDefaultResultOrder(order: string): void {
    if (!ORDERS.includes(order)) throw invalidValue("dnsOrder", order);
    defaultOrder = order;
  },
};

export const promises: object = missingModule("dns.promises", ONLY_LOOKUP, { ...shared, lookup: find });

export default missingModule("dns", ONLY_LOOKUP, {
  ...shared,
  ADDRCONFIG: 32,
  ALL: 16,
  V4MAPPED: 8,
  lookup: Object.assign(lookup, { [PROMISIFIED]: find }),
  promises,
});
