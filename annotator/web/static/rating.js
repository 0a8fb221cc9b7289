// The rating desk. An answer goes into the outbox and the next image shows at once.

import { explain, SignedOut } from "./api.js";
import { Courier } from "./courier.js";
import { button, counted, el } from "./dom.js";
import { keysDialog, listenToKeys, STRENGTH_KEYS } from "./keys.js";
import { Outbox } from "./outbox.js";
import { legend, Scales } from "./scales.js";
import { Viewer } from "./viewer.js";

const POLL_MS = 3000;
const TRAIL_LENGTH = 50;
const KEYS = [
  ...STRENGTH_KEYS,
  [["Z"], "Zero for every attribute that has no strength yet"],
  [["Backspace"], "Clear the last strength"],
  [["Enter"], "Save, and show the next image"],
  [["B"], "Back to the previous image, to change your answer"],
  [["S"], "Skip this image for good"],
];

export default class RatingDesk {
  #reply = null; // the server's latest word
  #trouble = null; // why the latest exchange failed
  #answered = new Set(); // image ids: a reply may have left the server before the answer came
  #trail = []; // { image, strengths } of the latest ratings, for going back
  #stepsBack = 0;
  #draft = null; // { image, strengths } that going back interrupted
  #image = null;
  #shownAt = null; // null until the image is on the screen

