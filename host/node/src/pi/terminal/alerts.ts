// Desktop notices and the bell.

import type { TerminalChange } from "../../types.ts";
import { labelled } from "../ui.ts";

type Alert = Extract<TerminalChange, { type: "alert" }>;

let lastKittyId = 0;

/** The label comes first, which also keeps the text from being read as one of OSC 9's numbered commands. */
export function alertSequence(extension: string, { protocol, title, body }: Alert): string {
  const heading = labelled(extension, title).trimEnd();
  switch (protocol) {
    case "osc777":
      return throughTmux(`\x1b]777;notify;${heading.replaceAll(";", ",")};${body}\x07`);
    case "osc9":
      return throughTmux(`\x1b]9;${heading} ${body}\x07`);
    case "osc99": {
      const id = `carrel${++lastKittyId}`;
      return throughTmux(`\x1b]99;i=${id}:d=0;${heading}\x1b\\\x1b]99;i=${id}:p=body;${body}\x1b\\`);
    }
    default:
      return "\x07";
  }
}

/** tmux drops a sequence that it does not know, unless it is wrapped. */
function throughTmux(sequence: string): string {
  return process.env.TMUX ? `\x1bPtmux;${sequence.replaceAll("\x1b", "\x1b\x1b")}\x1b\\` : sequence;
}
