import * as terminal from "carrel:extension/terminal@1.0.0";
import type { Context } from "carrel:extension/types@1.0.0";
import * as ui from "carrel:extension/ui@1.0.0";
import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../runtime/errors.ts";
import { callOn, type WaitOptions, wait } from "../runtime/imports.ts";
import { describeTerminal } from "../runtime/terminal.ts";
import { milliseconds, optionalFromHost, optionalText, parseOptional, stringify, toHost } from "./json.ts";
import { setComponentWidget, terminalMembers, theme, usesTerminal } from "./terminal.ts";

interface Ui extends ExtensionUIContext {
  /** Carrel's own: asks several things at once, as a flat JSON Schema describes them. */
  form(title: string, schema: object): Promise<unknown>;
}

/** `ctx.ui`. `callId` names the call that its dialogs belong to at that moment. */
export function createUi(handle: Context, callId: () => number): Ui {
  async function dialog<Result>(
    options: ExtensionUIDialogOptions | undefined,
    ask: (origin: WaitOptions, timeout: number | null) => Promise<Result>,
  ): Promise<Result | null> {
    try {
      const origin = { context: handle, call: callId(), signal: options?.signal };
      return await ask(origin, milliseconds(options?.timeout));
    } catch (error) {
      if (isRefusal(error, "cancelled")) return null;
      throw error;
    }
  }
  const textDialog = async (...args: Parameters<typeof dialog<string | null>>): Promise<string | undefined> =>
    optionalFromHost(await dialog(...args));
  const hint = (name: string) => (value?: unknown) => callOn(handle, ui.setHint, name, stringify(value));
  const setEditorText = (draft: string): void => callOn(handle, ui.setEditorText, toHost(draft));

  return {
    ...terminalMembers(handle, callId),
    select: (title, choices, options) =>
      textDialog(options, (origin, timeout) =>
        wait(ui.select, origin, toHost(title), Array.from(choices, toHost), timeout),
      ),
    confirm: async (title, message, options) =>
      (await dialog(options, (origin, timeout) =>
        wait(ui.confirm, origin, toHost(title), toHost(message ?? ""), timeout),
      )) ?? false,
    input: (title, placeholder, options) =>
      textDialog(options, (origin, timeout) =>
        wait(ui.input, origin, toHost(title), optionalText(placeholder), timeout),
      ),
    editor: (title, prefill) =>
      textDialog(undefined, (origin) => wait(ui.editor, origin, toHost(title), optionalText(prefill))),
    form: async (title, schema) =>
      parseOptional(
        await dialog(undefined, (origin) => wait(ui.form, origin, toHost(title), stringify(schema))),
      ),
    notify: (message, type) =>
      callOn(handle, ui.notify, toHost(message), type === "warning" || type === "error" ? type : "info"),
    setStatus: (key, status) => callOn(handle, ui.setStatus, toHost(key), optionalText(status)),
    setWidget(key, content, options) {
      setComponentWidget(handle, key, content, options);
      if (typeof content === "function") return;
      const lines = Array.isArray(content) ? Array.from(content, toHost) : null;
      callOn(handle, ui.setWidget, toHost(key), lines, optionalText(options?.placement));
    },
    setTitle: (title) => callOn(handle, ui.setTitle, toHost(title)),
    setEditorText,
    pasteToEditor(pasted) {
      // Outside a terminal Pi sets the text.
      if (usesTerminal(handle, "pasteToEditor")) callOn(handle, terminal.paste, toHost(pasted));
      else setEditorText(pasted);
    },
    setWorkingMessage: hint("workingMessage"),
    setWorkingVisible: hint("workingVisible"),
    setWorkingIndicator: hint("workingIndicator"),
    setHiddenThinkingLabel: hint("hiddenThinkingLabel"),
    setToolsExpanded(expanded) {
      hint("toolsExpanded")(expanded);
      // The news of it comes later than the next `getToolsExpanded` may.
      const description = describeTerminal();
      if (description) description.toolsExpanded = expanded === true;
    },
    get theme() {
      return theme();
    },
  };
}
