// A subagent's task. It comes from an extension, so each field is checked, and none is a file to read.

import type { Fields } from "../../types.ts";

export interface Task {
  prompts: string[];
  folder?: string;
  model?: string;
  provider?: string;
  models?: string[];
  thinking?: "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
  tools?: string[];
  excludeTools?: string[];
  noTools?: "all" | "builtin";
  systemPrompt?: string;
  appendSystemPrompt?: string[];
  noExtensions?: boolean;
  noSkills?: boolean;
  noPromptTemplates?: boolean;
  noContextFiles?: boolean;
  noSession?: boolean;
  name?: string;
  flags?: Record<string, string | boolean>;
  variables?: Record<string, string>;
}

type Test = (value: unknown) => boolean;

const text: Test = (value) => typeof value === "string";
const yesOrNo: Test = (value) => typeof value === "boolean";
const texts: Test = (value) => Array.isArray(value) && value.every(text);
const mapOf = (test: Test) => (value: unknown) =>
  typeof value === "object" && !Array.isArray(value) && Object.values(value as Fields).every(test);

const FIELDS: Record<keyof Task, Test> = {
  prompts: texts,
  folder: text,
  model: text,
  provider: text,
  models: texts,
  thinking: (value) => text(value) && /^(off|minimal|low|medium|x?high|max)$/.test(value as string),
  tools: texts,
  excludeTools: texts,
  noTools: (value) => value === "all" || value === "builtin",
  systemPrompt: text,
  appendSystemPrompt: texts,
  noExtensions: yesOrNo,
  noSkills: yesOrNo,
  noPromptTemplates: yesOrNo,
  noContextFiles: yesOrNo,
  noSession: yesOrNo,
  name: text,
  flags: mapOf((value) => text(value) || yesOrNo(value)),
  variables: mapOf(text),
};

export function checkedTask(given: Fields): Task {
  const fields = Object.entries(given).filter(([, value]) => value !== null);
  for (const [name, value] of fields) {
    if (!Object.hasOwn(FIELDS, name)) throw new Error(`a subagent's task has no field \`${name}\``);
    if (!FIELDS[name as keyof Task](value))
      throw new Error(`the \`${name}\` of a subagent's task is malformed`);
  }
  if (!given.prompts) throw new Error("a subagent's task needs `prompts`");
  return Object.fromEntries(fields) as unknown as Task;
}
