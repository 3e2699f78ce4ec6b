// A screen in the editor's place, or an overlay.

import { type OverlayHandle, type OverlayOptions, visibleWidth } from "@earendil-works/pi-tui";
import type { Arrangement, Extent, OverlayLayout, ViewKind } from "../../types.ts";
import { labelled } from "../ui.ts";
import type { Look } from "./canvas.ts";
import type { Client } from "./client.ts";
import type { Stage } from "./stage.ts";
import { labelOf, View } from "./view.ts";

type Kind = Extract<ViewKind, { type: "screen" | "overlay" }>;

const ANCHOR = /^(center|(top|bottom)-(left|center|right)|(left|right)-center)$/;

export class Dialog extends View {
  readonly #kind: Kind;
  #fits: boolean;
  #handle: OverlayHandle | undefined;
  #done: (() => void) | undefined;

  constructor(stage: Stage, client: Client, id: number, kind: Kind) {
    super(stage, client, id);
    this.#kind = kind;
    this.#fits = kind.type === "screen" || !kind.layout?.tooSmall;
  }

  mount(): void {
    const kind = this.#kind;
    const overlayOptions = kind.type === "overlay" ? this.#options(kind.layout ?? {}) : undefined;
    if (kind.type === "overlay" && kind.auxiliary) {
      this.#handle = this.stage.tui.showOverlay(this, overlayOptions);
      return;
    }
    const shown = this.stage.ui.custom<void>(
      (_tui, _theme, _keybindings, done) => {
        this.#done = done;
        return this;
      },
      {
        overlay: kind.type === "overlay",
        overlayOptions,
        onHandle: (handle) => {
          this.#handle = handle;
        },
        blocked: kind.waitsFor ? { kind: kind.waitsFor, message: this.client.extension } : undefined,
      },
    );
    shown.catch(() => this.dismiss());
  }

  protected unmount(): void {
    this.#mindingKeys(() => (this.#done ? this.#done() : this.#handle?.hide()));
  }

  /** Pi gives an overlay's keys back to whatever had them when it opened, which may be out of sight by now. */
  #mindingKeys(change: () => void): void {
    const hadKeys = this.focused;
    change();
    if (hadKeys) this.stage.refocus();
  }

  handleInput(data: string): void {
    this.passKey(data);
  }

  async arrange(change: Arrangement): Promise<object> {
    // Pi shows a component a moment after it is given one, and the question may have come with it.
    await new Promise(setImmediate);
    if (this.isOpen) this.#mindingKeys(() => this.#apply(change));
    const focused = [...this.client.views.values()].find((view) => view.focused);
    return { focused: focused?.id ?? null, bounds: this.#handle?.getBounds() ?? null };
  }

  protected look(): Partial<Look> {
    const { stage, client } = this;
    const label = labelOf(stage, client.extension, this.focused ? stage.keyboard.wayOut : "");
    const tallerThan = this.#kind.type === "screen" ? stage.tui.terminal.rows / 2 : undefined;
    return { label, isAlwaysLabelled: true, tallerThan };
  }

  #apply(change: Arrangement): void {
    const { tui } = this.stage;
    if (change.type === "focus") {
      if (this.#handle) this.#handle.focus();
      // One of Pi's dialogs may have taken a screen's place, and the keys must not go to what is out of sight.
      else if (this.stage.isMounted(this) && !this.#isRivalFocused()) tui.setFocus(this);
    } else if (change.type === "unfocus") {
      const target = this.client.views.get(change.target ?? -1);
      if (target instanceof Dialog && target.#handle) target.#handle.focus();
      else this.#handle?.unfocus();
    } else if (change.type === "hide") {
      this.#handle?.setHidden(change.hidden);
    } else if (change.type === "fit") {
      if (!change.fits) this.#handle?.unfocus();
      this.#fits = change.fits;
    }
    if (change.type !== "look") tui.requestRender();
  }

  /** Whether a dialog of Pi's, or of another extension, has the keys. */
  #isRivalFocused(): boolean {
    const { focused } = this.stage;
    if (focused instanceof Dialog) return focused.client !== this.client;
    return focused !== null && !("getText" in focused);
  }

  /** Pi reads them in each frame. However they are set, the overlay's first line and its label are in sight. */
  #options(layout: OverlayLayout): OverlayOptions {
    const { terminal } = this.stage.tui;
    const [top = 0, right = 0, bottom = 0, left = 0] = layout.margin ?? [];
    const labelWidth = visibleWidth(labelled(this.client.extension, ""));
    return {
      width: size(layout.width),
      minWidth: Math.max(layout.minWidth ?? 0, labelWidth),
      maxHeight: size(layout.maxHeight) ?? "100%",
      anchor: ANCHOR.test(layout.anchor ?? "") ? (layout.anchor as OverlayOptions["anchor"]) : undefined,
      offsetX: layout.offsetX,
      offsetY: layout.offsetY,
      row: size(layout.row),
      col: size(layout.col),
      nonCapturing: layout.nonCapturing,
      // It must not cover a question that the next key would answer.
      visible: () => this.#fits && !(this.#handle && this.#isRivalFocused()),
      get margin() {
        const within = (margin: number, room: number): number => Math.max(0, Math.min(margin, room));
        const columns = terminal.columns - labelWidth;
        const above = within(top, terminal.rows - 1);
        const before = within(left, columns);
        return {
          top: above,
          left: before,
          bottom: within(bottom, terminal.rows - 1 - above),
          right: within(right, columns - before),
        };
      },
    };
  }
}

function size(extent: Extent | null | undefined): number | `${number}%` | undefined {
  if (typeof extent === "number") return extent;
  return extent ? `${Number(Math.max(0, Math.min(extent.percent, 100)).toFixed(2))}%` : undefined;
}
