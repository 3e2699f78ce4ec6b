// `@earendil-works/pi-coding-agent` as an extension sees it. The package's index leads to the whole
// agent, which takes seconds to parse, so only the names that the extension spells are linked.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SESSION_NAMES, SESSIONS_MODULE, SETTINGS_MODULE } from "./model-helpers.ts";
import { PI } from "./pi-packages.ts";

const SECOND_AGENT =
  /^(AgentSessionRuntime|createAgentSession\w+|create(Codemode|Mcp)Extension|DefaultPackageManager|discoverAndLoadExtensions|InteractiveMode|main|run(Print|Rpc)Mode)$/;

/** Files that define a name, where the index goes through a larger one. */
const SHORTCUTS: [names: RegExp, file: string][] = [
  [/^create(\w+Tool|CodingTools|ReadOnlyTools)$/, "core/tools/index.js"],
  [/^(defineTool|is\w+ToolResult|isToolCallEventType)$/, "core/extensions/types.js"],
  [/^(DEFAULT_MAX_(BYTES|LINES)|formatSize|truncate(Head|Line|Tail))$/, "core/tools/truncate.js"],
];

function exportOf(name: string, file: string): string {
  if (SESSION_NAMES.includes(name)) return `export { ${name} } from "${SESSIONS_MODULE}";`;
  if (name === "SettingsManager") return `export { ${name} } from "${SETTINGS_MODULE}";`;
  if (SECOND_AGENT.test(name)) {
    const reason = "is a part of Pi that only the agent runs; for a subagent, use createAgentSession";
    return `export const ${name} = /* @__PURE__ */ carrelSandbox.missing("${name}", "${reason}");`;
  }
  return `export { ${name} } from "pi:${SHORTCUTS.find(([names]) => names.test(name))?.[1] ?? file}";`;
}

export const PI_INDEX = join(PI, "dist/index.js");

/** The source that takes the place of the index. `words` are all those in the extension's code. */
export function narrowedIndex(words: Set<string>): string {
  const index = readFileSync(PI_INDEX, "utf8").replace(/\/\/.*/g, "");
  return [...index.matchAll(/export \{([^}]*)\} from "\.\/([^"]+)"/g)]
    .flatMap(([, names, file]) =>
      (names.match(/\w+/g) ?? []).filter((name) => words.has(name)).map((name) => exportOf(name, file)),
    )
    .concat("export {};")
    .join("\n");
}
