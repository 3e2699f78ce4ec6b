import { inspect } from "node-inspect-extracted";
import { deepEqual, looselyEqual, type Strictness } from "../support/deep-equal.ts";
import { coded, invalidType, missingArguments, requireFunction } from "../support/errors.ts";
import { named } from "../support/globals.ts";
import { missingMembers } from "../support/missing.ts";
import { AssertionError, type Details } from "../util/assertion-error.ts";

type Message = string | Error | undefined;
type Holds = (actual: unknown, expected: unknown) => boolean;
type Assertion = (actual: unknown, expected: unknown, message?: Message) => void;
/** What was thrown, if anything was. */
type Thrown = [] | [error: unknown];

/** `message` is the caller's, and the one in `details` stands in for it. */
function failWith(message: Message, details: Details): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...details, message: message ?? details.message });
  error.generatedMessage = !message;
  throw error;
}

function comparison(operator: string, holds: Holds): Assertion {
  return (...args) => {
    const [actual, expected, message] = args;
    if (args.length < 2) throw missingArguments("actual", "expected");
    if (!holds(actual, expected)) failWith(message, { actual, expected, operator });
  };
}

const deeply =
  (strictness: Strictness): Holds =>
  (actual, expected) =>
    deepEqual(actual, expected, strictness);
const not =
  (holds: Holds): Holds =>
  (actual, expected) =>
    !holds(actual, expected);

function matching(operator: string, shouldMatch: boolean): Assertion {
  return (actual, expected, message) => {
    if (!(expected instanceof RegExp)) throw invalidType("regexp", "an instance of RegExp", expected);
    if (typeof actual === "string" && expected.test(actual) === shouldMatch) return;
    const verdict = shouldMatch ? "did not match" : "was expected to not match";
    const usual =
      typeof actual === "string"
        ? `The input ${verdict} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`
        : invalidType("string", "of type string", actual).message;
    failWith(message, { actual, expected, operator, message: usual });
  };
}

/** Why `error` is not what was expected, or undefined if it is. */
function mismatchOf(error: unknown, expected: unknown): string | undefined {
  if (expected instanceof RegExp) {
    const input = inspect(String(error));
    return expected.test(String(error))
      ? undefined
      : `The input did not match the regular expression ${expected}. Input:\n\n${input}\n`;
  }
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error)
      return `The error is expected to be an instance of "${expected.name}". Received ${inspect(error)}`;
    const answer = expected.call({}, error);
    return answer === true
      ? undefined
      : `The validation function is expected to return "true". Received ${inspect(answer)}\n\nCaught error:\n\n${error}`;
  }
  if (Object(error) !== error) return `Expected an object to be thrown. Received ${inspect(error)}`;
  const keys = [
    ...Object.keys(expected as object),
    ...(expected instanceof Error ? ["name", "message"] : []),
  ];
  for (const key of keys) {
    const [actual, wanted] = [Reflect.get(error as object, key), Reflect.get(expected as object, key)];
    if (wanted instanceof RegExp && typeof actual === "string" && wanted.test(actual)) continue;
    if (key in (error as object) && deepEqual(actual, wanted, "strict")) continue;
    return `Expected the error's ${key} to be ${inspect(wanted)}. Received ${inspect(actual)}, in ${error}`;
  }
  return undefined;
}

const kindOfFailure = (operator: string): string => (/throw/i.test(operator) ? "exception" : "rejection");

function checkThrown(operator: string, thrown: Thrown, second?: unknown, third?: Message): void {
  const [expected, message] = typeof second === "string" ? [undefined, second] : [second, third];
  if (expected !== undefined && expected !== null && Object(expected) !== expected)
    throw invalidType("error", "of type function or an instance of Error, RegExp, or Object", expected);
  if (thrown.length === 0) {
    const name = (expected as Error | undefined)?.name;
    const missed = `Missing expected ${kindOfFailure(operator)}${name ? ` (${name})` : ""}${message ? `: ${message}` : "."}`;
    throw new AssertionError({ expected, operator, message: missed });
  }
  const mismatch = expected ? mismatchOf(thrown[0], expected) : undefined;
  if (mismatch) failWith(message, { operator, actual: thrown[0], expected, message: mismatch });
}

