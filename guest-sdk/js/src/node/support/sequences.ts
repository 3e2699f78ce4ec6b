// The control sequences that extensions write to standard output. None reaches the terminal as it is:
// a notice, the bell and the window's title are asked of the host, which labels them.

import * as terminal from "carrel:extension/terminal@1.0.0";
import * as ui from "carrel:extension/ui@1.0.0";
import { isRefusal } from "../../runtime/errors.ts";
import { call } from "../../runtime/imports.ts";
import { describeTerminal } from "../../runtime/terminal.ts";
import { reportIgnored } from "../../runtime/unsupported.ts";

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: that is what they look for
const ANY = /[\x07\x1b]/;
const THROUGH_TMUX = /\x1bPtmux;((?:[^\x1b]|\x1b\x1b)*)\x1b\\/g;
const COMMAND_OR_BELL = /\x1b\](\d+);([^\x07\x1b]*)(?:\x07|\x1b\\)|\x07/g;
/** The agent deletes an image when no frame has it any more. */
const IMAGE_DELETION = /\x1b_Ga=d[^\x1b]*\x1b\\/g;
const NOT_A_STYLE = /\x1b(?!\[[\d;:]*m)/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** Kitty takes a notice in parts. */
let parts: Record<string, string> = {};

export function notDone(): true {
  reportIgnored(
    "what it writes to control the terminal has no effect, apart from notices, the bell and the title",
  );
  return true;
}

function hearKitty(content: string): void {
  const [settings, ...rest] = content.split(";");
  const {
    p: part = "title",
    d: isLast,
    e: isEncoded,
  } = Object.fromEntries(settings.split(":").map((each) => each.split("=")));
  const text = rest.join(";");
  parts[part] = (parts[part] ?? "") + (isEncoded === "1" ? decodeURIComponent(escape(atob(text))) : text);
  if (isLast === "0") return;
  const { title = "", body = "" } = parts;
  parts = {};
  if (title || body) call(terminal.notifyDesktop, "osc99", title, body);
}

function obey(command: string | undefined, content: string): void {
  const [kind, title = "", ...body] = content.split(";");
  if (command === undefined) call(terminal.notifyDesktop, "bell", "", "");
  else if (command === "777" && kind === "notify")
    call(terminal.notifyDesktop, "osc777", title, body.join(";"));
  // With a number first, it is another of ConEmu's commands, such as progress.
  else if (command === "9" && !/^\d+(;|$)/.test(content)) call(terminal.notifyDesktop, "osc9", "", content);
  else if (command === "99") hearKitty(content);
  else if (command === "0" || command === "2") call(ui.setTitle, content);
  else if (command !== "8") notDone();
}

/** Does what the text asks of a terminal, if there is one, and gives the rest of it. */
export function obeySequences(text: string): string {
  if (!ANY.test(text) || !describeTerminal()) return text;
  const rest = text
    .replace(THROUGH_TMUX, (_, inner: string) => inner.replaceAll("\x1b\x1b", "\x1b"))
    .replace(IMAGE_DELETION, "")
    .replace(COMMAND_OR_BELL, (_, command?: string, content = "") => {
      try {
        obey(command, content);
      } catch (error) {
        // Writing never throws in Node. The host has told the user of a refusal.
        if (!isRefusal(error, "denied", "stale", "limit", "invalid", "unsupported")) notDone();
      }
      return "";
    });
  if (NOT_A_STYLE.test(rest)) notDone();
  return rest;
}
