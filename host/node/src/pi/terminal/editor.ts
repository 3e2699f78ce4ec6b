// A guest's editor. Pi reads an editor's text at once, so this keeps a copy.

import type { AutocompleteProvider, EditorComponent } from "@earendil-works/pi-tui";
import type { InputReport } from "../../types.ts";
import type { Look } from "./canvas.ts";
import { View } from "./view.ts";

const SAMPLE = "\0";

export class Editor extends View implements EditorComponent {
  // Pi fills these in.
  readonly actionHandlers = new Map<string, () => void>();
  borderColor: (text: string) => string = String;
  onSubmit?: (text: string) => void;
  onChange?: (text: string) => void;
  onEscape?: () => void;
  onCtrlD?: () => void;
  onPasteImage?: () => void;
  onExtensionShortcut?: (data: string) => boolean | undefined;

  readonly #factory = (): EditorComponent => this;
  #text = "";
  #expanded: string | undefined;
  #border = "";

  mount(): void {
    this.stage.ui.setEditorComponent(this.#factory);
    this.set("actions", [...this.actionHandlers.keys()]);
  }

  protected unmount(): void {
    const { ui } = this.stage;
    if (ui.getEditorComponent() === this.#factory) ui.setEditorComponent(undefined);
  }

  render(width: number): string[] {
    const border = this.borderColor(SAMPLE);
    if (border !== this.#border) this.set("border", border.split(SAMPLE));
    this.#border = border;
    return super.render(width);
  }

  protected look(): Partial<Look> {
    return { isAlwaysLabelled: true, tallerThan: this.stage.tui.terminal.rows / 2 };
  }

  handleInput(data: string): void {
    if (!this.onExtensionShortcut?.(data)) this.passKey(data);
  }

  hear(report: InputReport): void {
    if (report.type === "text") {
      this.#keep(report.text, report.expanded ?? undefined);
    } else if (report.type === "submit") {
      this.onSubmit?.(report.text);
    } else if (report.type === "action") {
      const own = new Map([
        ["app.interrupt", this.onEscape],
        ["app.exit", this.onCtrlD],
        ["app.clipboard.pasteImage", this.onPasteImage],
      ]);
      (own.get(report.name) ?? this.actionHandlers.get(report.name))?.();
    }
    this.stage.tui.requestRender();
  }

  getText(): string {
    return this.#text;
  }

  getExpandedText(): string {
    return this.#expanded ?? this.#text;
  }

  setText(text: string): void {
    // Pi clears an editor that has just cleared itself, which would erase what has been typed since.
    if (text === this.getExpandedText()) return;
    this.set("text", text);
    this.#keep(text, undefined);
  }

  insertTextAtCursor(text: string): void {
    this.set("insertion", text);
  }

  addToHistory(text: string): void {
    this.set("history", text);
  }

  setPaddingX(padding: number): void {
    this.set("padding", padding);
  }

  setAutocompleteMaxVisible(count: number): void {
    this.set("suggestionsShown", count);
  }

  setAutocompleteProvider(provider: AutocompleteProvider): void {
    this.completions = provider;
    this.set("triggers", provider.triggerCharacters ?? []);
  }

  #keep(text: string, expanded: string | undefined): void {
    this.#text = text;
    this.#expanded = expanded;
    this.onChange?.(text);
  }
}
