// An extension that draws, in interactive Pi under tmux. The host's own rules are in tests/all/terminal.rs,
// and `cargo xtask compat` compares Pi's examples with what they show natively.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { BRIDGE, configure } from "../compat/carrel.ts";
import { type Model, startModel } from "../compat/model.ts";
import { quieten } from "../compat/play-in-terminal.ts";
import { PiTerminal } from "../compat/tmux.ts";
import { Workspace } from "../compat/workspace.ts";

const EXTENSION = { name: "art", path: join(import.meta.dirname, "fixtures/terminal.ts") };
const GRANTS = ["ui", "tools.register", "agent.send", "session.read"];
const LEAVE = ["C-c", "C-c", "C-c"];
/** In Pi's own footer. */
const PI_FOOTER = "(scripted) first";

interface Running {
  pi: PiTerminal;
  model: Model;
}

/** One Pi for the tests of a suite, which run in order. */
function inPi(tuiMode: string, grants: string[], variables?: Record<string, string>): Running {
  const running = {} as Running;
  let workspace: Workspace;
  before(async () => {
    running.model = await startModel();
    workspace = new Workspace(running.model.url);
    quieten(workspace, { tuiMode });
    configure(workspace, EXTENSION, grants);
    running.pi = await PiTerminal.start(workspace, ["-e", BRIDGE], { columns: 100, rows: 30, variables });
  });
  after(async () => {
    await running.pi?.quit();
    running.model.close();
    workspace.remove();
  });
  return running;
}

/** Pi's editor has the keys, and is left empty. */
async function expectEditor(pi: PiTerminal): Promise<void> {
  await pi.type("typing");
  await pi.expect(/─\ntyping/);
  await pi.press("C-u");
  await pi.expect((screen) => !screen.includes("typing"));
}

function without(text: string): (screen: string) => boolean {
  return (screen) => !screen.includes(text);
}

for (const mode of ["fullscreen", "regular"]) {
  describe(`in the ${mode} mode`, () => {
    const running = inPi(mode, GRANTS, { KITTY_WINDOW_ID: "1" });

    test("a screen follows the terminal's width, and its result need not be JSON", async () => {
      const { pi } = running;
      await pi.say("/screen width");
      await pi.expect(/\[art\]\n100 wide x+\n/);
      await pi.resize(60, 30);
      await pi.expect(/\[art\]\n60 wide x+\n/);
      await pi.resize(100, 30);
      await pi.press("q");
      await pi.expect("closed by q");
    });

    test("a character that a style splits is clipped too", async () => {
      const { pi } = running;
      await pi.say("/screen split");
      await pi.expect("after the hearts");
      await pi.press("q");
      await pi.expect(without("after the hearts"));
    });

    test("the keys go back to a dialog that overlays have covered, and not to the editor behind it", async () => {
      const { pi } = running;
      await pi.say("/cover");
      await pi.expect(/uncovered[\s\S]*this one/);
      await pi.settled();
      await pi.press("Enter");
      await pi.expect("chose this one");
    });

    test("a hostile frame is clipped, and none of its sequences reaches the terminal", async () => {
      const { pi } = running;
      await pi.say("/screen hostile");
      await pi.expect(/\[art\]\nstart漢{47}\nnot concealed\nno linkend\n/);
      for (const part of ["c3RvbGVu", "stolen", "[6;6H", "\x1bc", "[8m"])
        assert.ok(!pi.output().includes(part), part);
      await pi.press("q");
      await pi.expect(without("no linkend"));
    });

    test("whatever takes the keys shows whose it is", async () => {
      const { pi } = running;
      for (const command of ["/screen empty", "/screen tall", "/overlay tall", "/overlay empty"]) {
        await pi.say(command);
        await pi.expect(/\[art\]$/m);
        await pi.press("q");
        await pi.expect((screen) => !/\[art\]$/m.test(screen));
      }
    });

    test("an image is drawn by Pi", async () => {
      const { pi } = running;
      await pi.say("/screen image");
      await pi.expect(() => /_Ga=T,f=100,[^;]*c=4[^;]*;iVBORw0KGgo/.test(pi.output()));
      await pi.press("q");
      await pi.expect(without("caption"));
    });

    test("the user can leave a screen that ignores ctrl+c, and it cannot come straight back", async () => {
      const { pi } = running;
      await pi.say("/stubborn");
      await pi.expect("100 wide");
      await pi.press("C-c");
      await pi.expect("[art] ctrl+c twice more leaves");
      await pi.press("x", ...LEAVE);
      await pi.expect("it gave up");
      await expectEditor(pi);
    });
  });
}

