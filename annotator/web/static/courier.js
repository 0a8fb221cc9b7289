// Carries the outbox to the server, and keeps trying until every answer has its receipt.

import { post } from "./api.js";

const ANSWERS_AT_ONCE = 20; // with 64 attributes, well inside a request's limit
const RETRY_MS = 1500;

export class Courier {
  /** `onReply(reply)` follows each exchange, and `onTrouble(error)` each failed one. */
  constructor({ outbox, sender, signal, onReply, onTrouble }) {
    Object.assign(this, { outbox, sender, signal, onReply, onTrouble });
    addEventListener("online", () => this.send(), { signal });
  }

  /** One exchange at a time, so that answers arrive in the order in which they were given. */
  async send() {
    if (this.busy) return;
    this.busy = true;
    clearTimeout(this.retry);
    try {
      do await this.#exchange();
      while (this.outbox.answers().length);
    } catch (error) {
      this.onTrouble(error);
      // Once the screen is closed, only answers are worth another try.
      if (!this.signal.aborted || this.outbox.answers().length) {
        this.retry = setTimeout(() => this.send(), RETRY_MS);
      }
    } finally {
      this.busy = false;
    }
  }

  async #exchange() {
    const entries = this.outbox.answers().slice(0, ANSWERS_AT_ONCE);
    const reply = await post("/api/desk", this.sender, { answers: entries.map((e) => e.answer) });
    // Only a receipt empties the outbox: a proxy or a login page can answer 200 too.
    for (const { key } of reply.receipts) this.outbox.remove(key);
    this.onReply(reply);
  }
}
