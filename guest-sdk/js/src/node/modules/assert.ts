// Node's assertions. The messages that they make up are shorter than Node's.

import { inspect } from "node-inspect-extracted";
import { deepEqual, looselyEqual } from "../support/deep-equal.ts";
import { missingMembers } from "../support/missing.ts";

type Message = string | Error | undefined;
type Details = { message?: string; actual?: unknown; expected?: unknown; operator?: string };
type Comparison = (actual: unknown, expected: unknown, message?: Message) => void;

class AssertionError extends Error {
  override name = "AssertionError";
  readonly code = "ERR_ASSERTION";

  constructor({ message, actual, expected, operator }: Details) {
    super(message ?? `Expected ${operator} to hold for ${inspect(actual)} and ${inspect(expected)}`);
    Object.assign(this, { generatedMessage: message === undefined, actual, expected, operator });
  }
}

function check(holds: unknown, message: Message, details: Details): void {
  if (holds) return;
  throw message instanceof Error
    ? message
    : new AssertionError({ ...details, message: message ?? details.message });
}

function comparison(operator: string, holds: (actual: unknown, expected: unknown) => boolean): Comparison {
  return (actual, expected, message) =>
    check(holds(actual, expected), message, { actual, expected, operator });
}

const matches = (text: unknown, pattern: unknown): boolean =>
  typeof text === "string" && (pattern as RegExp).test(text);

function isExpected(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    return expected !== Error && !(expected.prototype instanceof Error) && expected(error) === true;
  }
  if (typeof expected !== "object" || expected === null) return true;
  return [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])].every(
    (key) => {
      const [actual, wanted] = [Reflect.get(Object(error), key), Reflect.get(expected, key)];
      return (wanted instanceof RegExp && matches(actual, wanted)) || deepEqual(actual, wanted, true);
    },
  );
}

/** `errors` has what was thrown, if anything was. */
function checkThrown(operator: string, errors: unknown[], expected?: unknown, message?: Message): void {
  const missed = {
    operator,
    expected,
    message: `Missing expected ${operator === "throws" ? "exception" : "rejection"}.`,
  };
  check(errors.length > 0, typeof expected === "string" ? expected : message, missed);
  check(isExpected(errors[0], expected), message, { operator, actual: errors[0], expected });
}

function thrownBy(work: () => unknown): unknown[] {
  try {
    work();
    return [];
  } catch (error) {
    return [error];
  }
}

function rejectedBy(work: Promise<unknown> | (() => Promise<unknown>)): Promise<unknown[]> {
  return (typeof work === "function" ? work() : work).then(
    () => [],
    (error) => [error],
  );
}

function checkNothingThrown(operator: string, errors: unknown[]): void {
  check(errors.length === 0, undefined, {
    operator,
    actual: errors[0],
    message: `Got unwanted exception: ${String(errors[0])}`,
  });
}

function ok(value: unknown, message?: Message): void {
  check(value, message, { actual: value, expected: true, operator: "==" });
}

const members = {
  AssertionError,
  ok,
  fail: (message?: Message): void => check(false, message, { operator: "fail", message: "Failed" }),
  ifError: (value: unknown): void =>
    check(value === null || value === undefined, undefined, {
      actual: value,
      expected: null,
      operator: "ifError",
    }),
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", (actual, expected) => !looselyEqual(actual, expected)),
  strictEqual: comparison("strictEqual", Object.is),
  notStrictEqual: comparison("notStrictEqual", (actual, expected) => !Object.is(actual, expected)),
  deepEqual: comparison("deepEqual", (actual, expected) => deepEqual(actual, expected, false)),
  notDeepEqual: comparison("notDeepEqual", (actual, expected) => !deepEqual(actual, expected, false)),
  deepStrictEqual: comparison("deepStrictEqual", (actual, expected) => deepEqual(actual, expected, true)),
  notDeepStrictEqual: comparison(
    "notDeepStrictEqual",
    (actual, expected) => !deepEqual(actual, expected, true),
  ),
  match: comparison("match", matches),
  doesNotMatch: comparison("doesNotMatch", (text, pattern) => !matches(text, pattern)),
  throws: (work: () => unknown, expected?: unknown, message?: Message): void =>
    checkThrown("throws", thrownBy(work), expected, message),
  doesNotThrow: (work: () => unknown): void => checkNothingThrown("doesNotThrow", thrownBy(work)),
  rejects: async (work: Promise<unknown>, expected?: unknown, message?: Message): Promise<void> =>
    checkThrown("rejects", await rejectedBy(work), expected, message),
  doesNotReject: async (work: Promise<unknown>): Promise<void> =>
    checkNothingThrown("doesNotReject", await rejectedBy(work)),
  ...missingMembers("assert", "partialDeepStrictEqual"),
};

export const strict: object = Object.assign(ok.bind(undefined), members, {
  equal: members.strictEqual,
  notEqual: members.notStrictEqual,
  deepEqual: members.deepStrictEqual,
  notDeepEqual: members.notDeepStrictEqual,
});

export default Object.assign(ok, members, { strict: Object.assign(strict, { strict }) });
