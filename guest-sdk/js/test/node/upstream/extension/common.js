// Stands in for the tests' `common` module, whose own code needs Node's internals.

import assert from "node:assert";
import { inspect } from "node:util";

export class Skipped extends Error {}

/** What `mustCall` has been promised. */
const expected = [];

export const unmetCalls = () =>
  expected
    .filter(({ least, most, count }) => count < least || count > most)
    .map(({ count, least, place }) => `called ${count} times, not ${least}: ${place}`);

export const callCount = () => expected.reduce((sum, { count }) => sum + count, 0);

function counted(given, times, isExact) {
  const [work = () => {}, least = 1] = typeof given === "number" ? [undefined, given] : [given, times];
  const record = {
    least,
    most: isExact ? least : Number.POSITIVE_INFINITY,
    count: 0,
    place: new Error().stack,
  };
  expected.push(record);
  function wrapper(...args) {
    record.count++;
    return work.apply(this, args);
  }
  return Object.defineProperties(wrapper, { name: { value: work.name }, length: { value: work.length } });
}

const mustCall = (work, times) => counted(work, times, true);

function expectWarning(name, messages, code) {
  if (typeof name !== "string") {
    for (const [each, list] of Object.entries(name)) expectWarning(each, list);
    return;
  }
  const list =
    typeof messages === "string"
      ? [[messages, code]]
      : Array.isArray(messages)
        ? Array.isArray(messages[0])
          ? [...messages]
          : [messages]
        : Object.entries(messages).map((pair) => pair.reverse());
  const check = mustCall((warning) => {
    const [message, wanted] = list.shift();
    (message instanceof RegExp ? assert.match : assert.strictEqual)(warning.message, message);
    assert.strictEqual(warning.code, wanted);
  }, list.length);
  process.on("warning", (warning) => warning.name === name && check(warning));
}

function getArrayBufferViews({ buffer, byteOffset, byteLength }) {
  const kinds = [
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float16Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
    DataView,
  ];
  const fitting = kinds.filter(({ BYTES_PER_ELEMENT = 1 }) => byteLength % BYTES_PER_ELEMENT === 0);
  return fitting.map((Kind) => new Kind(buffer, byteOffset, byteLength / (Kind.BYTES_PER_ELEMENT ?? 1)));
}

function invalidArgTypeHelper(value) {
  if (value === null || value === undefined) return ` Received ${value}`;
  if (typeof value === "function") return ` Received function ${value.name}`;
  if (typeof value === "object")
    return value.constructor?.name
      ? ` Received an instance of ${value.constructor.name}`
      : ` Received ${inspect(value, { depth: -1 })}`;
  const shown = inspect(value);
  return ` Received type ${typeof value} (${shown.length > 28 ? `${shown.slice(0, 25)}...` : shown})`;
}

function deepFreeze(value) {
  const isPlain = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
  if (!isPlain || Object.isFrozen(value)) return value;
  for (const member of Object.values(Object.freeze(value))) deepFreeze(member);
  return value;
}

function escapePOSIXShell(parts, ...values) {
  const env = {
    ...process.env,
    ...Object.fromEntries(values.map((value, index) => [`ESCAPED_${index}`, value])),
  };
  return [parts.reduce((command, part, index) => `${command}\${ESCAPED_${index - 1}}${part}`), { env }];
}

export const common = {
  mustCall,
  mustCallAtLeast: (work, times) => counted(work, times, false),
  mustSucceed: (work, times) =>
    mustCall(function (error, ...results) {
      assert.ifError(error);
      return typeof work === "function" ? work.apply(this, results) : undefined;
    }, times),
  mustNotCall(message) {
    const fail = () => assert.fail(message ?? "a function was called that must not be");
    return counted(fail, 0, true);
  },
  mustNotMutateObjectDeep: deepFreeze,
  expectsError: (wanted, times) =>
    mustCall((error) => {
      assert.throws(() => {
        throw error;
      }, wanted);
      return true;
    }, times),
  expectWarning,
  getArrayBufferViews,
  getBufferSources: (bytes) => [...getArrayBufferViews(bytes), new Uint8Array(bytes).buffer],
  invalidArgTypeHelper,
  escapePOSIXShell,
  runWithInvalidFD: (work) => work(2 ** 30),
  platformTimeout: (milliseconds) => milliseconds,
  skip(reason) {
    throw new Skipped(reason);
  },
  skipIf32Bits: () => common.skip("the engine has 32 bits"),
  skipIfInspectorDisabled: () => common.skip("there is no inspector"),
  printSkipMessage() {},
  allowGlobals() {},
  canCreateSymLink: () => false,
  hasCrypto: true,
  hasIntl: true,
  pwdCommand: ["pwd", []],
  get isLinux() {
    return process.platform === "linux";
  },
  get isMacOS() {
    return process.platform === "darwin";
  },
};
