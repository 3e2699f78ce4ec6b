import { prompts, type Scenario, toolCall } from "../scenario.ts";

const FILTERS = [
  "inPlace",
  "contentInPlace",
  "nulls",
  "removed",
  "restated",
  "assignedAlone",
  "assignedAndReturned",
  "assignedThenReturned",
];

const PICTURE = { type: "image", mimeType: "image/png", data: "AAAA" };
const HALF = "\u{1F600}".slice(0, 1);

/** For extensions/results.js. */
export const RESULTS: Scenario = {
  allow: ["context.edit"],
  steps: [
    ...FILTERS.map((filter) => toolCall("sample", { filter })),
    ...prompts("Chain.", "Release.", "Null context."),
    { rpc: { type: "prompt", message: "Pictures.", images: [PICTURE, PICTURE] } },
    { prompt: "/trigger", until: "agent_settled" },
    { prompt: "/think" },
    { prompt: `/values ${HALF}`, answers: [`cut ${HALF}`] },
    { rpc: { type: "compact" } },
  ],
  shows: [
    '"token":"hidden"',
    "outlasts null",
    "assigned earlier",
    "RULE-ONE true true",
    "RULE-TWO true true",
    "RULE-THREE false false",
    "was Forced.",
    "Edited before null.",
    "1 picture left",
    "Trigger edited.",
    '"reasoning_effort":"high"',
    '"reasoning_effort":"low"',
    "values true true true",
    "Summarise only this.",
    "added.txt",
  ],
};
