// What the Node layer and the Pi layer share.

export { HostError, isRefusal, unsupported } from "./errors.ts";
export { call, callOn, cancel, newTicket, text, type WaitOptions, wait } from "./imports.ts";
export { context, onInstance } from "./instance.ts";
export { reportError, writeLog } from "./report.ts";
