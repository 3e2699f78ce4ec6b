// The events that a source subscribes to. When an extension fails before it has registered anything,
// the host tells from these whether it would have been a guard, so a doubt must never shorten the list.

import { extname } from "node:path";
import { transform } from "esbuild";
import { LOADERS } from "./loader.ts";

/** esbuild gives this name to each property called `on`, which tells those from the word in a text. */
const ON = "carrel_property_on";
/** A use of such a property, with the event if it is a call that spells one out. The bus has no events. */
const USE = new RegExp(`(?<!\\.events\\??\\.)${ON}(?:(?:\\?\\.)?\\((["'\`])([\\w:./-]*)\\1,)?`, "g");
/** A computed `import()` may load a file that the build never saw. */
const MAKES_CODE = /\b(?:eval|Function)\(|(?<![.\w$])import\((?!"[^"]*"[,)]|'[^']*'[,)])/;

/** The code without types, comments or spaces, so that one pattern fits every way to write a call. */
async function normalized(path: string, text: string): Promise<string> {
  const { code } = await transform(text, {
    loader: LOADERS[extname(path)],
    legalComments: "none",
    minifyWhitespace: true,
    mangleProps: /^on$/,
    mangleQuoted: true,
    mangleCache: { on: ON },
  });
  return code;
}

/**
 * Takes the text of each file by its path. Gives `null` if the events cannot be told. Those of other
 * emitters, such as a stream's `data`, are listed too.
 */
export async function subscribedEvents(texts: Map<string, string>): Promise<string[] | null> {
  const events = new Set<string>();
  for (const [path, text] of texts) {
    const code = await normalized(path, text);
    if (MAKES_CODE.test(code)) return null;
    for (const [, , event] of code.matchAll(USE)) {
      if (event === undefined) return null;
      events.add(event);
    }
  }
  return [...events].sort();
}
