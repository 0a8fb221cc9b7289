// The rating desk. An answer goes into the outbox and the next image shows at once.

import { explain, post } from "./api.js";
import { Courier } from "./courier.js";
import { button, el } from "./dom.js";
import { Guide } from "./guide.js";
import { keysDialog, listenToKeys, STRENGTH_KEYS } from "./keys.js";
import { Outbox } from "./outbox.js";
import { Practice } from "./practice.js";
import { legend, Scales } from "./scales.js";
import { Status } from "./status.js";
import { Trail } from "./trail.js";
import { unusableDialog } from "./unusable.js";
import { Viewer, ZOOM_KEYS } from "./viewer.js";

const POLL_MS = 3000;
const KEYS = [
  ...STRENGTH_KEYS,
  [["Z"], "Zero for every attribute that has no strength yet"],
  [["Backspace"], "Clear the last strength"],
  [["Enter"], "Save, and show the next image"],
  [["B"], "Back to the previous image, to change your answer"],
  [["S"], "Skip this image for good"],
  [["U"], "Report it as unusable"],
  ...ZOOM_KEYS,
  [["G"], "The guide, with descriptions and examples"],
];

export default class RatingDesk {
  #waitingFor = null; // the reason in the latest hand; undefined if that had images
  #image = null;
  #shownAt = null; // null until the image is on the screen
  #questions = null; // the attributes on the scales, as JSON
  #practice = null;

