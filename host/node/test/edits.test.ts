// Edits that handlers make in place reach the model as they do in Pi itself.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { loopbackModel } from "./support/loopback.ts";
import { host, loaderOf, plain, sandboxed } from "./support/pi-sdk.ts";
import { PACKAGE, SUBJECT_GRANTS } from "./support/setup.ts";

const EDITOR = join(PACKAGE, "test/fixtures/editor.ts");

const SIDES = {
  "in Pi itself": async (t, options) =>
    plain(t, { ...options, resourceLoader: await loaderOf({ additionalExtensionPaths: [EDITOR] }) }),
  "through Carrel": async (t, options) =>
    sandboxed(t, {
      ...options,
      carrel: { extensions: [await host.load(EDITOR, { allow: SUBJECT_GRANTS })] },
    }),
};

for (const [side, open] of Object.entries(SIDES)) {
  test(`edits in place reach the model ${side}`, async (t) => {
    const { agentDir, requests, heard } = await loopbackModel(t);
    const modelRuntime = await ModelRuntime.create({ modelsPath: join(agentDir, "models.json") });
    const model = modelRuntime.getModel("loopback", "model");
    const { prompt, runtime, lines, errors } = await open(t, { modelRuntime, model });

    await prompt("first");
    const [{ headers, body }] = requests;
    assert.deepEqual([headers["x-edited"], body.temperature], ["yes", 0.30000000000000004]);
    assert.match(body.messages[0].content, /APPENDED/);
    assert.equal(heard()[0], "first edited");
    assert.deepEqual(lines, ["the prompt has it: true"]);

    const trigger = { customType: "note", content: "trigger", display: false };
    await runtime.session.sendCustomMessage(trigger, { triggerTurn: true });
    assert.equal(heard()[1], "edited trigger");

    const { details } = await runtime.session.compact();
    assert.match(JSON.stringify(requests.slice(2)), /edited for the summary/);
    assert.deepEqual([details.readFiles, errors], [["edited.txt"], []]);
  });
}
