// Pi's SDK with the subject extension, natively or through Carrel, behind one shape.

import { after } from "node:test";
import {
  createAgentSession,
  createAgentSessionRuntime,
  DefaultResourceLoader,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { Host } from "../../src/index.ts";
import { createSandboxedRuntime } from "../../src/pi/index.ts";
import { scriptedModel } from "../fixtures/model.ts";
import { configure, folder, SUBJECT, SUBJECT_GRANTS } from "./setup.ts";

export const CWD = folder();
export const host = new Host({
  config: configure({ subject: { source: SUBJECT, allow: SUBJECT_GRANTS, "limits.cpu-time": "300ms" } }),
});
after(() => host.close());

const agentDir = process.env.PI_CODING_AGENT_DIR;
const faux = scriptedModel();
const modelRuntime = await ModelRuntime.create();
modelRuntime.registerNativeProvider(faux.provider);

export function settings(compaction = {}) {
  return SettingsManager.inMemory({
    cacheWarming: "off",
    compaction: { enabled: false, keepRecentTokens: 1, ...compaction },
  });
}

export async function loaderOf(options = {}) {
  const loader = new DefaultResourceLoader({ cwd: CWD, agentDir, settingsManager: settings(), ...options });
  await loader.reload();
  return loader;
}

const common = (options) => ({
  cwd: CWD,
  modelRuntime,
  model: faux.getModel(),
  settingsManager: settings(),
  sessionManager: SessionManager.inMemory(CWD),
  ...options,
});

function watched(runtime, lines, errors) {
  /** Runs one turn, and gives the model's last words. */
  const prompt = async (text) => {
    await runtime.session.prompt(text);
    return runtime.session.getLastAssistantText();
  };
  return { runtime, lines, errors, prompt };
}

/** A session whose loaders come from `resourceLoader`, with no help from Carrel. */
export async function plain(t, { resourceLoader, ...options }) {
  const [lines, errors] = [[], []];
  t.mock.method(console, "log", (line) => lines.push(line));
  const given = common(options);
  const create = async (target) => {
    const loader = typeof resourceLoader === "function" ? await resourceLoader() : resourceLoader;
    const created = await createAgentSession({ ...given, ...target, resourceLoader: loader });
    return { ...created, services: { cwd: target.cwd, agentDir, modelRuntime }, diagnostics: [] };
  };
  const runtime = await createAgentSessionRuntime(create, {
    cwd: given.cwd,
    agentDir,
    sessionManager: given.sessionManager,
  });
  const bind = (session) => session.bindExtensions({ onError: ({ error }) => errors.push(error) });
  runtime.setRebindSession(bind);
  await bind(runtime.session);
  return watched(runtime, lines, errors);
}

export async function sandboxed(t, { carrel, ...options } = {}) {
  const [lines, errors] = [[], []];
  const onReport = (report) => report.type === "log" && lines.push(report.text);
  const bindings = { onError: ({ error }) => errors.push(error), ...options.bindings };
  const runtime = await createSandboxedRuntime({
    ...common(options),
    bindings: options.bindings === false ? false : bindings,
    carrel: { host, onReport, ...carrel },
  });
  t.after(() => runtime.session.dispose());
  return watched(runtime, lines, errors);
}

/** The two ways to run the subject. `loader` makes the loader that goes with each. */
export const SIDES = {
  native: { open: plain, loader: (options) => loaderOf({ additionalExtensionPaths: [SUBJECT], ...options }) },
  carrel: { open: sandboxed, loader: loaderOf },
};
