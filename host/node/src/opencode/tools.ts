// The extensions' tools, as OpenCode is told of them. It reads their names once, for all its sessions.

import type { Fields, RegisteredTool } from "../types.ts";
import { BUILT_IN_TOOLS, type Output, type Tool, type ToolContext } from "./api.ts";
import type { Notices } from "./notices.ts";

type Run = (name: string, input: Fields, context: ToolContext) => Promise<Output>;

export class Tools {
  readonly #notices: Notices;
  readonly #known = new Map<string, RegisteredTool>();
  #isOffered = false;

  constructor(notices: Notices) {
    this.#notices = notices;
  }

  learn(tools: RegisteredTool[]): void {
    for (const tool of tools) {
      const { extension, name, options } = tool;
      const reason = this.#whyNot(tool);
      if (reason) this.#notices.warnOnce(extension, `cannot offer the tool \`${name}\`: ${reason}`);
      else if (options.exposure !== "hidden") this.#known.set(name, tool);
    }
  }

  offer(run: Run): Record<string, Tool> {
    this.#isOffered = true;
    const toolOf = ({ name, description }: RegisteredTool): Tool => ({
      description,
      // This takes only Zod's schemas, or arguments that are all required. `describe` gives the real one.
      args: {},
      async execute(input, context) {
        // OpenCode asks this for an MCP server's tool, but leaves it to a plugin's own.
        await context.ask({ permission: name, patterns: ["*"], always: ["*"], metadata: {} });
        return run(name, input, context);
      },
    });
    return Object.fromEntries([...this.#known].map(([name, tool]) => [name, toolOf(tool)]));
  }

  describe(name: string, definition: { description: string; jsonSchema?: Fields }): void {
    const tool = this.#known.get(name);
    if (!tool) return;
    definition.description = tool.description;
    definition.jsonSchema = tool.parameters;
  }

  #whyNot({ name, options }: RegisteredTool): string | undefined {
    if (BUILT_IN_TOOLS.includes(name)) return "OpenCode has one of that name, whose calls are now blocked";
    if (options.defaultActive === false) return "it starts inactive, and OpenCode cannot activate it";
    if (this.#isOffered && !this.#known.has(name)) return "it came after OpenCode had read the list of tools";
    return undefined;
  }
}
