// The capabilities that a source appears to need. It goes by words, so it is advice for the person
// who decides, and grants nothing.

import { EVENTS_NEEDING } from "./generated/events.ts";
import { IMPORTS_NEEDING } from "./generated/imports.ts";
import { networkNeeds } from "./network-needs.ts";
import type { Request } from "./package.ts";

const event = (name: string): string => `(?<=\\bon\\(\\s*["'\`])${name}(?=["'\`])`;
const called = (names: string): string => `\\b(?:${names})(?=\\s*[(<]| as\\b)`;

const RENDERERS = "\\bregister(?:Message|Entry)Renderer\\b";
const SHELL_TOOL = "createBashTool(?:Definition)?|createLocalBashOperations";

/** Imports that an extension reaches by other words, which `SIGNS` has. */
const RENAMED =
  /^(?:ui|terminal|modelStreams|namespaces|providers|settings|subagents)\.|^history\.(?:renderSystemPrompt|listEntries|findEntry)$|^models\.callModel$/;

/** Pi's API has an import under its own name. A single word, such as `abort`, counts only on `ctx`. */
function importSigns(capability: string): string[] {
  return (IMPORTS_NEEDING[capability] ?? [])
    .filter((path) => !RENAMED.test(path))
    .map((path) => path.split(".")[1])
    .map((name) => (/[A-Z]/.test(name) ? called(name) : `\\bctx\\.${name}\\b`));
}

/** What shows a need, apart from the names of imports and events. Needs are listed in this order. */
const SIGNS: Record<string, string[]> = {
  ui: [
    "\\bui\\??\\.(?!theme)\\w+",
    `\\brender(?:Call|Result)\\b|${RENDERERS}`,
    // A desktop notice, written to standard output.
    "\\](?:777|99?);",
  ],
  "ui.keys": ["\\b(?:onTerminalInput|addInputListener|setEditorComponent|addAutocompleteProvider)\\b"],
  "tools.register": [`\\.${called("registerMcpServer|registerPendingNamespace")}`],
  "tools.gate": [],
  "tools.control": [
    called("create(?:Bash|Read|Write|Edit|Grep|Find|Ls)Tool(?:Definition)?"),
    "\\bevent\\.input\\.\\w+(?=\\s*\\+?=[^=])",
  ],
  "session.read": [
    called("getBranch|getLeafEntry|getLabel|getTree|getEditorText|getMcpServers"),
    "\\bpi\\.getSettings\\b",
    RENDERERS,
  ],
  "session.write": [],
  "session.control": [],
  "agent.send": [`\\baction: ["'](?:transform|handled)["']`],
  "agent.spawn": [
    called("createAgentSession"),
    `["']--mode["'],\\s*["']json["']`,
    `(?<=\\(\\s*)["']pi["'](?=,)`,
  ],
  "context.edit": [],
  model: [called("complete|completeSimple|streamSimple|classify")],
  provider: [],
  "provider.register": [`\\.${called("registerProvider|registerVirtualModel")}`],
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

/** Where the configuration of a provider or an MCP server names what the extension will use. */
const CONFIGURED_SIGNS: [registers: RegExp, capability: string, sign: RegExp][] = [
  [/\.register(?:Provider|McpServer)\(/, "env", /["'](?:Bearer )?\$\{?([A-Z][A-Z\d_]+)\}?["']/g],
  [
    /\.register(?:Provider|McpServer)\(/,
    "net",
    /(?:url|URL|Url)\s*[:=]\s*["'`]https?:\/\/([a-z\d.-]+(?::\d+)?)(?=[/?"'`])/g,
  ],
  [/\.registerMcpServer\(/, "exec", /\bcommand:\s*["']([\w.+-]+)["']/g],
];

/** The host gives these to every extension. */
const OPEN_VARIABLES =
  /^(PI_CODING_AGENT_DIR|HOME|TMPDIR|TZ|LANG|LANGUAGE|LC_\w*|TERM|COLORTERM|TERM_PROGRAM(_VERSION)?|CLICOLOR(_FORCE)?|XDG_(CACHE|CONFIG|DATA|STATE)_HOME|NO_COLOR|FORCE_COLOR|COLUMNS|LINES|CI|NODE_ENV)$/;

const COMMENT_LINE = /^\s*(\/\/|\/?\*).*$/gm;

export function apparentNeeds(texts: string[]): Request[] {
  const code = texts.join("\n").replace(COMMENT_LINE, "");
  const needs = new Map<string, string>();
  for (const capability of Object.keys({ ...SIGNS, ...IMPORTS_NEEDING, ...EVENTS_NEEDING })) {
    const events = (EVENTS_NEEDING[capability] ?? []).map(event);
    const signs = [...importSigns(capability), ...events, ...(SIGNS[capability] ?? [])];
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
  for (const [grant, reason] of networkNeeds(code)) if (!needs.has(grant)) needs.set(grant, reason);
  for (const [registers, capability, sign] of CONFIGURED_SIGNS) {
    for (const [, scope] of registers.test(code) ? code.matchAll(sign) : [])
      needs.set(`${capability}=${scope}`, `the source configures a provider or server with ${scope}`);
  }
  // Starting Pi gives a subagent.
  if (needs.has("agent.spawn")) needs.delete("exec=pi");
  return [...needs].map(([grant, reason]) => ({ grant, reason }));
}
