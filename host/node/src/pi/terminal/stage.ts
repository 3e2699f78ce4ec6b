// The bridge's foothold in Pi's terminal. It is a widget with no lines, because only a component is given
// the `tui`, and is told when Pi draws, changes its theme, or takes away all that extensions show.

import { createHash } from "node:crypto";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Component, TUI } from "@earendil-works/pi-tui";
import { OWN_NAME } from "../ui.ts";
import type { Client } from "./client.ts";
import { describe, outline } from "./description.ts";
import { Keyboard } from "./keyboard.ts";

/** Pi's own components are asked for their lines whenever it draws. A guest's are asked this often. */
const REFRESH_MS = 100;
const NO_LINES: string[] = [];

/** Methods that Pi's types do not show. */
interface Hidden {
  getFocusedComponent(): Component | null;
  isComponentMounted(component: Component): boolean;
  isOverlayFocused(): boolean;
}

export class Stage {
  readonly ui: ExtensionUIContext;
  readonly keyboard: Keyboard;
  tui!: TUI;
  isUp = true;
  /** It changes with the theme. */
  themeKey = "";
  readonly #clients: Map<string, Client>;
  #refresh: NodeJS.Timeout | undefined;
  /** What the guests have been told: all of it, and the part that is cheap to look at in each frame. */
  #told = { description: "", outline: "" };

  constructor(ui: ExtensionUIContext, clients: Map<string, Client>) {
    this.ui = ui;
    this.#clients = clients;
    this.keyboard = new Keyboard(this, clients);
    // An extension's key is one line, so none can take this one.
    ui.setWidget(`${OWN_NAME}\nterminal`, (tui) => {
      this.tui = tui;
      return {
        render: () => this.#drawn(),
        invalidate: () => this.#announce(),
        dispose: () => this.#takeDown(),
      };
    });
    this.#announce();
  }

  describe(): Record<string, unknown> {
    return describe(this.ui, this.tui);
  }

  get focused(): Component | null {
    return (this.tui as unknown as Hidden).getFocusedComponent();
  }

  /** Whether it is in sight, other than as an overlay. */
  isMounted(component: Component): boolean {
    return (this.tui as unknown as Hidden).isComponentMounted(component);
  }

  /** Gives the keys to Pi's top dialog or its editor, if they have gone to something out of sight. */
  refocus(): void {
    const { focused } = this;
    if (!this.isUp || (this.tui as unknown as Hidden).isOverlayFocused()) return;
    if (focused && this.isMounted(focused)) return;
    // Until the screen below has closed, which is what makes Pi choose.
    this.tui.setFocus(null);
    void this.ui.custom<void>((_tui, _theme, _keybindings, done) => {
      setImmediate(done);
      return { render: () => NO_LINES, invalidate() {} };
    });
  }

  #drawn(): string[] {
    if (JSON.stringify(outline(this.ui, this.tui)) !== this.#told.outline) this.#announce();
    this.#refresh ??= setTimeout(() => {
      this.#refresh = undefined;
      for (const client of this.#clients.values()) if (client.isDrawing) client.send({ type: "refresh" });
    }, REFRESH_MS).unref();
    return NO_LINES;
  }

  #announce(): void {
    const description = this.describe();
    const told = {
      description: JSON.stringify(description),
      outline: JSON.stringify(outline(this.ui, this.tui)),
    };
    if (told.description === this.#told.description) return;
    this.#told = told;
    this.themeKey = createHash("sha256").update(JSON.stringify(description.theme)).digest("base64");
    for (const client of this.#clients.values()) client.send({ type: "changed", description });
  }

  #takeDown(): void {
    if (!this.isUp) return;
    this.isUp = false;
    clearTimeout(this.#refresh);
    this.keyboard.stop();
    for (const client of this.#clients.values()) {
      for (const view of [...client.views.values()].reverse()) view.dismiss();
    }
  }
}
