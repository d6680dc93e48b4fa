// The four APIs by which the clients reach a model, as far as a mock needs them.
//
// `read` turns a request into what the model sees: the `tools` that it may call, and the `parts`
// that came after its last turn, each with a `text` or an `image` in base64. `write` turns a
// reply, which has a `text` or a `tool` with `args` and an `id`, into server-sent events.

const list = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));
const after = (items, isModels) => items.slice(items.findLastIndex(isModels) + 1);
const fromDataUrl = (url) => ({ image: url.slice(url.indexOf(",") + 1) });
const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

/** Anthropic's Messages. */
export const anthropic = {
  read({ tools = [], messages = [] }) {
    const flatten = (content) =>
      list(content).flatMap((part) => (part.type === "tool_result" ? flatten(part.content) : part));
    const partsOf = (some) => some.flatMap(({ content }) => flatten(content));
    // The API shows the model a deferred tool only once a search has referred to it.
    const found = new Set(partsOf(messages).map((part) => part.tool_name));
    return {
      tools: tools.filter((tool) => !tool.defer_loading || found.has(tool.name)),
      parts: partsOf(after(messages, ({ role }) => role === "assistant")).map((part) =>
        part.type === "image" ? { image: part.source.data } : part,
      ),
    };
  },

  write({ text, tool, args, id }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id, type: "message", role: "assistant", model: "mock", content: [], usage };
    const [block, delta] = tool
      ? [
          { type: "tool_use", id, name: tool.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(args) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text },
        ];
    return [
      event("message_start", { message }),
      event("content_block_start", { index: 0, content_block: block }),
      event("content_block_delta", { index: 0, delta }),
      event("content_block_stop", { index: 0 }),
      event("message_delta", { delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage }),
      event("message_stop"),
    ];
  },
};

/** OpenAI's Responses. */
export const responses = {
  read({ tools = [], input = [] }) {
    const found = input.flatMap((item) => (item.type === "tool_search_output" ? item.tools : []));
    return {
      tools: [...tools, ...found].flatMap((tool) =>
        tool.type === "namespace"
          ? tool.tools.map((inner) => ({ ...inner, namespace: tool.name }))
          : { name: tool.type, ...tool },
      ),
      parts: after(input, (item) => item.type?.endsWith("_call"))
        .flatMap((item) => list(item.output ?? item.content))
        .map((part) => (part.image_url ? fromDataUrl(part.image_url) : part)),
    };
  },

  write({ text, tool, args, id }) {
    let item = { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
    if (tool?.type === "tool_search") {
      item = { type: "tool_search_call", call_id: id, execution: "client", arguments: args };
    } else if (tool) {
      const { name, namespace } = tool;
      const json = JSON.stringify(args);
      item = { type: "function_call", call_id: id, name, namespace, arguments: json };
    }
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      event("response.created", { response: { id } }),
      event("response.output_item.done", { output_index: 0, item }),
      event("response.completed", { response: { id, usage } }),
    ];
  },
};

/** OpenAI's Chat Completions. */
export const chat = {
  read: ({ tools = [], messages = [] }) => ({
    tools: tools.map((tool) => tool.function),
    parts: after(messages, ({ role }) => role === "assistant")
      .flatMap(({ content }) => list(content))
      .map((part) => (part.image_url ? fromDataUrl(part.image_url.url) : part)),
  }),

  write({ text, tool, args, id }) {
    const called = { name: tool?.name, arguments: JSON.stringify(args) };
    const delta = tool
      ? { tool_calls: [{ index: 0, id, type: "function", function: called }] }
      : { content: text };
    const chunk = (choice, usage) =>
      data({ id, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }], usage });
    return [
      chunk({ delta: { role: "assistant", ...delta } }),
      chunk(
        { delta: {}, finish_reason: tool ? "tool_calls" : "stop" },
        { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 },
      ),
      "data: [DONE]\n\n",
    ];
  },
};

/** Google's `streamGenerateContent`. */
export const gemini = {
  read({ tools = [], contents = [] }) {
    const flatten = (part) => {
      if (part.inlineData) return { image: part.inlineData.data };
      if (!part.functionResponse) return part;
      const { response, parts = [] } = part.functionResponse;
      const texts = Object.values(response).map((value) => ({
        text: typeof value === "string" ? value : JSON.stringify(value),
      }));
      return [...texts, ...parts.flatMap(flatten)];
    };
    return {
      tools: tools.flatMap((group) => group.functionDeclarations ?? []),
      parts: after(contents, ({ role }) => role === "model").flatMap(({ parts }) =>
        parts.flatMap(flatten),
      ),
    };
  },

  write({ text, tool, args }) {
    const part = tool ? { functionCall: { name: tool.name, args } } : { text };
    const candidate = { content: { role: "model", parts: [part] }, finishReason: "STOP" };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [data({ candidates: [candidate], usageMetadata })];
  },
};
