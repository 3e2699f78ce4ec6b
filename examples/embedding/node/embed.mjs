// Asks a sandboxed gate about shell commands: node embed.mjs GATE COMMAND...

import { Host } from "@carrel/host";

const [source, ...commands] = process.argv.slice(2);

const host = new Host();
const gate = await host.load(source, { allow: ["tools.gate", "ui"] });
const session = await host.open({ extensions: [gate] });

const turn = await session.turn();
for (const [index, command] of commands.entries()) {
  const verdict = await turn.gate({ toolCallId: `call-${index}`, toolName: "bash", input: { command } });
  console.log(verdict.block ? `blocked: ${verdict.reason}` : `allowed: ${command}`);
}
turn.end();
await session.dispose();
