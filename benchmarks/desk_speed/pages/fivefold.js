// Fivefold's rating desk, for rater.js.

// Every request of the desk names its rater, and ours have to as well.
let sender;
const plainFetch = window.fetch;
window.fetch = (url, options) => {
  if (String(url).startsWith("/api/")) sender = JSON.parse(options.body).sender;
  return plainFetch(url, options);
};

const desk = {
  root: null, // the component's shadow root

  picture() {
    const hosts = () => [...document.querySelectorAll("*")];
    this.root ??= hosts().find((host) => host.shadowRoot?.querySelector(".viewer"))?.shadowRoot;
    return this.root?.querySelector(".viewer img");
  },

  takesInput() {
    return !this.root.querySelector(".slot.locked");
  },

  fill(tenths) {
    for (const tenth of tenths) this.press(tenth === 10 ? "f" : String(tenth));
  },

  submit() {
    this.press("Enter");
  },

  press(key) {
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  },

  /** Asks for work as the desk does. Returns what saves strengths for the first image. */
  async request() {
    const { images, attributes } = await postJson("/api/desk/hand", { sender });
    return (tenths) => {
      const strengths = Object.fromEntries(attributes.map(({ id }, at) => [id, tenths[at] / 10]));
      const answer = { key: crypto.randomUUID(), image: images[0].id, strengths, seconds: 1 };
      return postJson("/api/desk/answers", { sender, answers: [answer] });
    };
  },

  savePath: /^\/api\/desk\/answers$/,
  ratingsIn: (body) => JSON.parse(body).answers.length,
};
