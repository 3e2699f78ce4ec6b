// Modules of which only a few members can work here. The rest fail when they are used.

import { missingModule } from "../support/missing.ts";
import { NO_SOCKETS } from "../table.ts";

function isIPv4(text: string): boolean {
  const parts = String(text).split(".");
  return parts.length === 4 && parts.every((part) => /^(0|[1-9]\d{0,2})$/.test(part) && Number(part) < 256);
}

function isIPv6(text: string): boolean {
  const address = String(text)
    .replace(/%[\w.:-]+$/, "")
    .replace(/(?<=:)[^:]*\.[^:]*$/, (tail) => (isIPv4(tail) ? "0:0" : tail));
  const halves = address.split("::");
  const groups = halves.flatMap((half) => (half ? half.split(":") : []));
  const complete = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return complete && groups.every((group) => /^[\da-f]{1,4}$/i.test(group));
}

export const net: object = missingModule("net", NO_SOCKETS, {
  isIPv4,
  isIPv6,
  isIP: (text: string): number => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
});

export const tty: object = missingModule("tty", "an extension has no terminal", {
  isatty: (): boolean => false,
});
