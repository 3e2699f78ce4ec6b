// Runs natively after every other extension, and leaves a file once they have all started.

import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  pi.on("session_start", () => writeFileSync(join(homedir(), "started"), ""));
}
