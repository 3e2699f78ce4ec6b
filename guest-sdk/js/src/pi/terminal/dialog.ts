// Screens and overlays.

import type { OverlayBounds, OverlayHandle, OverlayOptions, SizeValue } from "@earendil-works/pi-tui";
import { call, description, sdk } from "./host.ts";
import { type Disposable, View, views } from "./view.ts";

/** How a dialog has ended: by the extension's own doing, or else with this error. */
type OnEnd = (error?: unknown) => void;

function cells(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value)
    ? Math.max(-9999, Math.min(Math.floor(value), 9999))
    : undefined;
}

function extent(value: SizeValue | undefined): number | { percent: number } | undefined {
  const percent = typeof value === "string" ? /^(\d+(?:\.\d+)?)%$/.exec(value)?.[1] : undefined;
  return percent ? { percent: Number(percent) } : cells(value);
}

function layoutOf(options: OverlayOptions): object {
  const { margin = 0 } = options;
  const sides = ["top", "right", "bottom", "left"] as const;
  return {
    width: extent(options.width),
    minWidth: cells(options.minWidth),
    maxHeight: extent(options.maxHeight),
    anchor: options.anchor,
    offsetX: cells(options.offsetX),
    offsetY: cells(options.offsetY),
    row: extent(options.row),
    col: extent(options.col),
    margin: sides.map((side) => cells(typeof margin === "number" ? margin : margin[side]) ?? 0),
    nonCapturing: !!options.nonCapturing,
  };
}

export function dialogs(): Dialog[] {
  return [...views.values()].filter((view) => view instanceof Dialog);
}

export function dialogOf(component: unknown): Dialog | undefined {
  return dialogs().find((dialog) => dialog.component === component);
}

export class Dialog extends View {
  readonly overlay: OverlayOptions | undefined;
  isHidden = false;
  #fits = true;
  #error: unknown;
  readonly #onEnd: OnEnd | undefined;

  /** Without `onEnd` it is only a part of another view, and its component stays the extension's to dispose. */
  constructor(component: Disposable, overlay: OverlayOptions | undefined, onEnd?: OnEnd, waitsFor?: string) {
    super(component);
    this.overlay = overlay;
    this.#onEnd = onEnd;
    this.#fits = this.#fitsNow();
    const layout = overlay && { ...layoutOf(overlay), tooSmall: !this.#fits };
    this.open(
      overlay ? { type: "overlay", layout, auxiliary: !onEnd, waitsFor } : { type: "screen", waitsFor },
    );
    if (this.#fits && !overlay?.nonCapturing) focusOnly(this.id);
  }

  get isVisible(): boolean {
    return this.#fits && !this.isHidden;
  }

  handle(): OverlayHandle {
    return {
      hide: () => this.close(),
      setHidden: (hidden) => {
        this.isHidden = !!hidden;
        this.arrange({ type: "hide", hidden: this.isHidden });
      },
      isHidden: () => this.isHidden,
      focus: () => void this.arrange({ type: "focus" }),
      unfocus: (options) => void this.arrange({ type: "unfocus", target: dialogOf(options?.target)?.id }),
      isFocused: () => this.isOpen && this.isFocused,
      getBounds: () => this.arrange({ type: "look" }),
    };
  }

  arrange(change: object): OverlayBounds | undefined {
    if (!this.isOpen) return undefined;
    const answer = call(sdk.terminal.arrange, this.id, JSON.stringify(change));
    const { focused, bounds } = JSON.parse(answer);
    focusOnly(focused);
    return bounds ?? undefined;
  }

  changed(): void {
    if (this.#fits === this.#fitsNow()) return;
    this.#fits = !this.#fits;
    this.arrange({ type: "fit", fits: this.#fits });
  }

  closed(byUser: boolean): void {
    if (!this.#onEnd) this.component = undefined;
    super.closed(byUser);
    // No value of its own can say this, and a gate must not take it for an answer.
    this.#onEnd?.(byUser ? new Error("the user left its screen with ctrl+c") : this.#error);
  }

  protected failed(error: unknown): void {
    this.#error = error;
    if (this.#onEnd) this.close();
    else super.failed(error);
  }

  #fitsNow(): boolean {
    const { columns, rows } = description();
    return this.overlay?.visible ? !!this.overlay.visible(columns, rows) : true;
  }
}

/** The agent's own word of it comes too late for code that looks at once. */
function focusOnly(id: number | null): void {
  for (const dialog of dialogs()) if (dialog.isFocused !== (dialog.id === id)) dialog.focus(dialog.id === id);
}
