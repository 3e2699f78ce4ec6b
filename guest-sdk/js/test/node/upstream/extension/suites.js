// Stands in for `node:test`: the tests of a file run one after another.

import assert from "node:assert";

let queue = Promise.resolve();
let unfinished = 0;
let hooks = { before: [], after: [] };
export const failures = [];
export const unfinishedTests = () => unfinished;

function argumentsOf(args) {
  const { skip, todo } = args.find((each) => typeof each === "object") ?? {};
  return { name: args[0], work: skip || todo ? undefined : args.find((each) => typeof each === "function") };
}

function fn(work = () => {}) {
  const calls = [];
  function mocked(...args) {
    calls.push({ arguments: args });
    return work.apply(this, args);
  }
  return Object.assign(mocked, { mock: { calls, callCount: () => calls.length } });
}

async function run(args, { before, after }) {
  const { name, work } = argumentsOf(args);
  const inner = [];
  const endings = [...after];
  const context = {
    assert,
    mock: { fn },
    skip() {},
    diagnostic() {},
    after: (ending) => endings.push(ending),
    test: (...each) => inner[inner.push(run(each, { before: [], after: [] })) - 1],
  };
  try {
    for (const hook of before) await hook(context);
    if (work?.length === 2)
      await new Promise((resolve, reject) => work(context, (error) => (error ? reject(error) : resolve())));
    else await work?.(context);
    await Promise.all(inner);
    for (const hook of endings) await hook(context);
  } catch (error) {
    failures.push(`${typeof name === "string" ? name : ""}: ${error}\n${error?.stack}`);
  }
}

function test(...args) {
  const own = hooks;
  unfinished++;
  queue = queue.then(() => run(args, own)).then(() => unfinished--);
  return queue;
}

function describe(...args) {
  const outer = hooks;
  hooks = { before: [...outer.before], after: [...outer.after] };
  argumentsOf(args).work?.();
  hooks = outer;
}

export const nodeTest = Object.assign(test, {
  test,
  it: test,
  describe,
  suite: describe,
  before: test,
  beforeEach: (hook) => hooks.before.push(hook),
  afterEach: (hook) => hooks.after.push(hook),
  mock: { fn },
});
