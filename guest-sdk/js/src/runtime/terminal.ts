// What the instance knows of the agent's terminal, and the wait for its events.

import * as session from "carrel:extension/session@1.0.0";
import * as terminal from "carrel:extension/terminal@1.0.0";
import { isRefusal } from "./errors.ts";
import { callOn, wait } from "./imports.ts";
import { ownContext } from "./instance.ts";
import { reportError } from "./report.ts";

export interface ThemeDescription {
  name?: string;
  appearance: "dark" | "light";
  colorMode: "truecolor" | "256color";
  /** By token, the sequences that turn it on. */
  foregrounds: Record<string, string>;
  backgrounds: Record<string, string>;
  colors: object;
}

export interface Description {
  columns: number;
  rows: number;
  mode: "regular" | "fullscreen";
  kittyKeys: boolean;
  editorFocused: boolean;
  toolsExpanded: boolean;
  capabilities: object;
  cell: object;
  keybindings: Record<string, string | string[]>;
  theme: ThemeDescription;
}

let description: Description | undefined;
let isReceiving = false;
let hear: (events: string | undefined) => void;

/** `listener` gets each array of events as JSON, and then nothing when there will be no more. */
export function onTerminalEvents(listener: typeof hear): void {
  hear = listener;
}

/** Nothing if the session is not in a terminal, has not yet said so, or has ended. It never throws. */
export function describeTerminal(): Description | undefined {
  if (description) return description;
  try {
    if (callOn(ownContext(), session.getInfo).mode !== "tui") return undefined;
    description = JSON.parse(callOn(ownContext(), terminal.describe) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
  if (description) receiveEvents();
  return description;
}

export function redescribeTerminal(changed: Description): void {
  description = changed;
}

export function receiveEvents(): void {
  if (isReceiving) return;
  isReceiving = true;
  const next = (): void => {
    wait(terminal.receive, { context: ownContext() }, null).then(
      (events) => {
        try {
          hear(events ?? undefined);
        } catch (error) {
          reportError(error);
        }
        if (events !== null) next();
      },
      (error) => {
        if (!isRefusal(error, "stale", "denied")) reportError(error);
        hear(undefined);
      },
    );
  };
  next();
}
