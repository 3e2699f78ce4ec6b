// The extension that Pi loads.

import { registerSessionResourceCleanup } from "@earendil-works/pi-ai";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { Binding } from "./binding.ts";
import { createLinkedRuntime } from "./index.ts";
import { Link } from "./link.ts";
import { withProgress } from "./progress.ts";
import { isPiCommand, shared } from "./shared.ts";
import { unconfined, warnOfUnconfined } from "./unconfined.ts";

export default async function carrel(pi: ExtensionAPI): Promise<void> {
  // The SDK's `dispose()` sends no `session_shutdown`, but it does call this.
  shared.stopCleaning ??= registerSessionResourceCleanup(() => {
    for (const link of shared.links) if (link.binding?.isAbandoned) void link.dispose();
  });
  const link =
    inherited() ??
    new Link({
      cwd: await folderOf(pi),
      agentDir: getAgentDir(),
      registry: shared.links,
      asksForGrants: isPiCommand(),
      unconfined,
      createRuntime: createLinkedRuntime,
    });
  await withProgress(new Binding(pi, link).load());
  pi.on("session_start", async ({ reason }, context) => {
    if (reason === "startup" || reason === "reload") await warnOfUnconfined(link, context);
  });
}

/**
 * The link whose Pi session has just shut down to be replaced. Pi does not tell a factory which
 * session it is for, so if several have, each starts afresh. The link checks the guess when it starts.
 */
function inherited(): Link | undefined {
  const waiting = [...shared.links].filter((link) => link.isBetweenSessions);
  if (waiting.length === 1) return waiting[0];
  for (const link of waiting) void link.dispose();
  return undefined;
}

/** A factory gets no context, and in a server the session's folder is not the process's. */
async function folderOf(pi: ExtensionAPI): Promise<string> {
  const { code, stdout } = await pi.exec("/bin/pwd", ["-P"]);
  return code === 0 ? stdout.replace(/\n$/, "") : process.cwd();
}
