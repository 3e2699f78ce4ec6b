import { toBytes } from "../support/buffer.ts";
import { withPromise } from "../support/defer.ts";
import { missingModule } from "../support/missing.ts";
import { algorithmOf } from "./hashes.ts";
import { webcrypto } from "./web.ts";

function digest(algorithm: string | { name: string }, data: ArrayBufferView | ArrayBuffer): ArrayBufferLike {
  const name = typeof algorithm === "string" ? algorithm : algorithm.name;
  if (!/^sha-(1|256|384|512)$/i.test(name))
    throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
  return algorithmOf(name)(toBytes(data)).slice().buffer;
}

webcrypto.subtle = missingModule("crypto.subtle", "only digest is", { digest: withPromise(digest) });
