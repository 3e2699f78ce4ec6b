// What the Node layer and the Pi layer share.

export { HostError, isRefusal } from "./errors.ts";
export { call, callOn, cancel, newTicket, text, type WaitOptions, wait } from "./imports.ts";
export { context, onEnd } from "./instance.ts";
export { refusePlaceholder } from "./keys.ts";
export { reportError, writeLog } from "./report.ts";
export { ownerOf, ownSignal } from "./signals.ts";
export { reportIgnored, reportUnsupported, unsupported } from "./unsupported.ts";
