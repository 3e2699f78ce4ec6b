// `node:sea`. An extension is never a single executable, and Pi's own code asks.

import { missingModule } from "../support/missing.ts";

const sea: object = missingModule("sea", undefined, { isSea: (): boolean => false });

export default sea;
