// Runs the app's approver, and tells it when a prompt is withdrawn.

import type { Report } from "./error.js";
import { type Host, translate } from "./native.js";
import { encode } from "./options.js";
import type { ApprovalRequest, BridgeOptions, Withdrawal } from "./types.js";

export class Prompts<Context> {
  readonly #host: Host;
  readonly #approve: BridgeOptions<Context>["approve"];
  readonly #report: Report;
  readonly #open = new Map<number, AbortController>();

  constructor(host: Host, approve: BridgeOptions<Context>["approve"], report: Report) {
    this.#host = host;
    this.#approve = approve;
    this.#report = report;
  }

  async ask(id: number, request: Omit<ApprovalRequest<Context>, "signal">): Promise<void> {
    const prompt = new AbortController();
    this.#open.set(id, prompt);
    try {
      const answer = await this.#approve?.({ ...request, signal: prompt.signal });
      if (prompt.signal.aborted) return;
      translate(() => this.#host.answer(id, encode(answer)));
      this.#open.delete(id);
    } catch (cause) {
      // Approvers often reject when the signal aborts, and that is not a failure.
      if (prompt.signal.aborted) return;
      this.#host.failPrompt(id);
      this.withdraw(id, { why: "failed", message: "the approver failed" });
      this.#report("GANGWAY_APPROVER_FAILED", `the approver failed on ${request.tool}`, cause);
    }
  }

  withdraw(id: number, { why, message }: Withdrawal): void {
    const prompt = this.#open.get(id);
    this.#open.delete(id);
    prompt?.abort(Object.assign(new DOMException(message, "AbortError"), { why }));
  }
}
