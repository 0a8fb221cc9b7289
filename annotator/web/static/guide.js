// The guide: consent, the admin's guidelines, the attributes and examples. It opens on a first visit.

import { explain, post } from "./api.js";
import { button, counted, el } from "./dom.js";
import { dialog } from "./keys.js";
import { formatStrength } from "./scales.js";

const HOW =
  "Give every attribute a strength: 0 if it is not there at all, 1 if it is fully there. " +
  "From 0.5 up you are saying that the image should get that label.";
const HOW_BY_KEYS =
  "The quickest way is one digit per attribute (7 is 0.7, F is 1), Z for “the rest are 0”, then Enter.";

function section(title, ...content) {
  return el("section", el("h3", title), ...content);
}

function example({ url, strengths, note }, attributes) {
  const given = attributes.filter(({ id }) => id in strengths);
  const lines = given.map(({ id, name }) => {
    return el(strengths[id] >= 0.5 ? "li.label" : "li", `${name} ${formatStrength(strengths[id])}`);
  });
  const picture = el("img", { src: url, alt: "An example", loading: "lazy" });
  return el("figure", picture, el("figcaption", el("ul", lines), note && el("p.written", note)));
}

export class Guide {
  #guide = null;

  /** `onStart()` follows a recorded first visit or consent. `onPractice`, if given, is offered. */
  constructor({ sender, onStart = () => {}, onPractice }) {
    Object.assign(this, { sender, onStart, onPractice });
    this.body = el("div.reading", { tabindex: 0, role: "region", "aria-label": "The guide's text" });
    this.actions = el("div.actions");
    this.message = el("p.message", { role: "alert" });
    this.element = dialog("Guide", this.body, this.message, this.actions);
    this.element.classList.add("guide");
    // Closing it any other way counts as having seen it, though never as consent.
    this.element.addEventListener("close", () => {
      if (this.#guide?.firstVisit && !this.#guide.consent) this.#begin();
    });
  }

  async openIfDue() {
    await this.#load();
    if (this.#guide?.firstVisit || this.#guide?.consent) this.#show();
  }

  async open() {
    await this.#load();
    this.#show();
  }

  async #load() {
    try {
      this.#guide = await post("/api/guide", this.sender);
      this.message.textContent = "";
    } catch (error) {
      this.message.textContent = explain(error);
    }
  }

  #show() {
    if (this.element.open || !this.element.isConnected) return;
    const start = this.#guide && this.#draw(this.#guide);
    this.element.showModal();
    (start?.disabled ? this.body : start)?.focus();
  }

  #draw({ consent, guidelines, attributes, examples, practice, firstVisit }) {
    const terms = attributes.flatMap((a) => [el("dt", a.name), el("dd.written", a.description)]);
    const described = attributes.some((attribute) => attribute.description);
    const start = button(firstVisit ? "Start rating" : "Go on", "Enter", () => this.#begin(), "primary");
    const practise = practice > 0 && this.onPractice &&
      button(`Practise on ${counted(practice, "image")}`, null, () => this.#begin(this.onPractice));
    const choices = [practise, start].filter(Boolean);
    const agree = (agreed) => choices.forEach((choice) => (choice.disabled = !agreed));
    const tick = el("input", { type: "checkbox", onchange: () => agree(tick.checked) });
    agree(!consent);

    const parts = [
      consent && section("Your consent", el("p.written", consent.text), el("label", tick, "I agree")),
      guidelines && section("Guidelines", el("p.written", guidelines)),
      section("How to rate", el("p", HOW), el("p.keyboard", HOW_BY_KEYS)),
      described && section("Attributes", el("dl.terms", terms)),
      examples.length && section("Examples", el("div.examples", examples.map((e) => example(e, attributes)))),
    ];
    this.body.replaceChildren(...parts.filter(Boolean));
    this.actions.replaceChildren(...choices);
    return start;
  }

  async #begin(then = () => {}) {
    const guide = this.#guide;
    const due = guide.firstVisit || guide.consent;
    const welcome = () => post("/api/guide/welcome", this.sender, { consent: guide.consent?.version });
    try {
      // Consent has to be on record first. Having seen the guide can follow at leisure.
      if (guide.consent) await welcome();
      else if (due) welcome().catch(() => {});
    } catch (error) {
      this.message.textContent = explain(error);
      return;
    }
    Object.assign(guide, { firstVisit: false, consent: null });
    this.element.close();
    if (due) this.onStart();
    then();
  }
}
