// The gate as a hook of Gemini CLI's, with no sandbox and nothing to load.

import { readFileSync } from "node:fs";

const { tool_name, tool_input } = JSON.parse(readFileSync(0, "utf8"));
if (tool_name === "run_shell_command" && tool_input.command.includes("rm -rf")) {
  console.log(JSON.stringify({ decision: "deny", reason: "rm -rf is not allowed" }));
}
