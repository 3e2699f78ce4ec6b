import type { Context } from "carrel:extension/types@1.0.0";
import * as ui from "carrel:extension/ui@1.0.0";
import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, text, type WaitOptions, wait } from "../runtime/imports.ts";
import { theme } from "./helpers.ts";
import { milliseconds, optionalText, stringify } from "./json.ts";

/** What Pi's RPC mode does for the members that need a terminal. */
const WITHOUT_TERMINAL = {
  custom: async <Result>() => undefined as Result,
  onTerminalInput: () => () => {},
  setFooter() {},
  setHeader() {},
  addAutocompleteProvider() {},
  setEditorComponent() {},
  getEditorComponent: () => undefined,
  getEditorText: () => "",
  getAllThemes: () => [],
  getTheme: () => undefined,
  setTheme: () => ({ success: false, error: "themes need a terminal, which a sandboxed extension has not" }),
  getToolsExpanded: () => false,
} satisfies Partial<ExtensionUIContext>;

/** `ctx.ui`. `callId` names the call that its dialogs belong to at that moment. */
export function createUi(handle: Context, callId: () => number): ExtensionUIContext {
  async function dialog<Result>(
    options: ExtensionUIDialogOptions | undefined,
    ask: (origin: WaitOptions, timeout: number | null) => Promise<Result | null>,
  ): Promise<Result | undefined> {
    try {
      const origin = { context: handle, call: callId(), signal: options?.signal };
      return (await ask(origin, milliseconds(options?.timeout))) ?? undefined;
    } catch (error) {
      if (isRefusal(error, "cancelled")) return undefined;
      throw error;
    }
  }
  const hint = (name: string) => (value?: unknown) => callOn(handle, ui.setHint, name, stringify(value));
  const setEditorText = (draft: string): void => callOn(handle, ui.setEditorText, text(draft));

  return {
    ...WITHOUT_TERMINAL,
    select: (title, choices, options) =>
      dialog(options, (origin, timeout) =>
        wait(ui.select, origin, text(title), Array.from(choices, text), timeout),
      ),
    confirm: async (title, message, options) =>
      (await dialog(options, (origin, timeout) =>
        wait(ui.confirm, origin, text(title), text(message ?? ""), timeout),
      )) ?? false,
    input: (title, placeholder, options) =>
      dialog(options, (origin, timeout) =>
        wait(ui.input, origin, text(title), optionalText(placeholder), timeout),
      ),
    editor: (title, prefill) =>
      dialog(undefined, (origin) => wait(ui.editor, origin, text(title), optionalText(prefill))),
    notify: (message, type) =>
      callOn(handle, ui.notify, text(message), type === "warning" || type === "error" ? type : "info"),
    setStatus: (key, status) => callOn(handle, ui.setStatus, text(key), optionalText(status)),
    setWidget(key, content, options) {
      if (typeof content === "function") return;
      const lines = Array.isArray(content) ? Array.from(content, text) : null;
      callOn(handle, ui.setWidget, text(key), lines, optionalText(options?.placement));
    },
    setTitle: (title) => callOn(handle, ui.setTitle, text(title)),
    setEditorText,
    pasteToEditor: setEditorText,
    setWorkingMessage: hint("workingMessage"),
    setWorkingVisible: hint("workingVisible"),
    setWorkingIndicator: hint("workingIndicator"),
    setHiddenThinkingLabel: hint("hiddenThinkingLabel"),
    setToolsExpanded: hint("toolsExpanded"),
    get theme() {
      return theme();
    },
  };
}
