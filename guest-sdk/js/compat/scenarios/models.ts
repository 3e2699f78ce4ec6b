// Examples that add providers and virtual models, or start subagents.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Scenario, type Step, toolCall } from "../scenario.ts";

const SERVICE = join(import.meta.dirname, "../provider-service.ts");

const WITH_SERVICE = {
  allow: ["fs.read=.", "net=127.0.0.1"],
  setup: `'${process.execPath}' '${SERVICE}' > /dev/null 2>&1 &
    echo $! > ~/service-pid
    until [ -e service-url ]; do kill -0 $!; sleep 0.05; done`,
  cleanup: "kill $(cat ~/service-pid)",
  after: "touch service-log && cat service-log",
};

function choose(provider: string, modelId: string): Step {
  // Pi is not told how to reach a sandboxed provider.
  return { rpc: { type: "set_model", provider, modelId }, omits: ["api", "baseUrl"] };
}

/**
 * The provider examples spell out their services' addresses. So both sides play a copy, beside the
 * examples, in which those are the stand-in's, and in which the key is written out.
 */
export function withStandIn(path: string): string {
  if (!basename(path).startsWith("custom-provider-")) return path;
  const copy = join(path, "../../with-stand-in", basename(path));
  cpSync(path, copy, { recursive: true });
  const source = readFileSync(join(path, "index.ts"), "utf8")
    .replace(/"https:\/\/(api\.anthropic\.com|(cloud\.)?gitlab\.com)"/g, "serviceUrl()")
    .replace(/apiKey: "\$\w+"/, 'apiKey: "the-key"');
  const address = `import * as standIn from "node:fs";
    function serviceUrl() {
      return standIn.existsSync("service-url") ? standIn.readFileSync("service-url", "utf8") : "http://127.0.0.1:0";
    }`;
  writeFileSync(join(copy, "index.ts"), `${source}\n${address}\n`);
  return copy;
}

/** Serves the three models that the router chooses among from the scripted one. */
const ROUTED_MODELS = `
  const file = process.env.HOME + "/.pi/agent/models.json";
  const { providers } = JSON.parse(fs.readFileSync(file));
  const models = ["sol", "terra", "luna"].map((name) => ({ id: "gpt-5.6-" + name }));
  providers["openai-codex"] = { ...providers.scripted, models };
  fs.writeFileSync(file, JSON.stringify({ providers }));`;

export const MODELS: Record<string, Scenario> = {
  "custom-provider-anthropic": {
    ...WITH_SERVICE,
    steps: [choose("custom-anthropic", "claude-sonnet-4-5"), { prompt: "Hello." }, { prompt: "Again." }],
    shows: ["From the service.", "the-key"],
  },
  "custom-provider-gitlab-duo": {
    ...WITH_SERVICE,
    steps: [
      choose("gitlab-duo", "claude-sonnet-4-6"),
      { prompt: "Hello." },
      choose("gitlab-duo", "gpt-5-codex"),
      { prompt: "Again." },
    ],
    shows: ["From the service.", "Bearer the-key", "Bearer direct", "/v1/messages", "/responses"],
  },
  "jev-router": {
    setup: `'${process.execPath}' -e '${ROUTED_MODELS}'`,
    steps: [
      choose("jev", "auto"),
      toolCall("write", { path: "made.txt", content: "x" }),
      { prompt: "Go on." },
    ],
    shows: ["gpt-5.6-terra", "gpt-5.6-luna", "implementation"],
  },
};
