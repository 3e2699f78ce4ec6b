// Modules of which only a few members can work here. The rest fail when they are used.

import { missingModule } from "../support/missing.ts";

export const tty: object = missingModule("tty", "an extension has no terminal", {
  isatty: (): boolean => false,
});
