// What it takes to give a model's answer as one of Pi's streams.

export { createAssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
export { parseStreamingJson } from "@earendil-works/pi-ai/utils/json-parse";
