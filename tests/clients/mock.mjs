// The model's side of one conversation, on loopback. Each request waits until a script replies.

import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A bound on the requests, since a client that does not like a reply may ask again without end. */
const MAX_REQUESTS = 80;

/** The error that says that the client will send no further request. */
export class Ended extends Error {}

export class Mock {
  #api;
  #log;
  #server = createServer((request, response) => {
    this.#take(request, response).catch((error) => this.end(`a request failed: ${error.message}`));
  });
  #events = new EventEmitter();
  #turns = on(this.#events, "turn", { close: ["end"] });
  #requests = 0;
  #waiting;
  #whyEnded;

  constructor(api, log) {
    this.#api = api;
    this.#log = log;
  }

  /** Returns the URL to give the client. */
  async listen() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  /** What the model sees in the next request: its `tools`, and the new `text` and `images`. */
  async next() {
    const { done, value } = await this.#turns.next();
    if (done) throw new Ended(this.#whyEnded);
    const [{ tools, parts }, response] = value;
    this.#waiting = response;
    const text = parts.flatMap((part) => part.text ?? []).join("\n");
    const images = parts.flatMap((part) => part.image ?? []);
    this.#log(`<< tools: ${tools.map(({ name }) => name).join(" ")}`);
    this.#log(`<< images: [${images.map((image) => image.length)}]\n${text}`);
    return { tools, text, images };
  }

  /** Answers the request that `next` returned, with a call. */
  call(tool, args) {
    this.#log(`>> ${tool.name} ${JSON.stringify(args)}`);
    this.#send(this.#waiting, { tool, args });
  }

  /** Ends the conversation. The first reason counts. */
  end(why) {
    this.#whyEnded ??= why;
    this.#events.emit("end");
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #take(request, response) {
    this.#requests += 1;
    if (this.#requests > MAX_REQUESTS) return this.end(`it sent over ${MAX_REQUESTS} requests`);
    if (request.method !== "POST" || /count_?tokens/i.test(request.url)) {
      return response.writeHead(404).end();
    }
    const seen = this.#api.read(await json(request));
    // A request without tools is one of the client's own, such as for a title.
    if (seen.tools.length === 0) return this.#send(response, { text: "Scene" });
    this.#events.emit("turn", seen, response);
  }

  #send(response, reply) {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(this.#api.write({ id: `turn_${this.#requests}`, ...reply }).join(""));
  }
}
