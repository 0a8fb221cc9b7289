// Practice on gold images: rate one, then see the admin's strengths beside your own. Nothing is saved.

import { button, el } from "./dom.js";
import { Pace } from "./pace.js";
import { Question } from "./question.js";
import { formatStrength, legend } from "./scales.js";
import { scroller } from "./scroller.js";
import { Viewer } from "./viewer.js";

const CLOSE = 0.2;

function feedback(given, expected) {
  const theirs = `the admin gave ${formatStrength(expected)}`;
  if (given >= 0.5 !== expected >= 0.5) return [false, `Other side of 0.5: ${theirs}`];
  const close = Math.abs(given - expected) <= CLOSE + 1e-9;
  return [true, close ? `Close: ${theirs}` : `Same label, but ${theirs}`];
}

export class Practice {
  #place = 0;
  #revealed = false;

  constructor({ images, attributes, signal, onEnd }) {
    Object.assign(this, { images, attributes, onEnd });
    this.viewer = new Viewer(signal);
    this.heading = el("p.heading", { role: "status" });
    this.pace = new Pace(() => {});
    this.asked = el("div.asked");
    this.slot = el("div.slot");
    this.note = el("p.written");
    this.zero = button("Rest to 0", "Z", () => this.press("z"));
    this.next = button("", "Enter", () => this.#step(), "primary");
    const actions = el("div.actions", button("End practice", "Esc", onEnd), this.zero, this.next);
    const scales = scroller(el("div"), this.slot);
    const panel = el("div.panel", this.heading, this.asked, legend(), scales, this.note, actions);
    this.element = el("div.work.practice", this.viewer.element, panel);
    this.viewer.prefetch(images);
    this.#show();
  }

  /** Handle a key, and return whether it meant something here. */
  press(key) {
    if (this.viewer.zoom.press(key)) return true;
    if (this.pace.isSpareEnter(key)) return true;
    if (key === "escape") this.onEnd();
    else if (key === "enter") this.#step();
    else if (this.#revealed) return false;
    else return this.question.press(key);
    return true;
  }

  #step() {
    if (this.#revealed) this.#goOn();
    else this.#reveal();
  }

  #show() {
    const image = this.images[this.#place];
    const asked = this.attributes.filter(({ id }) => id in image.strengths);
    this.verdicts = Object.fromEntries(asked.map(({ id }) => [id, el("p.verdict")]));
    this.question = new Question(asked, {
      whole: asked.length === this.attributes.length,
      mayAnswer: () => !this.#revealed,
      onAnswer: () => {
        this.pace.moveOn(true);
        this.#reveal();
      },
      decorate: ({ id }) => this.verdicts[id],
    });
    this.scales = this.question.scales;
    this.question.mount(this.element, this.asked, this.slot);
    this.scales.reset();
    this.viewer.show(image);
    this.#setRevealed(false);
  }

  #reveal() {
    if (!this.scales.complete) return this.scales.pointOutMissing();
    const { strengths } = this.images[this.#place];
    for (const [id, given] of Object.entries(this.scales.strengths())) {
      const [agrees, text] = feedback(given, strengths[id]);
      this.verdicts[id].textContent = text;
      this.verdicts[id].classList.toggle("off", !agrees);
    }
    this.#setRevealed(true);
  }

  #goOn() {
    this.#place += 1;
    if (this.#place < this.images.length) this.#show();
    else this.onEnd();
  }

  #setRevealed(revealed) {
    const last = this.#place === this.images.length - 1;
    this.#revealed = this.zero.disabled = revealed;
    this.zero.hidden = this.question.single;
    this.slot.classList.toggle("locked", revealed);
    const oneKey = this.question.single ? " At the desk, one key or tap saves and moves on." : "";
    this.heading.textContent = `Practice ${this.#place + 1} of ${this.images.length}. It is not saved.${oneKey}`;
    this.note.textContent = revealed ? this.images[this.#place].note : "";
    this.next.firstChild.textContent = !revealed ? "Check" : last ? "Start rating" : "Next";
  }
}
