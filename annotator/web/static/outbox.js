// Answers that the server has not acknowledged yet. They outlive the tab and the browser.

export class Outbox {
  /** Each person has their own, so that people can take turns at one browser. */
  constructor(project, sender) {
    this.prefix = `fivefold:${project}:${sender}:outbox:`;
  }

  /** Oldest first. */
  answers() {
    return this.#entries().map((entry) => entry.answer);
  }

  /** An entry each, since two tabs that rewrote one list would drop each other's answers. */
  add(answer) {
    // crypto.randomUUID does not exist on plain HTTP, which is how a local network is served.
    const key = [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");
    const order = (this.#entries().at(-1)?.order ?? 0) + 1;
    localStorage.setItem(this.prefix + key, JSON.stringify({ order, answer: { key, ...answer } }));
  }

  remove(key) {
    localStorage.removeItem(this.prefix + key);
  }

  #entries() {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(this.prefix));
    const entries = names.map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
    return entries.sort((a, b) => a.order - b.order);
  }
}
