// What extensions may ask of OpenCode.

import type { Agent } from "../agent.ts";
import { CarrelError } from "../error.ts";
import type { Notices } from "./notices.ts";

export function agentFor(notices: Notices): Agent {
  return {
    report: ({ report }) => notices.report(report),
    show: ({ extension, notice }) => notices.show(extension, notice),
    // The agent in the server's memory would accept these, and OpenCode would never hear of them.
    sendMessage: unsupported("sending a message"),
    setActiveTools: unsupported("choosing the active tools"),
    setModel: unsupported("changing the model"),
    setThinkingLevel: unsupported("changing the thinking level"),
    runTool: unsupported("calls of its own tools from an extension"),
    checkReplacement: unsupported("reloading or replacing the session"),
    prepareCompaction: unsupported("compacting"),
    navigate: unsupported("moving in the history"),
  };
}

function unsupported(what: string): () => never {
  return () => {
    throw new CarrelError("unsupported", what);
  };
}
