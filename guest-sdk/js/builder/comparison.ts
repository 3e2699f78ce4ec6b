// Mends a fault in the pinned QuickJS, by which `-2n < -5.5` is true.
//
// When a BigInt and a float differ in their binary exponents, `js_bigint_float64_cmp` takes the one with the
// smaller exponent to be less, even if both are negative. This goes when componentize-qjs has the fix.

import { check } from "./image.ts";

/** The end of that function: `select(-1, 1, f < e)`, and the comparison of the mantissas. */
function ending(afterLess: string, emptyElse: string): Buffer {
  const exponents = `417f4101 2000 2002 48 ${afterLess} 1b 2102 0c01 ${emptyElse} 0b`;
  const greater = `2008420b86 428080808080808080807f84 2208 2007 56 0440 200341017441016b 2102 0c01 ${emptyElse} 0b`;
  const equal = `2007 2008 58 0440 4100 2102 0c01 ${emptyElse} 0b`;
  return Buffer.from((exponents + greater + equal).replaceAll(" ", ""), "hex");
}

export function withRightComparison(component: Buffer): Buffer {
  const at = component.indexOf(ending("", "05"));
  check(at >= 0, "the comparison of a BigInt with a float");
  // `local.get $sign, i32.xor` takes the room of three empty `else`s, so no length changes.
  ending("2003 73", "").copy(component, at);
  return component;
}