describe("a guest that fails", () => {
  const running = inPi("fullscreen", [...GRANTS, "ui.keys"]);

  test("by a trap gives back the keys and the footer", async () => {
    const { pi } = running;
    await pi.say("/fixtures");
    await pi.expect("own footer");
    await pi.say("/screen width");
    await pi.expect("100 wide");
    await pi.press("t");
    await pi.expect((screen) => screen.includes(PI_FOOTER) && !/100 wide|widget in/.test(screen));
    await expectEditor(pi);
  });

  test("by hanging in a screen can be left", async () => {
    const { pi } = running;
    await pi.say("/screen width");
    await pi.expect("100 wide");
    await pi.press("h", ...LEAVE);
    await pi.expect("`art` had its screens closed by ctrl+c");
    await expectEditor(pi);
  });
});

describe("with ui.keys", () => {
  const running = inPi("fullscreen", [...GRANTS, "ui.keys"]);

  test("an editor takes prompts, and leaves its text behind when the user removes it", async () => {
    const { pi } = running;
    await pi.say("/editor");
    await pi.expect("─[art]─");
    await pi.type("Hello.\rtyped ahead");
    await pi.expect(/Done\.[\s\S]*\[art\]─\ntyped ahead/);
    await pi.press(...LEAVE);
    await pi.expect(/──\ntyped ahead/);
    await pi.press("C-u", "Enter");
  });

  test("a listener changes and uses keys, in order, and holds none once it hangs", async () => {
    const { pi } = running;
    await pi.say("/listen");
    await pi.expect("listening");
    await pi.type("cabbage");
    await pi.expect("\ncAAge");
    await pi.type("#abba");
    await pi.expect("\ncAAge#abba");
  });
});

describe("without ui.keys", () => {
  const running = inPi("fullscreen", GRANTS);

  test("a listener gets no key, and the user is told of the grant", async () => {
    const { pi } = running;
    await pi.say("/listen");
    await pi.expect(/needs\s+`ui.keys`[\s\S]*→ Not now/);
    await pi.press("Enter");
    await pi.expect("carrel grant art ui.keys");
    await pi.type("cabbage");
    await pi.expect("\ncabbage");
    await pi.press("C-u");
  });

  test("a paste is only text", async () => {
    const { pi } = running;
    await pi.say("/draft");
    await pi.expect('the draft is "one two"');
    await pi.press("C-u");
  });

  test("a widget follows the theme, which can be changed only to one that is listed", async () => {
    const { pi } = running;
    await pi.say("/fixtures");
    await pi.expect("widget in system");
    await pi.say("/use-theme light");
    await pi.expect(/light: true[\s\S]*widget in light/);
    await pi.say("/use-theme ../settings");
    await pi.expect(/settings: false[\s\S]*widget in light/);
  });

  test("rows are drawn, and again after a reload, which removes the rest", async () => {
    const { pi, model } = running;
    await pi.say("/note first");
    await pi.expect(/drawn first +\[art\]/);
    await pi.say("/note plain note");
    await pi.expect(/\[note\]\s+plain note/);
    model.replies.push({ tool: "drawn", input: { how: "well" } }, "That went well.");
    await pi.say("Go.");
    await pi.expect(/own call +\[art\]\n own result well\n[\s\S]*That went well/);
    await pi.say("/reload");
    await pi.expect(/drawn first[\s\S]*own result well[\s\S]*Reloaded[\s\S]*\(scripted\) first/);
  });

  test("a row whose renderer throws or hangs has Pi's own look", async () => {
    const { pi, model } = running;
    for (const how of ["throw", "hang"]) {
      model.replies.push({ tool: "drawn", input: { how } }, `That was ${how}.`);
      await pi.say("Go.");
      await pi.expect(new RegExp(`raw {"how":"${how}"}[\\s\\S]*That was ${how}`));
    }
  });
});
