import { webcrypto } from "../crypto/web.ts";
import { provide } from "../support/globals.ts";

provide({ crypto: webcrypto });
