// The extension whose keys are timed: `/list` shows pi-tui's list, and `/editor` replaces Pi's editor.

import { CustomEditor, type ExtensionAPI, getSelectListTheme } from "@earendil-works/pi-coding-agent";
import { SelectList } from "@earendil-works/pi-tui";

export default function (pi: ExtensionAPI): void {
  pi.registerCommand("list", {
    async handler(_, ctx) {
      const items = Array.from({ length: 200 }, (_, index) => ({
        value: `${index}`,
        label: `item ${index}.`,
        description: "What this item is for, in a few words",
      }));
      await ctx.ui.custom<void>((_tui, _theme, _keybindings, done) =>
        Object.assign(new SelectList(items, 10, getSelectListTheme()), { onCancel: done }),
      );
    },
  });
  pi.registerCommand("editor", {
    async handler(_, ctx) {
      ctx.ui.setEditorComponent((...given) => new CustomEditor(...given));
      ctx.ui.notify("replaced");
    },
  });
}
