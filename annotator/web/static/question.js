// What is asked about an image, and the means to answer it. One attribute takes one key or one tap.

import { el, UNFOCUSED } from "./dom.js";
import { formatStrength, Scales, typedStrength } from "./scales.js";

const FEW = 3; // attributes, whose descriptions fit on a phone
const TENTHS = Array.from({ length: 11 }, (_, tenth) => tenth / 10);

/** The names of the asked attributes, or what stands for them if they are many. */
function title(attributes, whole) {
  if (attributes.length > 1 && whole) return "every attribute";
  if (attributes.length > FEW) return `these ${attributes.length} attributes`;
  return attributes.map(({ name }) => name).join(" · ");
}

export class Question {
  /**
   * `whole` says that these are all of the project's attributes. With a single one, `onAnswer()`
   * follows the key or the tap that gives its strength, unless `mayAnswer()` turns that down.
   */
  constructor(attributes, { whole, onChange = () => {}, mayAnswer = () => true, onAnswer, decorate }) {
    Object.assign(this, { mayAnswer, onAnswer });
    this.ids = attributes.map(({ id }) => id);
    this.single = attributes.length === 1;
    this.brief = this.single || (!whole && attributes.length <= FEW);
    this.title = title(attributes, whole);
    this.description = this.single ? attributes[0].description : "";
    this.letters = Math.max(...attributes.map(({ name }) => name.length));
    // A long description scrolls, so that it leaves room for the image.
    this.header = this.single || !whole ? el("div.question", { tabindex: 0 }, this.wording()) : null;

    this.tenths = this.single ? TENTHS.map((strength) => this.#tenth(strength)) : [];
    const changed = () => {
      const { value } = this.scales.scales[0];
      this.tenths.forEach((tenth, place) => tenth.setAttribute("aria-pressed", TENTHS[place] === value));
      onChange();
    };
    this.scales = new Scales(attributes, changed, decorate);
    this.pad = this.single ? el("div.pad", this.tenths) : null;
    if (this.single) {
      this.scales.onRelease = onAnswer;
      // The second tap of a double one may begin too soon, and yet end late enough.
      const down = () => (this.tapCounts = this.mayAnswer());
      this.pad.addEventListener("pointerdown", down);
    }
  }

  /** The question in words, as new elements. */
  wording() {
    return [
      el("p.lead", this.single ? "How strongly does the image show" : "Give a strength for"),
      el("h2", this.title),
      this.description && el("p.written", this.description),
    ];
  }

  /** Put it into the parts of a `.work` element. */
  mount(work, headerSlot, slot) {
    headerSlot.replaceChildren(...[this.header].filter(Boolean));
    slot.replaceChildren(...[this.scales.element, this.pad].filter(Boolean));
    work.classList.toggle("single", this.single);
    work.classList.toggle("brief", this.brief);
    work.style.setProperty("--letters", this.letters);
  }

  /** Handle a key, and return whether it meant something here. */
  press(key) {
    const strength = typedStrength(key);
    if (this.single && strength !== undefined) this.#give(strength);
    // Z typed out of habit after a digit would give the next image a zero.
    else if (key === "z") this.single || this.scales.zeroTheRest();
    else return this.scales.press(key);
    return true;
  }

  #give(strength) {
    if (!this.mayAnswer()) return;
    this.scales.reset({ [this.ids[0]]: strength }, [this.ids]);
    this.onAnswer();
  }

  #tenth(strength) {
    const onclick = (event) => (this.tapCounts || !event.detail) && this.#give(strength);
    const properties = { ...UNFOCUSED, tabindex: -1, onclick };
    return el(strength >= 0.5 ? "button.counts" : "button", properties, formatStrength(strength));
  }
}
