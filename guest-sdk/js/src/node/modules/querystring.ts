import { decodeUtf8 } from "../support/bytes.ts";

type Query = Record<string, string | string[]>;

/** Never throws: a `%` that begins no escape stays, and bad UTF-8 becomes U+FFFD. */
function decodePart(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    decodeUtf8(Uint8Array.fromHex(escapes.replaceAll("%", ""))),
  );
}

function parse(text: unknown, separator?: string | null, equals?: string | null): Query {
  const query: Query = Object.create(null);
  if (typeof text !== "string") return query;
  for (const pair of text.split(separator || "&").filter(Boolean)) {
    const [first, ...rest] = pair.replaceAll("+", " ").split(equals || "=");
    const [name, value] = [decodePart(first), decodePart(rest.join(equals || "="))];
    query[name] = name in query ? [query[name], value].flat() : value;
  }
  return query;
}

function encodePart(value: unknown): string {
  const isShown =
    typeof value === "number"
      ? Number.isFinite(value)
      : ["string", "boolean", "bigint"].includes(typeof value);
  return isShown ? encodeURIComponent(String(value)) : "";
}

function stringify(query?: object | null, separator?: string | null, equals?: string | null): string {
  return Object.entries(query ?? {})
    .flatMap(([name, values]) =>
      [values].flat().map((value) => encodePart(name) + (equals || "=") + encodePart(value)),
    )
    .join(separator || "&");
}

export default {
  parse,
  decode: parse,
  stringify,
  encode: stringify,
  escape: encodeURIComponent,
  unescape: decodePart,
};
