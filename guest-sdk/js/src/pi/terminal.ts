// What only Pi's terminal can do. In any other mode Pi does nothing for these, and so does Carrel.
// In a terminal, whatever would take keys or give an answer throws, and whatever would only draw is
// reported and left out.

import * as session from "carrel:extension/session@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { callOn } from "../runtime/imports.ts";
import { ownContext } from "../runtime/instance.ts";
import { reportIgnored, unsupported } from "../runtime/unsupported.ts";

const NO_TERMINAL = "a sandboxed extension cannot use the terminal";

function isTerminal(handle: Context): boolean {
  return callOn(handle, session.getInfo).mode === "tui";
}

export function refuseInTerminal(handle: Context, member: string): void {
  if (isTerminal(handle)) throw unsupported(`ctx.ui.${member}`, `is not available: ${NO_TERMINAL}`);
}

export function notDrawn(what: string, handle: Context = ownContext()): void {
  if (isTerminal(handle)) reportIgnored(`${what} has no effect: ${NO_TERMINAL}`);
}

export function terminalMembers(handle: Context) {
  const answering =
    <Result>(member: string, elsewhere: () => Result) =>
    (): Result => {
      refuseInTerminal(handle, member);
      return elsewhere();
    };
  return {
    async custom<Result>(): Promise<Result> {
      refuseInTerminal(handle, "custom");
      return undefined as Result;
    },
    onTerminalInput: answering("onTerminalInput", () => () => {}),
    addAutocompleteProvider: answering("addAutocompleteProvider", () => {}),
    getEditorComponent: answering("getEditorComponent", () => undefined),
    getEditorText: answering("getEditorText", () => ""),
    getAllThemes: answering("getAllThemes", () => []),
    getTheme: answering("getTheme", () => undefined),
    getToolsExpanded: answering("getToolsExpanded", () => false),
    // Without a factory these ask for the default, which is what there is.
    setEditorComponent(factory) {
      if (factory) refuseInTerminal(handle, "setEditorComponent");
    },
    setFooter(factory) {
      if (factory) notDrawn("ctx.ui.setFooter", handle);
    },
    setHeader(factory) {
      if (factory) notDrawn("ctx.ui.setHeader", handle);
    },
    setTheme() {
      notDrawn("ctx.ui.setTheme", handle);
      return { success: false, error: `ctx.ui.setTheme is not available: ${NO_TERMINAL}` };
    },
  } satisfies Partial<ExtensionUIContext>;
}
