// An embedder's own tools, through `carrel serve`.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Host } from "../../../host/node/src/index.ts";
import { CARREL, EXTENSIONS } from "../extensions.ts";
import { Home, SECRET } from "../home.ts";

Object.assign(process.env, new Home([]).env);
const host = new Host({ binary: CARREL, config: false });
after(() => host.close());
const load = ({ source, allow }) => host.load(source, { allow });
const extensions = [await load(EXTENSIONS.subject), await load(EXTENSIONS.redactor)];

async function open(toolMap) {
  const seen = [];
  const agent = { report: ({ report }) => report.text?.startsWith("tool_") && seen.push(report.text) };
  const session = await host.open({ extensions, toolMap, agent });
  const call = (toolName, input) => ({ toolCallId: "1", toolName, input });
  return { session, seen, call, gate: (toolName, input) => session.gate(call(toolName, input)) };
}

test("without a map, a known agent's call is gated and filtered under both names", async () => {
  const { session, seen, call, gate } = await open(undefined);
  assert.deepEqual(await gate("Bash", { command: "ls" }), { block: false });
  await gate("Bash", { script: "ls" });
  const turn = await session.turn();
  const content = [{ type: "text", text: SECRET }];
  const result = await turn.filterResult(call("Read", { file_path: "a" }), { content });
  assert.equal(result.content[0].text, "[redacted]");
  assert.deepEqual(seen, [
    ...["tool_call Bash", "tool_call bash", "tool_call Bash"],
    ...["tool_result Read", "tool_result read"],
  ]);
  assert.match((await gate("Read", { file_path: "old.txt" })).reason, /no tool map for `Read`/);
});

test("with a map, extensions see only Pi's names, by whichever way the call comes", async () => {
  const toolMap = { open: { name: "read", fields: { file: "path" } }, patch: { patch: "text" } };
  const { session, seen, call, gate } = await open(toolMap);
  assert.deepEqual(await gate("open", { file: "old.txt" }), { block: false, input: { file: "new.txt" } });
  assert.equal((await session.emit("tool_call", call("open", { file: "show" }))).result.block, true);
  await gate("patch", { text: "*** Add File: a\n+1\n*** Update File: b\n-1" });
  await gate("Bash", { command: "ls" });
  assert.deepEqual(
    seen.map((line) => line.split(" ")[1]),
    ["read", "read", "write", "edit", "Bash"],
  );
});

test("a map leaves an extension's own tool alone", async () => {
  const { session, call } = await open({ say: { name: "bash", fields: { words: "command" } } });
  const { result } = await (await session.turn()).callTool(call("say", { words: "show" }));
  assert.equal(result.content[0].text, '["say",{"words":"show"}]');
});

test("a map that is wrong is refused, with the mistake", async () => {
  await assert.rejects(open("cursor"), /there is no agent `cursor`/);
  await assert.rejects(open({ open: { fields: {} } }), /`open` needs either `name` or `patch`/);
  await assert.rejects(open({ open: { name: "read", feilds: {} } }), /toolMap: open.*unknown field `feilds`/);
});
