// Runs natively beside every example, for what RPC mode has no command for.

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function (pi) {
  pi.registerCommand("fork-at-tool-call", {
    description: "Forks at the model's last message",
    handler: async (_args, ctx) => {
      const entry = ctx.sessionManager
        .getBranch()
        .findLast((each) => each.type === "message" && each.message.role === "assistant");
      await ctx.fork(entry?.id ?? "", { position: "at" });
    },
  });
}
