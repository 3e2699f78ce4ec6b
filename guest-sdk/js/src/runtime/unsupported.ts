// What the sandbox lacks. The user is told each time, since the extension may catch the error.

import * as log from "carrel:extension/log@1.0.0";
import { call } from "./imports.ts";

function tell(report: typeof log.reportUnsupported, message: string): void {
  try {
    call(report, message);
  } catch {
    // The session has ended, or has yet to begin, so there is nobody to tell.
  }
}

/** Tells the user of something that was not done. A guard that is running has then not decided. */
export function reportUnsupported(message: string): void {
  tell(log.reportUnsupported, message);
}

/** Tells the user of something that was not done, and that no verdict can rest on. */
export function reportIgnored(message: string): void {
  tell(log.reportIgnored, message);
}

/** As `unsupported`, for what Node or Pi would lack too. Nobody is told. */
export function absent(what: string, reason: string): Error {
  return Object.assign(new Error(`${what} ${reason}`), { code: "ERR_CARREL_UNSUPPORTED" });
}

/** The error for something that the sandbox does not have. Making one tells the user, so throw it. */
export function unsupported(what: string, reason = "is not available in Carrel's sandbox"): Error {
  const error = absent(what, reason);
  reportUnsupported(error.message);
  return error;
}
