// `ctx.ui.setEditorComponent`. This does to the extension's editor what Pi does to its stand-in.

import { getEditorTheme } from "pi:modes/interactive/theme/theme.js";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { EditorComponent } from "@earendil-works/pi-tui";
import { providerFor } from "./completions.ts";
import type { ViewEvent } from "./host.ts";
import { keybindings } from "./surroundings.ts";
import { tui } from "./tui.ts";
import { View } from "./view.ts";

type Factory = NonNullable<Parameters<ExtensionUIContext["setEditorComponent"]>[0]>;

/** What Pi's `CustomEditor` adds. */
interface WithActions {
  actionHandlers?: unknown;
  onEscape?: () => void;
  onCtrlD?: () => void;
  onPasteImage?: () => void;
}

let current: Editor | undefined;

class Editor extends View {
  readonly factory: Factory;
  readonly #editor: EditorComponent & WithActions;
  #reported: string | undefined = "";

  constructor(factory: Factory) {
    super(factory(tui, getEditorTheme(), keybindings));
    this.factory = factory;
    this.#editor = this.component as EditorComponent;
    const editor = this.#editor;
    editor.onChange = () => this.#reportText();
    editor.onSubmit = (text) => {
      this.#reportText();
      this.report({ type: "submit", text });
    };
    if (editor.actionHandlers instanceof Map) {
      editor.onEscape ??= this.#action("app.interrupt");
      editor.onCtrlD ??= this.#action("app.exit");
      editor.onPasteImage ??= this.#action("app.clipboard.pasteImage");
    }
  }

  hear(event: ViewEvent): void {
    super.hear(event);
    if (event.type === "set") this.#set(event.name, event.value as never);
    if (event.type === "key") this.#reportText();
  }

  /** Pi does not dispose an editor. */
  closed(byUser: boolean): void {
    this.component = undefined;
    super.closed(byUser);
  }

  #set(name: string, value: never): void {
    const editor = this.#editor;
    if (name === "text") {
      // A report of the old text may have crossed this on its way, and the agent would keep that.
      this.#reported = undefined;
      editor.setText(value);
      this.#reportText();
    } else if (name === "actions" && editor.actionHandlers instanceof Map) {
      for (const action of value as string[]) editor.actionHandlers.set(action, this.#action(action));
    } else if (name === "border" && editor.borderColor !== undefined) {
      editor.borderColor = (text) => (value as string[]).join(text);
    } else if (name === "insertion") editor.insertTextAtCursor?.(value);
    else if (name === "history") editor.addToHistory?.(value);
    else if (name === "padding") editor.setPaddingX?.(value);
    else if (name === "suggestionsShown") editor.setAutocompleteMaxVisible?.(value);
    else if (name === "triggers") editor.setAutocompleteProvider?.(providerFor(this, value));
  }

  #action(name: string): () => void {
    return () => {
      this.#reportText();
      this.report({ type: "action", name });
    };
  }

  #reportText(): void {
    const text = this.#editor.getText();
    if (text === this.#reported) return;
    this.#reported = text;
    const expanded = this.#editor.getExpandedText?.();
    this.report({ type: "text", text, expanded: expanded === text ? undefined : expanded });
  }
}

export function setEditor(factory: Factory | undefined): void {
  const last = current;
  current = factory && new Editor(factory);
  // The new one first, so that Pi's own never shows in between.
  current?.openInput({ type: "editor" });
  last?.close();
}

export function editorFactory(): Factory | undefined {
  return current?.isOpen ? current.factory : undefined;
}
