// The modules that Pi supplies to its extensions, and how much of Pi's packages may be linked.

import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Helpers } from "../src/pi/helpers.ts";
import { LINKED_VIEWS, MODEL_HELPERS } from "./model-helpers.ts";
import { copyOfPi, settingsOf } from "./pi-in-use.ts";

export const SDK = dirname(dirname(fileURLToPath(import.meta.url)));

/** The folder of the `@earendil-works/pi-coding-agent` that the SDK installs. */
export const OWN_PI = realpathSync(
  fileURLToPath(new URL("..", import.meta.resolve("@earendil-works/pi-coding-agent"))),
);

/** Where Pi's packages and the SDK's other dependencies are installed. */
export const INSTALLED = dirname(dirname(OWN_PI));

/** What Pi's pure helpers and tools depend on. The rest are other providers' clients and native code. */
export const PURE_DEPENDENCIES =
  /^(@anthropic-ai\/sdk|@earendil-works\/pi-mcp|chalk|cross-spawn|diff|get-east-asian-width|highlight\.js|ignore|marked|marked-cjk-friendly|minimatch|openai|partial-json|proper-lockfile|semver|yaml)(\/|$)/;

/** The folder of the Pi that extensions are linked with. The command names it if it is another. */
export const PI = process.env.CARREL_LINKED_PI
  ? copyOfPi(process.env.CARREL_LINKED_PI, INSTALLED, (name) => PURE_DEPENDENCIES.test(name))
  : OWN_PI;

export const PI_VERSION = settingsOf(PI).version;

export const PI_PACKAGES = dirname(PI);

/** `specifier` under its current name, if it is one of Pi's packages. */
export function piModule(specifier: string): string | undefined {
  const match =
    /^@(?:earendil-works|mariozechner)\/(pi-(?:coding-agent|agent-core|ai|tui|schema|telemetry)(?:\/.*)?)$/.exec(
      specifier,
    );
  return match ? `@earendil-works/${match[1]}` : undefined;
}

/** `specifier` under its current name, if it is typebox, which goes into the snapshot. */
export function typeboxModule(specifier: string): string | undefined {
  return /^(?:@sinclair\/)?(typebox(?:\/.*)?)$/.exec(specifier)?.[1];
}

/** Modules that an extension sees through a file of ours. */
export const VIEWS: Record<string, string> = {
  ...LINKED_VIEWS,
  "@earendil-works/pi-ai": join(SDK, "src/linked/pi-ai.ts"),
  "@earendil-works/pi-ai/compat": join(SDK, "src/linked/pi-ai.ts"),
  "@earendil-works/pi-tui/in-sandbox": join(SDK, "src/pi/terminal/index.ts"),
};

/** Each helper's module, and the words by which an extension may come to use it. */
export const HELPERS: Record<keyof Helpers, { module: string; words: RegExp; exports: string[] }> = {
  ...MODEL_HELPERS,
  theme: {
    module: "pi:modes/interactive/theme/theme.js",
    words: /theme|[kK]eyHint|highlightCode|renderDiff/i,
    exports: ["initTheme"],
  },
  terminal: {
    module: "@earendil-works/pi-tui/in-sandbox",
    words:
      /[tT]heme|THEME|\.custom\b|\bcustom\s*[,}(]|\bsetWidget\b(?!\([^,]*,\s*(\[|undefined))|\b(set(Header|Footer|EditorComponent)|onTerminalInput|addAutocompleteProvider|render(Call|Result)|register(Message|Entry)Renderer|getCapabilities|getKeybindings)\b|[kK]ey(Hint|Text)|highlightCode|renderDiff/,
    exports: ["start"],
  },
  history: {
    module: "pi:core/session-manager.js",
    words: /\bbuild(ContextEntries|SessionContext|SessionProjection)\b/,
    exports: ["buildContextEntries", "buildSessionContext", "buildSessionProjection"],
  },
};

/** Files that Pi's code reads from its own folder, by the module that reads them. */
export const PI_ASSETS: Record<string, string[]> = {
  "dist/config.js": ["package.json"],
  "dist/modes/interactive/theme/theme.js": [
    "dist/modes/interactive/theme/dark.json",
    "dist/modes/interactive/theme/light.json",
  ],
};
