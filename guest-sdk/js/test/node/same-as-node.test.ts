// Node is the reference: no expected value is written down here.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SCRIPTS } from "./scripts/cases.js";
import { ADDRESSES, inNode, inSandbox } from "./sides.ts";

const GRANTS = [
  "fs.read=.",
  "fs.write=.",
  "exec",
  "net.listen=0",
  "net.unix",
  ...["SERVER", "CLOSED", "GRANTED"].map((name) => `env=${name}`),
  ...Object.values(ADDRESSES).map((address) => `net=${address}`),
];

for (const [script, cases] of Object.entries(SCRIPTS)) {
  test(script, async (t) => {
    const names = Object.keys(cases);
    const expected = inNode(script);
    const { results, printed } = inSandbox(script, names, GRANTS);
    for (const [index, name] of names.entries()) {
      await t.test(name, () => {
        assert.equal(expected[index].threw, undefined, `the case fails in Node: ${expected[index].threw}`);
        assert.deepEqual(results[index], expected[index]);
      });
    }
    assert.deepEqual(
      printed.filter(({ type }) => type === "error"),
      [],
    );
  });
}
