// Answers that the server has not saved. They outlive the tab and the browser.

/** A random key. crypto.randomUUID does not exist on plain HTTP, as on a local network. */
export function randomKey() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");
}

/** The stored entries, oldest first. Each has its own item, or two tabs would overwrite one list. */
function entries(prefix) {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
  const found = names.map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
  return found.sort((a, b) => a.order - b.order);
}

function append(prefix, name, entry) {
  const order = (entries(prefix).at(-1)?.order ?? 0) + 1;
  localStorage.setItem(prefix + name, JSON.stringify({ order, ...entry }));
}

export class Outbox {
  #waiting;
  #refused;

  /** Each person has their own, so that people can take turns at one browser. */
  constructor(project, sender) {
    this.#waiting = `fivefold:${project}:${sender}:outbox:`;
    this.#refused = `fivefold:${project}:${sender}:refused:`;
  }

  /** The answers that have no receipt yet. */
  answers() {
    return entries(this.#waiting).map((entry) => entry.answer);
  }

  add(answer) {
    const key = randomKey();
    append(this.#waiting, key, { answer: { ...answer, key } });
  }

  /** A refused answer is kept, the latest for each image, until the rater has dealt with it. */
  takeReceipt({ key, image, refusal, conflict }) {
    const entry = JSON.parse(localStorage.getItem(this.#waiting + key)); // another tab may be first
    if (entry && refusal) append(this.#refused, image, { answer: entry.answer, refusal, conflict });
    localStorage.removeItem(this.#waiting + key);
  }

  /** Each has its `answer`, the `refusal`, and a `conflict` if another answer is saved. */
  refusals() {
    return entries(this.#refused);
  }

  dismissRefusal(imageId) {
    localStorage.removeItem(this.#refused + imageId);
  }
}
