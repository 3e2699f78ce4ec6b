// Dialogs and notices, each labelled with its extension's name so that none can pass for Pi's own.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Dialog, Notice } from "../types.ts";

/** The label of what the bridge itself says. */
export const OWN_NAME = "carrel";

export function labelled(extension: string, text: string): string {
  return `[${extension}] ${text}`;
}

export async function ask(
  ui: ExtensionUIContext,
  extension: string,
  dialog: Dialog,
  signal: AbortSignal,
): Promise<boolean | string | undefined> {
  const title = labelled(
    extension.toLowerCase() === OWN_NAME ? `extension ${extension}` : extension,
    dialog.title,
  );
  const options = { signal, timeout: dialog.timeoutMs ?? undefined };
  switch (dialog.type) {
    case "confirm":
      return ui.confirm(title, dialog.message, options);
    case "select":
      return ui.select(title, dialog.options, options);
    case "input":
      return ui.input(title, dialog.placeholder ?? undefined, options);
    case "editor":
      return ui.editor(title, dialog.prefill ?? undefined);
  }
}

export function nameOf(notice: Notice): string {
  return `\`${notice.type === "hint" ? notice.name : notice.type}\``;
}

/** Gives false for a notice that Pi has no way to show. */
export function show(ui: ExtensionUIContext, extension: string, notice: Notice): boolean {
  const label = (text: string): string => labelled(extension, text);
  switch (notice.type) {
    case "notify":
      ui.notify(label(notice.text), notice.level === "debug" ? "info" : notice.level);
      break;
    case "status":
      ui.setStatus(label(notice.key), notice.text === null ? undefined : label(notice.text));
      break;
    case "widget": {
      const lines = notice.lines?.map((line, index) => (index === 0 ? label(line) : line));
      ui.setWidget(label(notice.key), lines, notice.placement ? { placement: notice.placement } : undefined);
      break;
    }
    case "title":
      ui.setTitle(label(notice.text));
      break;
    case "editorText":
      ui.setEditorText(notice.text);
      break;
    case "hint":
      return hint(ui, notice.name, notice.value, label);
    default:
      return false;
  }
  return true;
}

/** A value is any JSON, and Pi's terminal would crash on drawing one of the wrong type. */
function hint(
  ui: ExtensionUIContext,
  name: string,
  value: unknown,
  label: (text: string) => string,
): boolean {
  const text = typeof value === "string" ? label(value) : undefined;
  if (name === "workingMessage") ui.setWorkingMessage(text);
  else if (name === "hiddenThinkingLabel") ui.setHiddenThinkingLabel(text);
  else if (name === "workingVisible") ui.setWorkingVisible(value !== false);
  else if (name === "toolsExpanded") ui.setToolsExpanded(value === true);
  else if (name === "workingIndicator") ui.setWorkingIndicator(value ? indicatorOf(value) : undefined);
  else return false;
  return true;
}

/** Sixty frames a second. */
const SHORTEST_FRAME_MS = 16;

function indicatorOf({ frames, intervalMs }: { frames?: unknown; intervalMs?: unknown }): object {
  return {
    frames: Array.isArray(frames) ? frames.filter((frame) => typeof frame === "string") : undefined,
    intervalMs: typeof intervalMs === "number" ? Math.max(intervalMs, SHORTEST_FRAME_MS) : undefined,
  };
}
