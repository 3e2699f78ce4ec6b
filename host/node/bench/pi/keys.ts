// The wall time from a key to the screen, in interactive Pi under tmux.

import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { BRIDGE, configure } from "../../../../guest-sdk/js/compat/carrel.ts";
import { quieten } from "../../../../guest-sdk/js/compat/play-in-terminal.ts";
import { PiTerminal } from "../../../../guest-sdk/js/compat/tmux.ts";
import { Workspace } from "../../../../guest-sdk/js/compat/workspace.ts";

const EXTENSION = { name: "typing", path: join(import.meta.dirname, "typing.ts") };
/** Nothing here calls the model. */
const NO_MODEL = "http://model.invalid/v1";
const TYPED = "Please.read.the.failing.test,then.mend.the.parser,and.say.what.was.wrong.with.it.in.one.line";
/** Keys that are not counted, in which Node compiles Pi's code. */
const WARM_UP = 10;

/** Each stroke is a key by tmux's name, and the text that it brings. */
async function median(pi: PiTerminal, strokes: [string, string][]): Promise<number> {
  const times: number[] = [];
  for (const [index, [key, text]] of strokes.entries()) {
    times.push(await pi.timeKey(key, text));
    // A quick typist's uneven pace, so that keys fall at all points between Pi's frames.
    await setTimeout(60 + ((index * 37) % 90));
  }
  const counted = times.slice(WARM_UP).sort((left, right) => left - right);
  return counted[counted.length >> 1];
}

export async function keyTimes(side: "native" | "bridged"): Promise<{ list: number; editor: number }> {
  const workspace = new Workspace(NO_MODEL);
  quieten(workspace);
  configure(workspace, EXTENSION, ["ui", "ui.keys"]);
  const pi = await PiTerminal.start(workspace, ["-e", side === "native" ? EXTENSION.path : BRIDGE]);
  try {
    await pi.say("/list");
    await pi.expect("→ item 0.");
    const list = await median(
      pi,
      [...TYPED].map((_, index) => ["Down", `→ item ${index + 1}.`]),
    );
    await pi.press("Escape");
    await pi.expect((screen) => !screen.includes("→ item"));
    await pi.say("/editor");
    await pi.expect("replaced");
    await pi.settled();
    const editor = await median(
      pi,
      [...TYPED].map((key, index) => [key, TYPED.slice(0, index + 1)]),
    );
    return { list, editor };
  } finally {
    await pi.quit();
    workspace.remove();
  }
}
