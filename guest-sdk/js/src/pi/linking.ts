// What the files in src/linked use of the SDK. Those are in the extension's bundle, where the host's
// imports are out of reach.

import * as subagentImports from "carrel:extension/subagents@1.0.0";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { context } from "../runtime/instance.ts";
import { KEY_PLACEHOLDER } from "../runtime/keys.ts";
import { reportError } from "../runtime/report.ts";
import { reportIgnored, reportUnsupported, unsupported } from "../runtime/unsupported.ts";
import { withoutNoting } from "../runtime/variables.ts";
import { api } from "./api.ts";
import { whenStarted } from "./bus.ts";
import { helper } from "./helpers.ts";
import { ModelRegistry } from "./models.ts";
import { offers } from "./offers.ts";
import { subagents } from "./subagents.ts";

declare module "./helpers.ts" {
  interface Helpers {
    modelStreams: typeof import("../linked/streams.ts");
    sessions: typeof import("../linked/session/index.ts");
    piCommand: typeof import("../linked/pi-command.ts");
    providers: typeof import("../linked/provider/index.ts");
    virtualModels: typeof import("../linked/provider/virtual.ts");
    mcp: typeof import("../linked/mcp.ts");
    [protocol: `protocol_${string}`]: import("@earendil-works/pi-ai").ProviderStreams;
  }
}

export const linking = {
  KEY_PLACEHOLDER,
  api: (): ExtensionAPI => api,
  helper,
  offers,
  reportError,
  reportIgnored,
  reportUnsupported,
  /** Its requests count against the subagents' budget. */
  subagentModels: (): ModelRegistry =>
    new ModelRegistry(context(), () => 0, subagentImports.openSubagentRequest),
  subagents,
  unsupported,
  whenStarted,
  withoutNoting,
};
