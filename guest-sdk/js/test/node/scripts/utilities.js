import assert from "node:assert";
import strict from "node:assert/strict";
import util from "node:util";
import { calledBack, outcomes } from "./helpers.js";

function samples() {
  const loop = { name: "loop" };
  loop.self = loop;
  return [
    { a: 1, b: { c: [1, "two", { d: { e: 5 } }] }, "odd key": -0 },
    loop,
    new Map([["k", new Set([1n])]]),
    [new Date(0), /a/gi, null, undefined],
    Array.from({ length: 120 }, (_, index) => index),
    Uint16Array.of(1, 2),
    "it's\n",
  ];
}

class Point {
  x = 1;
}

export default {
  "inspect shows values as Node does": () =>
    [
      ...samples(),
      new Point(),
      Point,
      Symbol("s"),
      Buffer.from("ab"),
      Object.create(null),
      new URLSearchParams("a=1"),
      { [util.inspect.custom]: () => "mine" },
    ].map((value) => util.inspect(value)),
  "format fills in its placeholders": () => [
    util.format("%s has %d of %i, %f%% %j %O", "a", "2", 3.9, "1.5", { b: 1 }, [1], "extra", { c: 2 }),
    util.formatWithOptions({ colors: true }, "%O", { a: 1 }),
    util.stripVTControlCharacters("\x1b[31mred\x1b[0m"),
    util.styleText(["bold", "red"], "x", { validateStream: false }),
  ],
  "deep equality"() {
    const values = () => [
      ...samples(),
      { x: 1 },
      { x: "1" },
      new Point(),
      [],
      {},
      Number.NaN,
      0,
      -0,
      new Error("a"),
      new Error("b"),
      new Date(1),
    ];
    return values().map((left) =>
      values()
        .map((right) => Number(util.isDeepStrictEqual(left, right)))
        .join(""),
    );
  },
  "structuredClone copies, and refuses what it cannot": () =>
    outcomes([
      () =>
        samples().map((value) => [
          util.isDeepStrictEqual(structuredClone(value), value),
          structuredClone(value) === value,
        ]),
      () => [
        structuredClone(new Point()) instanceof Point,
        structuredClone(new TypeError("x")),
        structuredClone(Buffer.of(1)),
      ],
      () => structuredClone({ callback() {} }),
      () => structuredClone(new URL("file:///a")),
      () => structuredClone(new Headers({ a: "1" })),
      () => structuredClone(new Blob(["kept"])).text(),
    ]),
  "callbacks and promises convert": () =>
    outcomes([
      () => util.promisify((value, done) => done(null, value))("value"),
      () => util.promisify((done) => done(new RangeError("no")))(),
      () => util.promisify(5),
      () => calledBack((done) => util.callbackify(async (value) => value)("back", done)),
    ]),
  "types are told apart"() {
    const names = [
      "isDate",
      "isRegExp",
      "isMap",
      "isPromise",
      "isNativeError",
      "isTypedArray",
      "isUint8Array",
      "isAnyArrayBuffer",
      "isBoxedPrimitive",
    ];
    const values = [
      new Date(),
      /a/,
      new Map(),
      Promise.resolve(),
      new TypeError("x"),
      Buffer.of(),
      new ArrayBuffer(0),
      Object(1),
      1,
      {},
    ];
    return values.map((value) => names.filter((name) => util.types[name](value)));
  },
  "assertions hold or throw"() {
    const thrower = () => {
      throw Object.assign(new TypeError("boom"), { code: "MINE" });
    };
    return outcomes([
      () => assert(0),
      () => assert.ok(0, new RangeError("own")),
      () => assert.equal(1, "1"),
      () => strict.equal(1, "1"),
      () => assert.deepEqual({ a: 1 }, { a: "1" }),
      () => strict.deepEqual({ a: 1 }, { a: "1" }),
      () => assert.match("abc", /x/),
      () =>
        [TypeError, /boom/, { code: "MINE" }, ({ message }) => message === "boom"].map((expected) =>
          assert.throws(thrower, expected),
        ),
      () => assert.throws(thrower, RangeError),
      () => assert.throws(() => {}),
      () => assert.rejects(async () => thrower(), TypeError),
      () => assert.rejects(Promise.resolve()),
    ]);
  },
};
