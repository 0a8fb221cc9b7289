// Fivefold's rating desk, for rater.js.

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

  savePath: /^\/api\/desk\/answers$/,
  ratingsIn: (body) => JSON.parse(body).answers.length,
};
