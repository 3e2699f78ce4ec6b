// A part of the conversation that a guest draws. Whenever the guest does not, it has Pi's own look, so
// that nothing is missing because an extension is slow, refused or gone.

import type { Component } from "@earendil-works/pi-tui";
import type { Frame, RowKind } from "../../types.ts";
import { Canvas } from "./canvas.ts";
import type { Client } from "./client.ts";
import type { Terminal } from "./index.ts";
import { labelOf } from "./view.ts";

/** How long a row stays empty, or out of date, while it waits for its guest. */
const ANSWER_MS = 1000;

let nextView = 2 ** 30;

export interface Content {
  /** What the guest's renderer is given. */
  data: object;
  /** Has Pi call the renderer again, if that is how the row gets Pi's own look. */
  rebuild?: () => void;
  /** Pi's own look, if the row has to draw that itself. */
  plain?: (width: number) => readonly string[];
}

export class Row implements Component {
  readonly view = nextView++;
  /** Whether it has Pi's own look. */
  isPlain = false;
  /** The row just above, whose label serves for both. */
  above: Row | undefined;
  readonly #terminal: Terminal;
  readonly #kind: RowKind;
  readonly #name: string;
  readonly #owner: () => Client | undefined;
  readonly #canvas = new Canvas(() => this.#terminal.stage?.tui.requestRender());
  #content: Content = { data: {} };
  #mayHaveChanged = true;
  #width: number | undefined;
  #asked: { client: Client; text: string } | undefined;
  /** Set from a question until its answer. Changes wait meanwhile, and only the last is sent. */
  #deadline: NodeJS.Timeout | undefined;

  constructor(terminal: Terminal, kind: RowKind, name: string, owner: () => Client | undefined) {
    this.#terminal = terminal;
    this.#kind = kind;
    this.#name = name;
    this.#owner = owner;
  }

  update(content: Content): void {
    this.#content = content;
    this.#mayHaveChanged = true;
    // Pi is not drawing this, and the guest may do better with the new content.
    if (this.isPlain) queueMicrotask(() => this.#ask());
  }

  render(width: number): readonly string[] {
    this.#mayHaveChanged ||= width !== this.#width;
    this.#width = width;
    this.#ask();
    const { stage } = this.#terminal;
    if (this.isPlain || !stage || !this.#asked) return this.#content.plain?.(width) ?? [];
    const isLabelled = this.above && !this.above.isPlain && !this.above.#canvas.isBlank;
    const label = isLabelled ? undefined : labelOf(stage, this.#asked.client.extension);
    return this.#canvas.lines({ width, label });
  }

  invalidate(): void {}

  draw(frame: Frame): void {
    this.#answered(frame);
  }

  decline(): void {
    this.#answered(undefined);
  }

  /** Its guest has ended. What that drew stays for as long as it is up to date. */
  orphan(client: Client): void {
    if (this.#deadline && this.#asked?.client === client) this.decline();
  }

  #ask(): void {
    if (!this.#mayHaveChanged || this.#deadline || this.#width === undefined) return;
    this.#mayHaveChanged = false;
    const client = this.#owner();
    const { data } = this.#content;
    const text = JSON.stringify([this.#width, this.#terminal.stage?.themeKey, data]);
    if (text === this.#asked?.text && (!client || client === this.#asked.client)) return;
    if (!client) {
      queueMicrotask(() => this.#setPlain(true));
      return;
    }
    this.#asked = { client, text };
    this.#deadline = setTimeout(() => this.#setPlain(true), ANSWER_MS).unref();
    client.adopt(this.view, this);
    client.send({
      type: "row",
      view: this.view,
      kind: this.#kind,
      name: this.#name,
      width: this.#width,
      data,
    });
  }

  #answered(frame: Frame | undefined): void {
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    this.#canvas.set(frame);
    this.#setPlain(!frame);
    this.#ask();
  }

  #setPlain(isPlain: boolean): void {
    const hasChanged = isPlain !== this.isPlain;
    this.isPlain = isPlain;
    if (hasChanged) this.#content.rebuild?.();
    this.#terminal.stage?.tui.requestRender();
  }
}
