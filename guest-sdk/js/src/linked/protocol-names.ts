/** The protocols whose clients can run in the sandbox, each with the names of its functions in pi-ai. */
export const PROTOCOLS: Record<string, string> = {
  "anthropic-messages": "anthropicMessagesApi|stream(Simple)?Anthropic",
  "azure-openai-responses": "azureOpenAIResponsesApi",
  "mistral-conversations": "mistralConversationsApi",
  "openai-completions": "openAICompletionsApi|stream(Simple)?OpenAICompletions",
  "openai-responses": "openAIResponsesApi|stream(Simple)?OpenAIResponses",
};

export function helperOf(protocol: string): `protocol_${string}` {
  return `protocol_${protocol.replaceAll("-", "_")}`;
}
