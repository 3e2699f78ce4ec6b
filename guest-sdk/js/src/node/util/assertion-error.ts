// What a failed assertion throws. Its first line is Node's; where Node goes on with a diff, this shows both values.

import { inspect } from "node-inspect-extracted";
import { requireObject } from "../support/errors.ts";

export interface Details {
  message?: unknown;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

const HEADINGS: Record<string, string> = {
  strictEqual: "Expected values to be strictly equal:",
  deepStrictEqual: "Expected values to be strictly deep-equal:",
  partialDeepStrictEqual: "Expected values to be partially and strictly deep-equal:",
  deepEqual: "Expected values to be loosely deep-equal:",
  notStrictEqual: 'Expected "actual" to be strictly unequal to:',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to:',
  notDeepEqual: 'Expected "actual" not to be loosely deep-equal to:',
};

/** Two values that are together no longer than this are shown on one line. */
const SHORT = 12;

const show = (value: unknown): string => inspect(value, { compact: false, depth: 1000, sorted: true });

function messageOf({ actual, expected, operator = "" }: Details): string {
  const heading = HEADINGS[operator];
  const [first, second] = [show(actual), show(expected)];
  if (!heading) return `${first} ${operator} ${second}`;
  if (operator.startsWith("not")) return first.length <= 5 ? `${heading} ${first}` : `${heading}\n\n${first}`;
  if (operator === "deepEqual") return `${heading}\n\n${first}\n\nshould loosely deep-equal\n\n${second}`;
  if ((first + second).replaceAll("'", "").length <= SHORT) return `${heading}\n\n${first} !== ${second}\n`;
  return `${heading}\n+ actual - expected\n\n${first.replace(/^/gm, "+ ")}\n${second.replace(/^/gm, "- ")}\n`;
}

export class AssertionError extends Error {
  generatedMessage: boolean;

  constructor(details: Details) {
    const { message, actual, expected, operator } = requireObject("options", details);
    super(message === undefined || message === null ? messageOf(details) : String(message));
    Object.defineProperty(this, "name", { value: "AssertionError", writable: true, configurable: true });
    this.generatedMessage = !message;
    Object.assign(this, { code: "ERR_ASSERTION", actual, expected, operator });
  }

  override toString(): string {
    return `${this.name} [ERR_ASSERTION]: ${this.message}`;
  }
}