  constructor({ project, sender, name }, signal) {
    Object.assign(this, { sender, signal });
    this.trail = new Trail(project, sender);
    this.viewer = new Viewer(signal);
    this.courier = new Courier({
      outbox: new Outbox(project, sender),
      sender,
      signal,
      onReceipts: (receipts) => this.#takeReceipts(receipts),
      onHand: () => this.#takeHand(),
      onTrouble: () => this.#render(),
    });
    this.#build(name);
    listenToKeys(this.element, signal, (key) => this.#press(key));
    // Asking while there is an image would renew its lease for someone who has walked away.
    const poll = setInterval(() => this.#image || document.hidden || this.courier.sync(), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(poll));
    addEventListener("beforeunload", (e) => this.courier.unsaved && e.preventDefault(), { signal });
    this.#render();
    this.guide.openIfDue().then(() => this.courier.sync());
  }

  #build(name) {
    const press = (key) => () => this.#press(key);
    this.buttons = {
      back: button("Back", "B", press("b")),
      skip: button("Skip", "S", press("s")),
      unusable: button("Unusable", "U", press("u")),
      zero: button("Rest to 0", "Z", press("z")),
      save: button("Save", "Enter", press("enter"), "primary"),
    };
    const { back, skip, unusable, zero, save } = this.buttons;
    this.slot = el("div.slot");
    const actions = el("div.rows", el("div.actions", back, skip, unusable), el("div.actions", zero, save));
    this.work = el("div.work", this.viewer.element, el("div.panel", legend(), this.slot, actions));
    this.message = el("p.message", { role: "alert" });
    this.status = new Status(name, { onBack: press("b"), onGuide: press("g"), onKeys: press("?") });

    this.help = keysDialog(KEYS);
    this.reasons = unusableDialog((reason) => this.#pass({ unusable: reason }));
    this.guide = new Guide({
      sender: this.sender,
      onConsent: () => this.courier.sync(),
      onPractice: () => this.#practise(),
    });
    this.guide.element.addEventListener("close", () => this.#restartClock());
    const dialogs = [this.help, this.reasons, this.guide.element];
    const { wait, footer } = this.status;
    this.element = el("div.screen.rating", this.work, wait, this.message, footer, dialogs);
  }

  #takeReceipts(receipts) {
    for (const { image, refusal } of receipts.filter((receipt) => receipt.refusal)) {
      this.message.textContent = `An answer was not saved. ${refusal}`;
      if (this.trail.revisited?.image.id !== image) this.trail.forget(image);
    }
    this.#render();
  }

  #takeHand() {
    const reason = this.courier.hand.wait?.reason;
    const consentChanged = reason === "consent" && this.#waitingFor === undefined;
    if (consentChanged) this.guide.openIfDue();
    this.#waitingFor = reason;
    // An image that has left the hand may still be rated, unless the rater has to stop.
    const stopped = ["consent", "excluded", "study_complete"].includes(reason);
    // One that never loaded was taken back, because it was removed or its file is lost.
    const held = this.courier.hand.images.some(({ id }) => id === this.#image?.id);
    const withdrawn = !held && this.#shownAt === null;
    if (!this.#image || ((stopped || withdrawn) && !this.trail.stepsBack)) this.#show();
    this.viewer.prefetch(this.courier.upcoming);
    this.#render();
  }

  /** Show an earlier `{ image, strengths }`, or else the next image of the hand. */
  #show(earlier) {
    const image = (this.#image = earlier?.image ?? this.courier.upcoming[0] ?? null);
    this.#shownAt = null;
    if (!image) return this.#render();
    const attributes = this.courier.hand.attributes.filter(({ id }) => image.asks.includes(id));
    if (JSON.stringify(attributes) !== this.#questions) {
      this.#questions = JSON.stringify(attributes);
      this.scales = new Scales(attributes, () => this.#renderButtons());
      this.slot.replaceChildren(this.scales.element);
      this.element.style.setProperty("--letters", Math.max(...attributes.map(({ name }) => name.length)));
    }
    this.scales.reset(earlier?.strengths);
    const onShown = () => {
      this.#shownAt = performance.now();
      this.#renderButtons();
    };
    this.viewer.show(image, onShown, () => this.#image === image && this.courier.sync());
    this.#render();
  }

  /** Time spent on the guide or on practice is not time spent on this image. */
  #restartClock() {
    this.#shownAt &&= performance.now();
  }

  #press(key) {
    if (key === "?") this.help.showModal();
    else if (key === "g") this.guide.open();
    else if (this.#practice) return this.#practice.press(key);
    else if (key === "b") this.#goBack();
    else if (key === "s") this.#pass({});
    else if (key === "u") this.#canPass && this.reasons.showModal();
    else if (this.#shownAt === null) return false;
    else if (key === "enter") this.#save();
    else if (key === "z") this.scales.zeroTheRest();
    else return this.viewer.zoom.press(key) || this.scales.press(key);
    return true;
  }

  #save() {
    if (!this.scales.complete) return this.scales.pointOutMissing();
    const strengths = this.scales.strengths();
    const seconds = Math.round(performance.now() - this.#shownAt) / 1000;
    const unchanged = JSON.stringify(this.trail.revisited?.strengths) === JSON.stringify(strengths);
    if (unchanged || this.#send({ strengths, seconds })) {
      this.#show(this.trail.forward({ image: this.#image, strengths }));
    }
  }

  get #canPass() {
    return Boolean(this.#image) && !this.trail.stepsBack;
  }

  #pass(answer) {
    if (this.#canPass && this.#send(answer)) this.#show(this.trail.forward());
  }

  /** Whether the answer is safe in the outbox. */
  #send(answer) {
    try {
      this.courier.submit({ image: this.#image.id, ...answer });
    } catch {
      this.message.textContent = "This browser's storage is full or blocked, so nothing can be saved.";
      return false;
    }
    this.message.textContent = "";
    return true;
  }

  #goBack() {
    if (!this.trail.canGoBack || !this.courier.hand) return;
    const draft = this.#image && { image: this.#image, strengths: this.scales.strengths() };
    this.#show(this.trail.back(draft));
  }

  async #practise() {
    const end = () => {
      this.#practice?.element.remove();
      this.#practice = null;
      this.#restartClock();
      this.#render();
    };
    try {
      const { images, attributes } = await post("/api/guide/practice", this.sender);
      end();
      if (!images.length) return;
      this.#practice = new Practice({ images, attributes, signal: this.signal, onEnd: end });
      this.work.before(this.#practice.element);
    } catch (error) {
      this.message.textContent = explain(error);
    }
    this.#render();
  }

  #render() {
    this.work.hidden = Boolean(this.#practice) || !this.#image;
    this.status.wait.hidden = Boolean(this.#practice || this.#image);
    const { hand, trouble, unsaved } = this.courier;
    this.status.update({ hand, trouble, unsaved, trail: this.trail });
    this.#renderButtons();
  }

  #renderButtons() {
    const { back, skip, unusable, zero, save } = this.buttons;
    const shown = this.#shownAt !== null;
    back.disabled = !this.trail.canGoBack;
    skip.disabled = unusable.disabled = !this.#canPass;
    zero.disabled = !shown || this.scales.complete;
    save.classList.toggle("early", !shown || !this.scales.complete);
    this.slot.classList.toggle("locked", !shown);
  }
}
