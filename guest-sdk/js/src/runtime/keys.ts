import { unsupported } from "./unsupported.ts";

/** Most extensions fetch a key only to hand it to `complete`, which drops it. The agent has the real one. */
export const KEY_PLACEHOLDER = "carrel-placeholder-the-agent-keeps-the-key";

/** Fails if the placeholder is about to be used as if it were a key. */
export function refusePlaceholder(texts: string[]): void {
  if (texts.some((text) => text.includes(KEY_PLACEHOLDER))) {
    throw unsupported(
      "A provider's key",
      "stays with the agent, so a request or program cannot use it; call the model through ctx.modelRegistry",
    );
  }
}
