// The global `crypto`.

import { viewOf } from "../support/bytes.ts";
import { missingModule, NOT_NAMED } from "../support/missing.ts";
import { fillRandom, randomUUID } from "../support/random.ts";

const MOST_RANDOM_BYTES = 65536;

function getRandomValues<View extends ArrayBufferView>(view: View): View {
  if (!/^(Big)?(Int|Uint)/.test(Reflect.get(Object(view), Symbol.toStringTag))) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (view.byteLength > MOST_RANDOM_BYTES)
    throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  fillRandom(viewOf(view) as Uint8Array);
  return view;
}

export const webcrypto = { getRandomValues, randomUUID, subtle: missingModule("crypto.subtle", NOT_NAMED) };
