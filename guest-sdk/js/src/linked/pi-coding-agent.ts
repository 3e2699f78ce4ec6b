// `@earendil-works/pi-coding-agent` as an extension sees it: Pi's own package, less the parts that
// would run a second agent inside the sandbox. This file is linked into the extension's bundle.

export * from "pi:index.js";

/* @__NO_SIDE_EFFECTS__ */
function secondAgent(name: string): unknown {
  return carrelSandbox.missing(
    name,
    "would run an agent inside the sandbox; use ctx.modelRegistry or pi.exec",
  );
}

export const AgentSession = secondAgent("AgentSession");
export const AgentSessionRuntime = secondAgent("AgentSessionRuntime");
export const DefaultPackageManager = secondAgent("DefaultPackageManager");
export const DefaultResourceLoader = secondAgent("DefaultResourceLoader");
export const InteractiveMode = secondAgent("InteractiveMode");
export const ModelRuntime = secondAgent("ModelRuntime");
export const createAgentSession = secondAgent("createAgentSession");
export const createAgentSessionFromServices = secondAgent("createAgentSessionFromServices");
export const createAgentSessionRuntime = secondAgent("createAgentSessionRuntime");
export const createAgentSessionServices = secondAgent("createAgentSessionServices");
export const createCodemodeExtension = secondAgent("createCodemodeExtension");
export const createMcpExtension = secondAgent("createMcpExtension");
export const discoverAndLoadExtensions = secondAgent("discoverAndLoadExtensions");
export const main = secondAgent("main");
export const runPrintMode = secondAgent("runPrintMode");
export const runRpcMode = secondAgent("runRpcMode");
