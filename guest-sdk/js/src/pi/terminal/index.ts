// Pi's components, inside the sandbox. Each lives here, and the agent is sent its frames.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { ThemeDescription } from "../../runtime/terminal.ts";
import type { Sdk } from "../terminal.ts";
import { addCompletions } from "./completions.ts";
import { custom } from "./custom.ts";
import { editorFactory, setEditor } from "./editor.ts";
import { setFooter, setHeader, setWidget } from "./fixtures.ts";
import { attempt, description, type Event, useSdk } from "./host.ts";
import { listen } from "./keys.ts";
import { forgetRow, hearRow, invalidateRows, refreshRows } from "./rows.ts";
import { adopt, nameOf, theme, themeOf } from "./surroundings.ts";
import { tui } from "./tui.ts";
import { drawingAfter, requestRender, views } from "./view.ts";

export type Drawing = ReturnType<typeof start>;

function hear(event: Event): void {
  if (event.type === "changed") {
    if (adopt(description())) {
      invalidateRows();
      tui.invalidate();
    }
    for (const view of views.values()) view.changed();
    requestRender();
  } else if (event.type === "refresh") {
    requestRender();
    refreshRows();
  } else if (event.type === "row") {
    hearRow(event);
  } else {
    if (event.type === "closed") forgetRow(event.view);
    views.get(event.view)?.hear(event);
  }
}

export function start(sdk: Sdk) {
  useSdk(sdk);
  adopt(description());
  return {
    theme,
    themeOf: (described: ThemeDescription | undefined): Theme | undefined => described && themeOf(described),
    nameOf,
    custom,
    setWidget,
    setHeader,
    setFooter,
    setEditor,
    editorFactory,
    listen,
    addCompletions,
    hear: (events: Event[]): void =>
      drawingAfter(() => {
        for (const event of events) attempt(() => hear(event));
      }),
    /** The epoch has ended, and the agent has removed every view. */
    end(): void {
      for (const view of [...views.values()]) view.closed(false);
    },
  };
}
