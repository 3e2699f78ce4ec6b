import { play, SCRIPTS } from "./cases.js";
import sandboxOnly from "./sandbox-only.js";

export default function (pi) {
  pi.registerTool({
    name: "play",
    label: "Play",
    description: "Runs one case of a script",
    parameters: { type: "object" },
    async execute(_id, { script, name }) {
      return { content: [{ type: "text", text: await play({ ...SCRIPTS, sandboxOnly }[script][name]) }] };
    },
  });
}
