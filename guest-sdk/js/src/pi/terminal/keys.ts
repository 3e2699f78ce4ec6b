// `ctx.ui.onTerminalInput`. One view serves all of the extension's listeners.

import type { TuiInputListener } from "@earendil-works/pi-tui";
import { attempt, type ViewEvent } from "./host.ts";
import { requestRender, View } from "./view.ts";

const listeners = new Set<TuiInputListener>();
let view: Keys | undefined;
let isJudging = false;

class Keys extends View {
  hear(event: ViewEvent): void {
    if (event.type !== "key") {
      super.hear(event);
      return;
    }
    let data: string | null = event.data;
    isJudging = true;
    for (const listener of listeners) {
      const given: string = data;
      const result = attempt(() => listener(given));
      data = result?.consume ? null : (result?.data ?? given);
      if (data === null) break;
    }
    isJudging = false;
    this.report({ type: "verdict", data });
    if (data === null) requestRender();
    closeIfUnused();
  }
}

/** A listener may remove itself as it uses a key, and its verdict has to go out first. */
function closeIfUnused(): void {
  if (listeners.size === 0 && !isJudging) view?.close();
}

export function listen(listener: TuiInputListener): () => void {
  if (!view?.isOpen) {
    view = new Keys();
    view.openInput({ type: "keys" });
  }
  listeners.add(listener);
  return () => unlisten(listener);
}

export function unlisten(listener: TuiInputListener): void {
  listeners.delete(listener);
  closeIfUnused();
}
