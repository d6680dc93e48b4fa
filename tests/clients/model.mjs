// A scripted model that has read no docs. It calls only tools that its request offers or that a
// search has shown it, and it takes ids, offsets and paths only from the text that it was given.

import assert from "node:assert/strict";

/** The clients' own tools for finding a deferred tool. */
const SEARCHES = ["ToolSearch", "tool_search", "tool_search_tool"];

export class Model {
  #mock;
  #seen;

  /** The text of the first request. */
  opening;

  /** The tools of the first request, which every later request repeats. */
  firstTools;

  /** Waits for the client's first request. */
  static async start(mock) {
    const model = new Model();
    model.#mock = mock;
    model.#seen = await mock.next();
    model.opening = model.#seen.text;
    model.firstTools = model.#seen.tools;
    return model;
  }

  /** Calls a tool, after a search if need be, and returns the `text` and `images` that it sees. */
  async use(name, args = {}) {
    if (this.#offered(name)) return this.#call(name, args);
    const words = name.replaceAll("_", " ");

    if (this.#offered("gangway_find")) {
      const { text } = await this.#call("gangway_find", { query: words });
      assert(text.includes(`"${name}"`), `gangway_find did not find ${name}`);
      return this.#call("gangway_call", { tool: name, arguments: args });
    }

    const search = SEARCHES.find((tool) => this.#offered(tool));
    assert(search, `${name} is not offered, and neither is a search`);
    // Claude Code and Qwen Code list the names, and tell the model to select one.
    const listed = this.opening.match(new RegExp(`\\w+__${name}\\b`))?.[0];
    const query = listed ? `select:${listed}` : words;
    const wanted = search === "tool_search_tool" ? { pattern: name } : { query };
    const { text } = await this.#call(search, wanted);
    if (this.#offered(name)) return this.#call(name, args);
    // Qwen Code shows what it found as text, and has one tool that calls any other.
    assert(text.includes(`"${listed}"`), `${search} did not find ${name}`);
    return this.#call("tool_call", { name: listed, arguments: args });
  }

  /**
   * The offered tool with this name, if any. A client may put the server's name before the tool's.
   */
  #offered(name) {
    const find = (pattern) => this.#seen.tools.find((tool) => new RegExp(pattern).test(tool.name));
    return find(`^${name}$`) ?? find(`[_-]${name}$`);
  }

  async #call(name, args) {
    const tool = this.#offered(name);
    assert(tool, `${name} is not offered`);
    this.#mock.call(tool, args);
    this.#seen = await this.#mock.next();
    return { text: unescaped(this.#seen.text), images: this.#seen.images };
  }
}

/** The call that a text tells the model to make next, as a name and arguments. */
export function suggestedCall(text) {
  const [, name, args] = text.match(/call the tool (\w+) with (\{[^{}]*\})/i) ?? [];
  return name && [name, JSON.parse(args)];
}

/** Where a text says that the whole result was saved. */
export function savedAt(text) {
  return text.match(/(?<=^|[\s"'`])(?:cline:\/)?(?:\/[\w.%-]+){2,}(?<!\.)/)?.[0];
}

/**
 * Undoes JSON's escapes, as a model would in reading. Some clients wrap a result in JSON and may
 * then cut it, so the text cannot simply be parsed.
 */
function unescaped(text) {
  return text.replaceAll(/\\+(["n])/g, (_, letter) => (letter === "n" ? "\n" : letter));
}
