export function parseOptional<Value>(json: string | null): Value | undefined {
  return json === null ? undefined : JSON.parse(json);
}

/** None for a value that JSON has no form for, such as `undefined`. */
export function stringifyOptional(value: unknown): string | null {
  return value === undefined ? null : (JSON.stringify(value) ?? null);
}

export function stringify(value: unknown): string {
  return JSON.stringify(value) ?? "null";
}

export function optionalText(value: unknown): string | null {
  return value === undefined || value === null ? null : String(value).toWellFormed();
}

/** A positive time that fits the host's 32 bits, or none. */
export function milliseconds(value: unknown): number | null {
  return typeof value === "number" && value > 0 ? Math.min(Math.ceil(value), 0x7fff_ffff) : null;
}
