// Values on their way to and from the agent.
//
// The host's strings cannot hold half of a surrogate pair, which is what cutting text inside an emoji
// leaves. There each half is a stand-in: the character at the same offset from U+10E000.

const FIRST_SURROGATE = 0xd800;
const FIRST_STAND_IN = 0x10e000;
const STAND_INS = /[\u{10e000}-\u{10e7ff}]/gu;
const LONE_SURROGATES = /[\ud800-\udfff]/gu;

/** Text from the agent, with each stand-in as the half that it stands for. */
export function fromHost(text: string): string {
  // Every stand-in begins with one of these. `replace` finds them far sooner than `indexOf` or a pattern
  // does, and knows at once that text in Latin-1 has none.
  if (text.replace("\udbf8", "").replace("\udbf9", "").length === text.length) return text;
  return text.replace(STAND_INS, (standIn) =>
    String.fromCharCode((standIn.codePointAt(0) as number) - FIRST_STAND_IN + FIRST_SURROGATE),
  );
}

/** Any value as text for the agent, which gets half of a pair as it was. */
export function toHost(value: unknown): string {
  const text = String(value);
  if (text.isWellFormed()) return text;
  return text.replace(LONE_SURROGATES, (half) =>
    String.fromCodePoint(half.charCodeAt(0) - FIRST_SURROGATE + FIRST_STAND_IN),
  );
}

export function optionalFromHost(text: string | null): string | undefined {
  return text === null ? undefined : fromHost(text);
}

export function optionalText(value: unknown): string | null {
  return value === undefined || value === null ? null : toHost(value);
}

/** Reads JSON that came from the host. */
export function parse<Value>(json: string): Value {
  return JSON.parse(fromHost(json));
}

export function parseOptional<Value>(json: string | null): Value | undefined {
  return json === null ? undefined : parse(json);
}

/** None for a value that JSON has no form for, such as `undefined`. */
export function stringifyOptional(value: unknown): string | null {
  return value === undefined ? null : (JSON.stringify(value) ?? null);
}

export function stringify(value: unknown): string {
  return JSON.stringify(value) ?? "null";
}

/** A positive time that fits the host's 32 bits, or none. */
export function milliseconds(value: unknown): number | null {
  return typeof value === "number" && value > 0 ? Math.min(Math.ceil(value), 0x7fff_ffff) : null;
}
