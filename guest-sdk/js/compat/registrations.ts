// What an extension has registered once its session has started, in a form that can be compared.

interface Described {
  name: string;
  description?: string;
}

export interface Registered {
  tools: (Described & { label?: string; parameters: unknown })[];
  commands: Described[];
  flags: (Described & { type: string; default?: unknown })[];
  events: string[];
  /** Providers and virtual models. */
  providers: string[];
}

function byName<Item extends Described>(items: Item[], fields: (keyof Item)[]): object {
  const pick = (item: Item): object => Object.fromEntries(fields.map((field) => [field, item[field] ?? ""]));
  return Object.fromEntries(items.map((item) => [item.name, pick(item)]));
}

export function comparable({ tools, commands, flags, events, providers }: Registered): object {
  return {
    tools: byName(tools, ["label", "description", "parameters"]),
    commands: byName(commands, ["description"]),
    flags: byName(flags, ["description", "type", "default"]),
    events: [...new Set(events)].sort(),
    providers,
  };
}
