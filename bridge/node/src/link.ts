// One connection's output. The addon says when to wait.

import { setImmediate as turn } from "node:timers/promises";

import type { Message } from "./message.js";
import type { Host, ServerFault } from "./native.js";

/** How many characters of replies may gather for one write. */
const MAX_BATCH = 64 * 1024;

/**
 * How many senders may wait for a client that is behind. Each waiting sender keeps its message and
 * its promises alive, so further senders wait only for one turn of the event loop. The addon bounds
 * what they write.
 */
const MAX_WAITING_SENDERS = 1024;

const DONE = Promise.resolve();

interface Write {
  done: Promise<void>;
  resolve: () => void;
  /** How many senders wait for this write. */
  senders: number;
}

export class Link {
  readonly #host: Host;
  readonly #id: number;
  #ended = false;
  #output = "";
  /** The writes that wait for their `written` notice, oldest first. */
  #writes: Write[] = [];
  /** How many senders wait for all of `#writes` together. */
  #senders = 0;
  #nextTurn: Promise<void> | undefined;

  constructor(host: Host, id: number) {
    this.#host = host;
    this.#id = id;
  }

  /**
   * Sends a message, and throws if it is not JSON. Output after the connection's end is dropped.
   */
  send(message: Message): Promise<void> {
    if (this.#ended) return DONE;
    const line = JSON.stringify(message);
    const isFirst = this.#output === "";
    this.#output += `${line}\n`;
    // The replies of one turn share a write. Any other message, such as progress, is written at
    // once, since its tool may not yield to the event loop for a long time.
    if (message.method !== undefined || this.#output.length >= MAX_BATCH) {
      this.#flush();
    } else if (isFirst) {
      process.nextTick(this.#flush);
    }
    return this.#drained();
  }

  /**
   * Answers a request in the server's place, after what was sent. `about` is the request's line,
   * or for a bad reply the JSON of its id.
   */
  fail(about: string, fault: ServerFault, why: string): Promise<void> {
    if (this.#ended) return DONE;
    this.#flush();
    if (this.#host.fail(this.#id, about, fault, why)) this.#waitForWrite();
    return this.#drained();
  }

  /** Ends the connection after what was sent. */
  end(why: string): void {
    this.#flush();
    this.#host.end(this.#id, why);
    this.onEnded();
  }

  onWritten(): void {
    const write = this.#writes.shift();
    this.#senders -= write?.senders ?? 0;
    // Node delivers up to 1,000 notices in a row, so a sender that went on at once could keep the
    // app's timers and I/O waiting for as long as it sends.
    if (write !== undefined) setImmediate(write.resolve);
  }

  onEnded(): void {
    this.#ended = true;
    this.#output = "";
    for (const write of this.#writes.splice(0)) write.resolve();
  }

  readonly #flush = (): void => {
    if (this.#output === "") return;
    const lines = this.#output;
    this.#output = "";
    if (this.#host.write(this.#id, lines)) this.#waitForWrite();
  };

  /** What a sender waits for: the newest write that is not done. */
  #drained(): Promise<void> {
    const write = this.#writes.at(-1);
    if (write === undefined) return DONE;
    if (this.#senders === MAX_WAITING_SENDERS) {
      return (this.#nextTurn ??= turn().then(() => (this.#nextTurn = undefined)));
    }
    this.#senders++;
    write.senders++;
    return write.done;
  }

  #waitForWrite(): void {
    let resolve!: () => void;
    const done = new Promise<void>((given) => (resolve = given));
    this.#writes.push({ done, resolve, senders: 0 });
  }
}
