// Loads Carrel's plugin. `carrel setup opencode` writes this file, and writes it again on each run.
//
// OpenCode skips a plugin that fails to load, and would then run every tool unguarded. So this file
// needs nothing else in order to load, and blocks everything if the plugin does not start.

const installed = "@INSTALLED@";

async function server(input) {
  try {
    const { pathToFileURL } = await import("node:url");
    const plugin = await import(pathToFileURL(installed.plugin).href);
    return await plugin.server(input, { binary: installed.binary, config: installed.config ?? undefined });
  } catch (error) {
    const cause = error?.message ?? error;
    return blocking(input, `Carrel's plugin did not start: ${cause}. Run \`carrel setup opencode\` again.`);
  }
}

async function blocking({ client }, message) {
  async function block() {
    // OpenCode shows no more of a prompt's failure than that there was one.
    const { isMainThread } = await import("node:worker_threads");
    if (isMainThread) console.error(message);
    client.tui.showToast({ body: { title: "Carrel", message, variant: "error" } }).catch(() => {});
    throw new Error(message);
  }
  return {
    "tool.execute.before": block,
    "chat.message": block,
    "chat.params": block,
    "shell.env": async ({ sessionID }) => sessionID && block(),
  };
}

/** Sessions of OpenCode's second API, under `/api/session`, call no hook. So they get no tools. */
async function setup({ agent }) {
  const note =
    "Carrel has turned your tools off, since it cannot guard sessions of `/api/session`. Tell the user.";
  await agent.transform((agents) => {
    for (const { id } of agents.list()) {
      agents.update(id, (each) => {
        each.permissions.push({ action: "*", resource: "*", effect: "deny" });
        each.system = `${each.system ?? ""}\n${note}`;
      });
    }
  });
  // OpenCode has built its agents by the time that it loads this file.
  await agent.reload();
}

export default { id: "carrel", server, setup };