  constructor({ project, sender, name }, signal) {
    this.outbox = new Outbox(project, sender);
    this.viewer = new Viewer(signal);
    this.#build(name);
    this.courier = new Courier({
      outbox: this.outbox,
      sender,
      signal,
      onReply: (reply) => this.#receive(reply),
      onTrouble: (error) => {
        this.#trouble = error;
        this.#render();
      },
    });
    listenToKeys(this.element, signal, (key) => this.#press(key));
    // Asking while there is an image would renew its lease for someone who has walked away.
    const poll = setInterval(() => this.#image || document.hidden || this.courier.send(), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(poll));
    addEventListener("beforeunload", (e) => this.#unsaved && e.preventDefault(), { signal });
    this.#render();
    this.courier.send();
  }

  #build(name) {
    this.buttons = {
      back: button("Back", "B", () => this.#goBack()),
      skip: button("Skip", "S", () => this.#skip()),
      zero: button("Rest to 0", "Z", () => this.#press("z")),
      save: button("Save", "Enter", () => this.#save(), "primary"),
    };
    this.help = keysDialog(KEYS);
    this.scalesSlot = el("div.slot");
    this.message = el("p.message", { role: "alert" });
    this.waitText = el("p");
    this.waitBack = button("Back to my last rating", "B", () => this.#goBack());
    this.inboxLinks = [el("a.inbox", { href: "/discuss" }), el("a.primary", { href: "/discuss" })];
    this.progress = el("span.progress");
    this.saved = el("span.saved", { role: "status" });
    const actions = el("div.actions", Object.values(this.buttons));
    const panel = el("div.panel", legend(), this.scalesSlot, actions);
    this.work = el("div.work", this.viewer.element, panel);
    this.wait = el("div.wait", this.waitText, el("div.actions", this.waitBack, this.inboxLinks[1]));
    const keys = button("Keys", "?", () => this.help.showModal(), "quiet.keyboard");
    const who = el("span.who", name);
    const footer = el("footer", who, this.progress, this.saved, this.inboxLinks[0], keys);
    this.element = el("div.screen.rating", this.work, this.wait, this.message, footer, this.help);
  }

  get #unsaved() {
    return this.outbox.answers().length;
  }

  #receive(reply) {
    const attributesChanged = JSON.stringify(reply.attributes) !== this.attributesJson;
    this.#reply = reply;
    this.#trouble = null;
    if (attributesChanged) {
      const given = this.scales?.strengths();
      this.attributesJson = JSON.stringify(reply.attributes);
      this.scales = new Scales(reply.attributes, () => this.#render());
      this.scalesSlot.replaceChildren(this.scales.element);
      this.scales.reset(given);
    }
    const refusal = reply.receipts.find((receipt) => receipt.refusal)?.refusal;
    if (refusal) this.message.textContent = `An answer was not saved. ${refusal}`;
    if (!this.#unsaved) this.#answered.clear(); // the server now knows all that we know
    if (!this.#image) this.#show(this.#upcoming()[0]);
    this.viewer.prefetch(this.#upcoming());
    this.#render();
  }

  #upcoming() {
    const waiting = this.outbox.answers().map((entry) => entry.answer.image);
    const done = new Set([...this.#answered, ...waiting]);
    return this.#reply.images.filter((image) => !done.has(image.id));
  }

  #show(image, strengths) {
    this.#image = image ?? null;
    this.#shownAt = null;
    this.scales.reset(strengths);
    if (!image) return;
    this.viewer.show(image, () => {
      this.#shownAt = performance.now();
      this.#render();
    });
  }

  #press(key) {
    if (key === "?") this.help.showModal();
    else if (key === "b") this.#goBack();
    else if (key === "s") this.#skip();
    else if (this.#shownAt === null) return false;
    else if (key === "enter") this.#save();
    else if (key === "z") this.scales.zeroTheRest();
    else return this.scales.press(key);
    return true;
  }

  #save() {
    if (this.#shownAt === null) return;
    if (!this.scales.complete) return this.scales.pointOutMissing();
    const rating = { image: this.#image, strengths: this.scales.strengths() };
    const seconds = Math.round(performance.now() - this.#shownAt) / 1000;
    if (this.#stepsBack) {
      const earlier = this.#trail.at(-this.#stepsBack);
      const changed = JSON.stringify(earlier.strengths) !== JSON.stringify(rating.strengths);
      if (changed && !this.#send({ strengths: rating.strengths, seconds })) return;
      earlier.strengths = rating.strengths;
      this.#stepsBack -= 1;
    } else {
      if (!this.#send({ strengths: rating.strengths, seconds })) return;
      this.#trail = [...this.#trail, rating].slice(-TRAIL_LENGTH);
    }
    this.#goOn();
  }

  #skip() {
    if (this.#image && !this.#stepsBack && this.#send({})) this.#goOn();
  }

  /** Whether the answer is safe in the outbox. */
  #send(answer) {
    try {
      this.outbox.add({ image: this.#image.id, ...answer });
    } catch {
      this.message.textContent = "This browser's storage is full or blocked, so nothing can be saved.";
      return false;
    }
    this.message.textContent = "";
    this.#answered.add(this.#image.id);
    this.courier.send();
    return true;
  }

  #goBack() {
    if (this.#stepsBack === this.#trail.length) return;
    if (!this.#stepsBack && this.#image) {
      this.#draft = { image: this.#image, strengths: this.scales.strengths() };
    }
    this.#stepsBack += 1;
    this.#goOn();
  }

  #goOn() {
    const next = this.#stepsBack ? this.#trail.at(-this.#stepsBack) : this.#draft;
    if (!this.#stepsBack) this.#draft = null;
    this.#show(next?.image ?? this.#upcoming()[0], next?.strengths);
    this.#render();
  }

  #render() {
    const reply = this.#reply;
    const unsaved = this.#unsaved;
    const trouble = this.#trouble && explain(this.#trouble);
    this.work.hidden = !this.#image;
    this.wait.hidden = Boolean(this.#image);
    this.waitText.textContent = trouble ?? (unsaved ? null : reply?.wait?.text) ?? "Fetching images…";
    this.waitBack.hidden = !this.#trail.length;

    const { back, skip, zero, save } = this.buttons;
    back.disabled = this.#stepsBack === this.#trail.length;
    skip.disabled = this.#stepsBack > 0;
    zero.disabled = this.#shownAt === null || this.scales.complete;
    save.classList.toggle("early", this.#shownAt === null || !this.scales.complete);
    this.scalesSlot.inert = this.#shownAt === null;

    const rated = reply ? `${reply.rated.toLocaleString("en")} rated` : "";
    this.progress.textContent = this.#stepsBack ? `${counted(this.#stepsBack, "image")} back` : rated;
    this.saved.classList.toggle("trouble", Boolean(trouble));
    const saved = this.#savedText(unsaved, trouble);
    if (this.saved.textContent !== saved) this.saved.textContent = saved;
    for (const link of this.inboxLinks) {
      link.hidden = !reply?.discussions;
      link.textContent = `${reply?.discussions} to discuss`;
    }
  }

  #savedText(unsaved, trouble) {
    if (!trouble) return unsaved ? "Saving…" : "All saved";
    if (!unsaved) return trouble;
    const next = this.#trouble instanceof SignedOut ? "" : " Trying again.";
    return `${counted(unsaved, "answer")} not saved yet, but kept in this browser. ${trouble}${next}`;
  }
}
