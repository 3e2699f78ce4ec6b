// The capabilities that a source appears to need. It goes by words, so it is advice for the person
// who decides, and grants nothing.

import { IMPORTS_NEEDING } from "./generated/imports.ts";
import type { Request } from "./package.ts";

const event = (names: string): string => `(?<=\\bon\\(\\s*["'\`])(?:${names})(?=["'\`])`;
const called = (names: string): string => `\\b(?:${names})(?=\\s*[(<])`;

const SHELL_TOOL = "createBashTool(?:Definition)?|createLocalBashOperations";

/** Imports that an extension reaches by other words, which `SIGNS` has. */
const RENAMED = /^ui\.|^history\.renderSystemPrompt$|^models\.callModel$/;

/** Pi's API has an import under its own name. A single word, such as `abort`, counts only on `ctx`. */
function importSigns(capability: string): string[] {
  return (IMPORTS_NEEDING[capability] ?? [])
    .filter((path) => !RENAMED.test(path))
    .map((path) => path.split(".")[1])
    .map((name) => (/[A-Z]/.test(name) ? called(name) : `\\bctx\\.${name}\\b`));
}

/** What shows a need, apart from the names of imports. Needs are listed in this order. */
const SIGNS: Record<string, string[]> = {
  ui: ["\\bui\\??\\.(?!theme)\\w+"],
  "tools.register": [],
  "tools.gate": [event("tool_call")],
  "tools.control": [
    called("create(?:Bash|Read|Write|Edit|Grep|Find|Ls)Tool(?:Definition)?"),
    event("user_bash"),
    "\\bevent\\.input\\.\\w+(?=\\s*\\+?=[^=])",
  ],
  "session.read": [
    called("getBranch|getLeafEntry|getLabel|getTree"),
    event(
      "input|context(?:_with_system)?|before_agent_start|agent_end|turn_end|message_\\w+|tool_result|tool_execution_\\w+|provider_stream_event|before_provider_request",
    ),
    event("session_(?:info_changed|metadata_change|compact|tree|before_compact|before_tree)"),
  ],
  "session.write": [event("session_before_metadata_change")],
  "session.control": [event("session_before_(?:switch|fork)")],
  "agent.send": [`\\baction: ["'](?:transform|handled)["']`],
  "context.edit": [event("context(?:_with_system)?|before_agent_start|tool_result|resources_discover")],
  model: [called("complete|completeSimple|streamSimple|classify")],
  provider: [event("before_provider_\\w+|after_provider_response")],
  bus: ["\\bevents\\.(?:on|emit)\\b"],
  "fs.read": [
    called(
      "(?:readFile|readdir|opendir|realpath)(?:Sync)?|(?:exists|access|l?stat)Sync|createReadStream|watchFile",
    ),
    called("create(?:Read|Edit|Grep|Find|Ls)Tool(?:Definition)?"),
  ],
  "fs.write": [
    called(
      "(?:writeFile|appendFile|copyFile|mkdir|mkdtemp|unlink)(?:Sync)?|(?:rm|rename)Sync|createWriteStream",
    ),
    called("create(?:Write|Edit)Tool(?:Definition)?"),
  ],
  // Pi's own code does these for the extension.
  "exec=bash": [called(SHELL_TOOL)],
  "env=PATH": [called(SHELL_TOOL)],
};

/** For a scoped capability: how a use looks, with the scope as the first group if it is spelled out. */
const SCOPED_SIGNS: Record<string, RegExp> = {
  exec: /(?:\bpi\.exec|(?<![.\w])(?:spawn|execFile)(?:Sync)?)\(\s*(?:["'`]([\w.+-]+)["'`])?|\bexecSync\(/g,
  env: /\bprocess\.env\b(?:\.(\w+)|\[["'](\w+)["']\])?/g,
  net: /(?<![.\w])fetch\(\s*(?:["'`]https?:\/\/([a-z\d.-]+)(?=[/:?"'`]))?/g,
};

/** The host gives these to every extension. */
const OPEN_VARIABLES =
  /^(PI_CODING_AGENT_DIR|HOME|TMPDIR|TZ|LANG|LANGUAGE|LC_\w*|TERM|COLORTERM|TERM_PROGRAM(_VERSION)?|CLICOLOR(_FORCE)?|XDG_(CACHE|CONFIG|DATA|STATE)_HOME|NO_COLOR|FORCE_COLOR|COLUMNS|LINES|CI|NODE_ENV)$/;

const COMMENT_LINE = /^\s*(\/\/|\/?\*).*$/gm;

export function apparentNeeds(texts: string[]): Request[] {
  const code = texts.join("\n").replace(COMMENT_LINE, "");
  const needs = new Map<string, string>();
  for (const capability of Object.keys({ ...SIGNS, ...IMPORTS_NEEDING })) {
    const signs = [...importSigns(capability), ...(SIGNS[capability] ?? [])];
    const found = new Set(code.match(new RegExp(signs.join("|"), "g")));
    if (found.size > 0) needs.set(capability, `the source has ${[...found].slice(0, 3).join(", ")}`);
  }
  for (const [capability, sign] of Object.entries(SCOPED_SIGNS)) {
    for (const [found, ...scopes] of code.matchAll(sign)) {
      const scope = scopes.find(Boolean);
      const reason = `the source has ${/^[\w.]+/.exec(found)?.[0]}`;
      if (capability === "env" && scope && OPEN_VARIABLES.test(scope)) continue;
      if (scope) needs.set(`${capability}=${scope}`, reason);
      else needs.set(capability, `${reason}, with a name that is only known when it runs`);
    }
  }
  return [...needs].map(([grant, reason]) => ({ grant, reason }));
}
