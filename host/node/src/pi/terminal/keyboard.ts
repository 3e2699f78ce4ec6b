// What happens to a key before Pi's focused component gets it: the user's way out, and then the guests'
// listeners.

import { isKeyRelease, matchesKey } from "@earendil-works/pi-tui";
import type { InputReport } from "../../types.ts";
import type { Client } from "./client.ts";
import { Dialog } from "./dialog.ts";
import type { Stage } from "./stage.ts";
import { View } from "./view.ts";

/** Components take one Ctrl-C for "cancel", and Pi's editor takes two for "quit". */
const PRESSES_TO_LEAVE = 3;
/** The longest pause between those presses. */
const PRESS_MS = 2000;
/** How long a key waits for a listener. Later keys do not wait for it again until it has answered. */
const VERDICT_MS = 500;

export class KeyListener extends View {
  #isAsked = false;
  #resolve: ((data: string | undefined) => void) | undefined;

  mount(): void {}

  protected unmount(): void {}

  /** What is left of the key when the guest has seen it. */
  async judge(data: string): Promise<string | undefined> {
    if (this.#isAsked || !this.isOpen) return data;
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    this.#isAsked = true;
    this.#resolve = resolve;
    this.client.send({ type: "key", view: this.id, data });
    // If it was Pi that was slow, the verdict is waiting to be read.
    const timer = setTimeout(() => setImmediate(resolve, data), VERDICT_MS);
    return promise.finally(() => clearTimeout(timer));
  }

  hear(report: InputReport): void {
    if (report.type !== "verdict") return;
    this.#isAsked = false;
    this.#resolve?.(report.data ?? undefined);
  }
}

export class Keyboard {
  readonly stop: () => void;
  readonly #stage: Stage;
  readonly #clients: Map<string, Client>;
  /** The first is with the listeners. */
  readonly #held: string[] = [];
  #isReplaying = false;
  #presses = 0;
  #forget: NodeJS.Timeout | undefined;

  constructor(stage: Stage, clients: Map<string, Client>) {
    this.#stage = stage;
    this.#clients = clients;
    this.stop = stage.ui.onTerminalInput((data) => (this.#takes(data) ? { consume: true } : undefined));
  }

  /** For the label of a view that Ctrl-C has not closed. */
  get wayOut(): string {
    const left = PRESSES_TO_LEAVE - this.#presses;
    return this.#presses === 0 ? "" : `ctrl+c ${left === 1 ? "once" : "twice"} more leaves`;
  }

  #views(): View[] {
    return [...this.#clients.values()].flatMap((client) => [...client.views.values()]);
  }

  #listeners(): KeyListener[] {
    return this.#views().filter((view) => view instanceof KeyListener);
  }

  #takes(data: string): boolean {
    if (this.#isReplaying) return false;
    if (!isKeyRelease(data) && this.#isWayOut(data)) return true;
    if (this.#held.length === 0 && this.#listeners().length === 0) return false;
    if (this.#held.push(data) === 1) void this.#passOn();
    return true;
  }

  #isWayOut(data: string): boolean {
    if (matchesKey(data, "enter")) for (const client of this.#clients.values()) client.isBarred = false;
    this.#count(matchesKey(data, "ctrl+c") ? this.#presses + 1 : 0);
    if (this.#presses < PRESSES_TO_LEAVE) return false;
    this.#count(0);
    const all = this.#views();
    const dialogs = all.filter((view) => view instanceof Dialog);
    const leaving = dialogs.length > 0 ? dialogs : all;
    for (const client of new Set(leaving.map((view) => view.client))) {
      // Or it could open the next at once.
      client.isBarred = true;
      client.warn(`had ${dialogs.length > 0 ? "its screens" : "all that it draws"} closed by ctrl+c`);
    }
    for (const view of leaving.reverse()) view.dismiss(true);
    if (leaving.length > 0) this.#held.splice(1);
    return leaving.length > 0;
  }

  #count(presses: number): void {
    if (presses === this.#presses) return;
    this.#presses = presses;
    this.#stage.tui.requestRender();
    clearTimeout(this.#forget);
    if (presses > 0) this.#forget = setTimeout(() => this.#count(0), PRESS_MS).unref();
  }

  /** Pi wants a listener's answer at once. So each key is taken from it, and given back if no guest used it. */
  async #passOn(): Promise<void> {
    while (this.#held.length > 0) {
      let data: string | undefined = this.#held[0];
      for (const listener of this.#listeners()) data &&= await listener.judge(data);
      this.#isReplaying = true;
      try {
        // Pi has no public way to do this.
        if (data)
          (this.#stage.tui as unknown as { handleTerminalInput(data: string): void }).handleTerminalInput(
            data,
          );
      } finally {
        this.#isReplaying = false;
        this.#held.shift();
      }
    }
  }
}