function checkNothingThrown(operator: string, thrown: Thrown, second?: unknown, third?: Message): void {
  if (thrown.length === 0) return;
  const [actual] = thrown;
  const [expected, message] = typeof second === "string" ? [undefined, second] : [second, third];
  if (expected && mismatchOf(actual, expected)) throw actual;
  const heading = `Got unwanted ${kindOfFailure(operator)}${message ? `: ${message}` : "."}`;
  throw new AssertionError({
    actual,
    expected,
    operator,
    message: `${heading}\nActual message: "${(actual as Error)?.message}"`,
  });
}

function thrownBy(work: unknown): Thrown {
  const run = requireFunction("fn", work);
  try {
    run();
    return [];
  } catch (error) {
    return [error];
  }
}

function rejectedBy(work: unknown): Promise<Thrown> {
  const promise = typeof work === "function" ? work() : work;
  if (typeof promise?.then === "function")
    return Promise.resolve(promise).then(
      (): Thrown => [],
      (error): Thrown => [error],
    );
  if (typeof work !== "function")
    throw invalidType("promiseFn", "of type function or an instance of Promise", work);
  const message = `Expected instance of Promise to be returned from the "promiseFn" function but got ${inspect(promise)}.`;
  throw coded(TypeError, "ERR_INVALID_RETURN_VALUE", message);
}

function ok(...args: [value?: unknown, message?: Message]): void {
  const [actual, message] = args;
  const usual =
    args.length === 0
      ? "No value argument passed to `assert.ok()`"
      : "The expression evaluated to a falsy value";
  if (!actual) failWith(message, { actual, expected: true, operator: "==", message: usual });
}

function ifError(actual: unknown): void {
  if (actual === null || actual === undefined) return;
  const text = (actual as Error).message;
  const shown = typeof text === "string" ? text || actual.constructor.name : inspect(actual);
  throw new AssertionError({
    actual,
    expected: null,
    operator: "ifError",
    message: `ifError got unwanted exception: ${shown}`,
  });
}

const members = named({
  AssertionError,
  ok,
  ifError,
  fail: (message?: Message): never => failWith(message, { operator: "fail", message: "Failed" }),
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", not(looselyEqual)),
  strictEqual: comparison("strictEqual", Object.is),
  notStrictEqual: comparison("notStrictEqual", not(Object.is)),
  deepEqual: comparison("deepEqual", deeply("loose")),
  notDeepEqual: comparison("notDeepEqual", not(deeply("loose"))),
  deepStrictEqual: comparison("deepStrictEqual", deeply("strict")),
  notDeepStrictEqual: comparison("notDeepStrictEqual", not(deeply("strict"))),
  partialDeepStrictEqual: comparison("partialDeepStrictEqual", deeply("partial")),
  match: matching("match", true),
  doesNotMatch: matching("doesNotMatch", false),
  throws: (work: unknown, expected?: unknown, message?: Message): void =>
    checkThrown("throws", thrownBy(work), expected, message),
  doesNotThrow: (work: unknown, expected?: unknown, message?: Message): void =>
    checkNothingThrown("doesNotThrow", thrownBy(work), expected, message),
  rejects: async (work: unknown, expected?: unknown, message?: Message): Promise<void> =>
    checkThrown("rejects", await rejectedBy(work), expected, message),
  doesNotReject: async (work: unknown, expected?: unknown, message?: Message): Promise<void> =>
    checkNothingThrown("doesNotReject", await rejectedBy(work), expected, message),
  ...missingMembers("assert", "Assert CallTracker"),
});

export const strict: object = Object.assign(ok.bind(undefined), members, {
  equal: members.strictEqual,
  notEqual: members.notStrictEqual,
  deepEqual: members.deepStrictEqual,
  notDeepEqual: members.notDeepStrictEqual,
});

export default Object.assign(ok, members, { strict: Object.assign(strict, { strict }) });
