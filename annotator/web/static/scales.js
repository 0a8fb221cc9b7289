// One scale from 0 to 1 per attribute. A scale has no value until someone gives it one.

import { el, UNFOCUSED } from "./dom.js";

const STEPS = 20;

export const formatStrength = (value) => String(Number(value.toFixed(2)));

export function legend() {
  const ends = [["0", "not at all"], ["0.5", "just counts"], ["1", "fully"]];
  return el("div.legend", ends.map(([at, words]) => el("span", el("b", at), ` ${words}`)));
}

class Scale {
  value = null;

  constructor(attribute, onTouch, extra) {
    this.attribute = attribute;
    const clear = () => {
      this.set(null);
      onTouch();
    };
    const title = `Clear ${attribute.name}`;
    this.readout = el("button.readout", { ...UNFOCUSED, tabindex: -1, title, onclick: clear });
    this.track = el(
      "div.track",
      {
        role: "slider",
        tabindex: 0,
        "aria-label": attribute.name,
        "aria-valuemin": 0,
        "aria-valuemax": 1,
        onfocus: onTouch,
        onpointerdown: (event) => {
          if (event.button !== 0) return;
          this.track.setPointerCapture(event.pointerId);
          this.#follow(event, onTouch);
        },
        onpointermove: (event) => {
          if (this.track.hasPointerCapture(event.pointerId)) this.#follow(event, onTouch);
        },
      },
      (this.rail = el("div.rail", el("div.fill"), el("div.thumb"))),
    );
    const name = el("span.name", { title: attribute.name }, attribute.name);
    const about = el("span.about", { title: attribute.description }, attribute.description);
    this.element = el("div.scale", name, about, this.readout, extra, this.track);
    this.set(null);
  }

  set(value) {
    this.value = value;
    const unset = value === null;
    this.element.classList.toggle("unset", unset);
    this.element.classList.toggle("label", !unset && value >= 0.5);
    this.element.classList.remove("missing");
    this.track.style.setProperty("--value", value ?? 0);
    this.track.setAttribute("aria-valuenow", value ?? 0);
    this.track.setAttribute("aria-valuetext", unset ? "not rated" : formatStrength(value));
    this.readout.textContent = unset ? "–" : formatStrength(value);
  }

  setNear(value) {
    this.set(Math.round(Math.min(1, Math.max(0, value)) * STEPS) / STEPS);
  }

  #follow(event, onTouch) {
    const { left, width } = this.rail.getBoundingClientRect();
    this.setNear((event.clientX - left) / width);
    onTouch();
  }
}

export class Scales {
  /** `decorate(attribute)` may give an element to show above that attribute's track. */
  constructor(attributes, onChange, decorate = () => null) {
    this.onChange = onChange;
    this.scales = attributes.map(
      (attribute, place) => new Scale(attribute, () => this.#moveTo(place), decorate(attribute)),
    );
    this.element = el("div.scales", this.scales.map((scale) => scale.element));
    this.cursor = 0;
  }

  /** Start over, empty or with strengths by attribute id. */
  reset(strengths = {}) {
    for (const scale of this.scales) scale.set(strengths[scale.attribute.id] ?? null);
    this.#moveTo(0);
  }

  get complete() {
    return this.scales.every((scale) => scale.value !== null);
  }

  /** The strengths that were given, by attribute id. */
  strengths() {
    const given = this.scales.filter((scale) => scale.value !== null);
    return Object.fromEntries(given.map((scale) => [scale.attribute.id, scale.value]));
  }

  zeroTheRest() {
    for (const scale of this.scales) if (scale.value === null) scale.set(0);
    this.onChange();
  }

  pointOutMissing() {
    for (const scale of this.scales) scale.element.classList.toggle("missing", scale.value === null);
    this.#moveTo(this.scales.findIndex((scale) => scale.value === null));
  }

  /** Whether the key was one of ours. */
  press(key) {
    // After the last attribute the cursor rests beyond it, so that one digit too many is harmless.
    const scale = this.scales[this.cursor];
    const last = this.scales.length - 1;
    const typed = /^\d$/.test(key) ? Number(key) / 10 : { f: 1, "+": 1, end: 1, home: 0 }[key];
    const nudge = { arrowleft: -1, arrowright: 1 }[key];
    if (typed !== undefined) {
      scale?.set(typed);
      this.#moveTo(Math.min(this.cursor + 1, last + 1));
    } else if (nudge) {
      const nudged = scale ?? this.scales[last];
      nudged.setNear(nudged.value === null ? 0.5 : nudged.value + nudge / STEPS);
      this.#moveTo(Math.min(this.cursor, last));
    } else if (key === "arrowup" || key === "backspace") {
      const place = Math.max(0, this.cursor - 1);
      if (key === "backspace") this.scales[place].set(null);
      this.#moveTo(place);
    } else if (key === "arrowdown") {
      this.#moveTo(Math.min(this.cursor + 1, last));
    } else {
      return false;
    }
    return true;
  }

  #moveTo(place) {
    this.cursor = place;
    this.scales.forEach(({ element }, at) => element.classList.toggle("current", at === place));
    const scale = this.scales[place];
    // A screen reader follows the focus, so it moves with the cursor once it is on a scale.
    if (this.element.matches(":focus-within")) scale?.track.focus({ preventScroll: true });
    scale?.element.scrollIntoView({ block: "nearest" });
    this.onChange();
  }
}
