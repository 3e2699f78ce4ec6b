// `ctx.ui.custom`.

import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { OverlayOptions } from "@earendil-works/pi-tui";
import { Dialog } from "./dialog.ts";
import { sdk } from "./host.ts";
import { keybindings, theme } from "./surroundings.ts";
import { tui } from "./tui.ts";
import type { Disposable } from "./view.ts";

type Arguments = Parameters<ExtensionUIContext["custom"]>;

function overlayOf(component: Disposable, options: Arguments[1]): OverlayOptions | undefined {
  if (!options?.overlay) return undefined;
  const { overlayOptions } = options;
  if (!overlayOptions) return { width: (component as { width?: number }).width || undefined };
  return (typeof overlayOptions === "function" ? overlayOptions() : overlayOptions) ?? {};
}

/** What `done` is given never leaves the guest, so it need not be JSON. */
export function custom(factory: Arguments[0], options: Arguments[1], call: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let dialog: Dialog | undefined;
    let isDone = false;
    const done = (result: unknown): void => {
      isDone = true;
      resolve(result);
      dialog?.close();
    };
    const show = (component: Disposable): void => {
      if (isDone) return;
      const onEnd = (error: unknown): void => (error ? reject(error) : resolve(undefined));
      dialog = new Dialog(component, overlayOf(component, options), onEnd, options?.blocked?.kind);
      // This stops the call's clock. When the call is aborted, the screen goes as a dialog would.
      sdk
        .wait(sdk.terminal.waitUntilClosed, { context: sdk.ownContext(), call }, dialog.id)
        .catch(() => done(undefined));
      if (options?.overlay) options.onHandle?.(dialog.handle());
    };
    Promise.resolve(factory(tui, theme, keybindings, done))
      .then(show)
      .catch((error) => {
        reject(error);
        dialog?.close();
      });
  });
}
