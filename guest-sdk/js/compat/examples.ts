// The extensions under test. They are read where npm installed them.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { INSTALLED, PI, SDK } from "../builder/pi-packages.ts";
import type { Scenario, TerminalScenario } from "./scenario.ts";
import { COMMANDS } from "./scenarios/commands.ts";
import { CONVERSATION } from "./scenarios/conversation.ts";
import { MODELS, withStandIn } from "./scenarios/models.ts";
import { RESULTS } from "./scenarios/results.ts";
import { SEMANTICS } from "./scenarios/semantics.ts";
import { TERMINAL } from "./scenarios/terminal.ts";
import { TODO_PACKAGE, TOOLS } from "./scenarios/tools.ts";

export interface Example {
  name: string;
  path: string;
  scenario?: Scenario | TerminalScenario;
  /** Why it is known not to load as in Pi. Any other miss fails the run. */
  loadMiss?: string;
  behaviourMiss?: string;
}

const SCENARIOS = { ...COMMANDS, ...CONVERSATION, ...MODELS, ...TOOLS, ...TERMINAL };

const TRUST = "No grant allows `project_trust`, which would unlock a project's own code.";

const LOAD_MISSES: Record<string, string> = {
  gondolin: "It needs a virtual-machine package that is not installed, so Pi does not load it either.",
  "project-trust": TRUST,
};

const BEHAVIOUR_MISSES: Record<string, string> = {
  "doom-overlay": "It needs the game's data, which it downloads, so no scenario plays it in Pi either.",
  "interactive-shell": "It hands the whole terminal to a program, which no grant allows.",
  "project-trust": TRUST,
};

const FOLDER = join(PI, "examples/extensions");

/** Pi takes a folder that has `prompts` in it for a package, and would overlook its index. */
function pathOf(path: string): string {
  return existsSync(join(path, "prompts")) ? join(path, "index.ts") : path;
}

export const EXAMPLES: Example[] = readdirSync(FOLDER, { withFileTypes: true })
  .filter((entry) => entry.isDirectory() || entry.name.endsWith(".ts"))
  .map((entry) => {
    const name = entry.name.replace(/\.ts$/, "");
    return {
      name,
      path: pathOf(withStandIn(join(FOLDER, entry.name))),
      scenario: SCENARIOS[name],
      loadMiss: LOAD_MISSES[name],
      behaviourMiss: BEHAVIOUR_MISSES[name],
    };
  })
  .sort((left, right) => (left.name < right.name ? -1 : 1));

/** A published package, and extensions of our own. They are checked alike, and counted apart. */
export const OTHERS: Example[] = [
  {
    name: "rpiv-todo",
    path: join(INSTALLED, "@juicesharp/rpiv-todo"),
    scenario: TODO_PACKAGE,
  },
  {
    name: "semantics",
    path: join(SDK, "compat/extensions/semantics.js"),
    scenario: SEMANTICS,
  },
  { name: "results", path: join(SDK, "compat/extensions/results.js"), scenario: RESULTS },
];

/** What `cargo xtask test` runs: a gate with a dialog, Pi's tool factories, and the three above. */
export const QUICK: string[] = ["permission-gate", "ssh", "rpiv-todo", "semantics", "results"];
