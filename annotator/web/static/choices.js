// An admin's yes or no for each disputed attribute. It has the same interface as `Scales`.

import { button, el } from "./dom.js";
import { caption } from "./scales.js";

export class Choices {
  #labels = {};
  #cursor = 0;

  constructor(attributes, onChange, decorate) {
    this.onChange = onChange;
    this.rows = attributes.map((attribute, place) => {
      const no = button("No", "N", () => this.#choose(place, false));
      const yes = button("Yes", "Y", () => this.#choose(place, true));
      const choice = el("div.choice", { role: "group", "aria-label": attribute.name }, no, yes);
      const name = caption(attribute, () => this.#moveTo(place));
      const element = el("div.scale", name, decorate(attribute), choice);
      return { attribute, no, yes, element };
    });
    this.element = el("div.scales", this.rows.map((row) => row.element));
  }

  /** Start over, with labels by attribute id. */
  reset(labels = {}) {
    const given = this.rows.map((row) => row.attribute.id).filter((id) => id in labels);
    this.#labels = Object.fromEntries(given.map((id) => [id, labels[id]]));
    this.#moveTo(0);
  }

  get complete() {
    return this.rows.every((row) => row.attribute.id in this.#labels);
  }

  /** By attribute id. */
  labels() {
    return this.#labels;
  }

  pointOutMissing() {
    this.#moveTo(this.rows.findIndex((row) => !(row.attribute.id in this.#labels)));
    this.rows[this.#cursor].element.classList.add("missing");
  }

  /** Handle a key, and return whether it meant something here. */
  press(key) {
    const label = { y: true, 1: true, n: false, 0: false }[key];
    const step = { arrowup: -1, arrowdown: 1 }[key];
    if (label !== undefined) this.#choose(this.#cursor, label);
    else if (step) this.#moveTo(this.#cursor + step);
    else return false;
    return true;
  }

  #choose(place, label) {
    this.#labels[this.rows[place].attribute.id] = label;
    this.#moveTo(place + 1);
  }

  #moveTo(place) {
    this.#cursor = Math.min(Math.max(place, 0), this.rows.length - 1);
    this.rows.forEach(({ attribute, no, yes, element }, at) => {
      element.classList.toggle("current", at === this.#cursor);
      element.classList.remove("missing");
      no.setAttribute("aria-pressed", this.#labels[attribute.id] === false);
      yes.setAttribute("aria-pressed", this.#labels[attribute.id] === true);
    });
    this.onChange();
  }
}
