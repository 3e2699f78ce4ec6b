// What every stand-in for a guest's view does.

import type {
  AutocompleteProvider,
  Component,
  TuiMouseEvent,
  TuiMouseEventResult,
} from "@earendil-works/pi-tui";
import type { Frame, InputReport } from "../../types.ts";
import { labelled } from "../ui.ts";
import { Canvas, type Look } from "./canvas.ts";
import type { Client } from "./client.ts";
import type { Stage } from "./stage.ts";

export function labelOf(stage: Stage, extension: string, hint = ""): string {
  return stage.ui.theme.fg("muted", labelled(extension, hint).trimEnd());
}

export abstract class View implements Component {
  readonly stage: Stage;
  readonly client: Client;
  readonly id: number;
  wantsKeyRelease = false;
  capturesViewportInput = false;
  /** The suggestions of Pi's own that it may consult. */
  completions: AutocompleteProvider | undefined;
  readonly #canvas = new Canvas(() => this.stage.tui.requestRender());
  #width: number | undefined;
  #wantsMouse = false;
  #isAnswering = false;
  #isFocused = false;
  /** Whether Pi has let go of it, so that its place may now be another's. */
  #isDisposed = false;

  constructor(stage: Stage, client: Client, id: number) {
    this.stage = stage;
    this.client = client;
    this.id = id;
  }

  abstract mount(): void;

  protected abstract unmount(): void;

  get isOpen(): boolean {
    return this.client.views.get(this.id) === this;
  }

  /** Pi sets it. */
  get focused(): boolean {
    return this.#isFocused;
  }

  set focused(focused: boolean) {
    if (focused !== this.#isFocused && this.isOpen)
      this.client.send({ type: "focus", view: this.id, focused });
    this.#isFocused = focused;
  }

  /** Takes it off the screen, because its guest has closed it or has ended. */
  remove(): void {
    if (!this.isOpen) return;
    this.client.views.delete(this.id);
    if (!this.#isDisposed) this.unmount();
  }

  /** Takes it off the screen, and tells its guest. */
  dismiss(byUser = false): void {
    if (this.isOpen) this.client.send({ type: "closed", view: this.id, byUser });
    this.remove();
  }

  /** Pi has removed it. */
  dispose(): void {
    this.#isDisposed = true;
    this.dismiss();
  }

  draw(frame: Frame): void {
    this.#canvas.set(frame);
    this.wantsKeyRelease = frame.keyReleases;
    this.capturesViewportInput = frame.scrollKeys;
    this.#wantsMouse = frame.mouse;
    // Pi drew the old frame as it passed the key on, and would wait 16 ms before it drew again.
    if (this.#isAnswering && this.#isFocused) this.stage.tui.renderNow();
    else this.stage.tui.requestRender();
    this.#isAnswering = false;
  }

  hear(_report: InputReport): void {}

  render(width: number): string[] {
    if (width !== this.#width) this.client.send({ type: "resize", view: this.id, width });
    this.#width = width;
    const label = labelOf(this.stage, this.client.extension);
    return this.#canvas.lines({ width, label, hasCursor: this.#isFocused, ...this.look() });
  }

  invalidate(): void {}

  handleMouse(mouse: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (!this.#wantsMouse) return undefined;
    this.client.send({ type: "mouse", view: this.id, mouse });
    return { handled: true, render: false };
  }

  protected look(): Partial<Look> {
    return {};
  }

  protected passKey(data: string): void {
    this.#isAnswering = true;
    this.client.send({ type: "key", view: this.id, data });
  }

  protected set(name: string, value: unknown): void {
    this.client.send({ type: "set", view: this.id, name, value });
  }
}
