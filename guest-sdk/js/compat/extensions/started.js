// Runs natively, and leaves a file once every extension has started.

import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  pi.on("resources_discover", () => void writeFileSync(join(homedir(), "started"), ""));
}
