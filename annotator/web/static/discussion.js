// Disputes, one after another: a rater confirms or revises, and an admin decides.

import { explain, post } from "./api.js";
import { Choices } from "./choices.js";
import { dialog } from "./dialog.js";
import { button, counted, el } from "./dom.js";
import { dotPlot } from "./dotplot.js";
import { Guide } from "./guide.js";
import { keysDialog, listenToKeys, STRENGTH_KEYS } from "./keys.js";
import { legend, Scales } from "./scales.js";
import { Viewer, ZOOM_KEYS } from "./viewer.js";

const POLL_MS = 5000;
const WHOLESALE_AT_ONCE = 5000; // so many ids fit in one request
const LISTS = {
  inbox: { title: "To answer", empty: "No discussion is waiting for your answer." },
  answered: { title: "Answered", empty: "Discussions that you have answered stay here until they are judged." },
  needs_decision: { title: "To decide", decides: true, empty: "Nothing is waiting for your decision." },
  discussion: { title: "In discussion", decides: true, empty: "Nothing is under discussion." },
  extra_raters: { title: "Awaiting raters", decides: true, empty: "No dispute is waiting for extra raters." },
};
const KEYS = [
  ...STRENGTH_KEYS,
  [["Enter"], "Confirm or revise, and go to the next"],
  [["C"], "Write a comment (Enter sends it with your answer)"],
  [["J", "K"], "The next or the previous image, without answering"],
  ...ZOOM_KEYS,
  [["G"], "The guide, with descriptions and examples"],
];
const ADMIN_KEYS = [[["Y", "N"], "Decide a label"]];

export default class Discussion {
  #lists = {}; // image ids, by list
  #list = null;
  #dispute = null;
  #input = null; // Scales or Choices
  #shown = false;
  #busy = false;
  #refusal = "";
  #opening = 0; // tells a slow reply from the latest one

  constructor({ sender, name, admin }, signal) {
    this.call = (action, body) => post(`/api/disputes/${action}`, sender, body);
    this.viewer = new Viewer(signal);
    this.guide = new Guide({ sender });
    this.#build(name, admin);
    listenToKeys(this.element, signal, (key) => this.#press(key));
    const poll = setInterval(() => document.hidden || this.#refresh(), POLL_MS);
    signal.addEventListener("abort", () => clearInterval(poll));
    this.#render();
    this.#refresh();
  }

  #build(name, admin) {
    this.tabs = el("nav.tabs", { "aria-label": "Disputes" });
    this.slot = el("div.slot");
    this.comments = el("ul.comments", { "aria-label": "Comments" });
    this.text = el("textarea", {
      rows: 1,
      maxlength: 2000,
      placeholder: "Say what you see (optional)",
      "aria-label": "Your comment",
      oninput: () => this.#render(),
      onkeydown: (event) => {
        event.stopPropagation(); // Streamlit has keys of its own
        if (event.key === "Escape") this.text.blur();
        if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
        event.preventDefault();
        if (!event.repeat) this.#submit();
      },
    });
    this.buttons = {
      previous: button("Previous", "K", () => this.#step(-1)),
      next: button("Next", "J", () => this.#step(1)),
      comment: button("Comment", null, () => this.#comment()),
      submit: button("", "Enter", () => this.#submit(), "primary"),
    };
    const { previous, next, comment, submit } = this.buttons;
    const thread = el("div.thread", { tabindex: 0 }, this.slot, this.comments);
    const write = el("div.write", this.text, comment);
    const panel = el("div.panel", legend(), thread, write, el("div.actions", previous, next, submit));
    this.work = el("div.work", this.viewer.element, panel);
    this.waitText = el("p");
    const rate = el("a.primary", { href: admin ? "/rate" : "/" }, "Rate images");
    this.wait = el("div.wait", this.waitText, rate);
    this.message = el("p.message", { role: "alert" });
    this.progress = el("span.progress");
    this.help = keysDialog(admin ? [...KEYS, ...ADMIN_KEYS] : KEYS);
    const keys = button("Keys", "?", () => this.help.showModal(), "quiet.keyboard");
    const guide = button("Guide", "G", () => this.guide.open(), "quiet");
    this.wholesale = button("Decide all…", null, () => this.#offerWholesale(), "quiet");
    const who = el("span.who", name);
    const footer = el("footer", who, this.progress, el("span.saved"), this.wholesale, guide, keys);
    const parts = [this.tabs, this.work, this.wait, this.message, footer, this.help, this.guide.element];
    this.element = el("div.screen.discussion", parts);
  }

  get #ids() {
    return this.#lists[this.#list] ?? [];
  }

  get #place() {
    return this.#ids.indexOf(this.#dispute?.image.id);
  }

  async #refresh() {
    if (this.#busy) return;
    await this.#attempt(false, async () => {
      this.#lists = await this.call("lists");
      const mine = ["inbox", "needs_decision", "discussion"].find((list) => this.#lists[list]?.length);
      this.#list ??= mine ?? "inbox";
      const current = this.#dispute;
      if (!current) return this.#open(this.#ids[0]);
      const { comments } = await this.call("view", { image: current.image.id });
      if (this.#dispute === current && comments.length) this.#showComments(comments);
    });
  }

  async #open(image) {
    const opening = ++this.#opening;
    const dispute = image ? await this.call("view", { image }) : null;
    if (opening !== this.#opening) return;
    const decides = LISTS[this.#list].decides;
    const asked = (attribute) => (decides ? attribute.standing === this.#list : attribute.revisable);
    const attributes = dispute?.attributes.filter(asked) ?? [];
    this.#dispute = attributes.length ? dispute : null;
    this.#shown = false;
    this.text.value = "";
    this.text.blur();
    if (!this.#dispute) return;

    this.#input = new (decides ? Choices : Scales)(attributes, () => this.#render(), dotPlot);
    this.own = Object.fromEntries(attributes.map((a) => [a.id, a.votes.find((v) => v.own)?.current]));
    this.slot.replaceChildren(this.#input.element);
    this.#input.reset(this.own);
    this.#showComments(dispute.comments);
    this.viewer.prefetch([]);
    this.viewer.show(dispute.image, () => {
      this.#shown = true;
      this.#render();
    });
  }

  #showComments(comments) {
    const items = comments.map(({ voice, text }) => el("li", el("b", voice), el("span", text)));
    this.comments.replaceChildren(...items);
  }

  #press(key) {
    if (key === "?") this.help.showModal();
    else if (key === "g") this.guide.open();
    else if (!this.#dispute || this.#busy) return false;
    else if (key === "j" || key === "k") this.#step(key === "j" ? 1 : -1);
    else if (key === "c") this.text.focus();
    else if (key === "enter") this.#submit();
    else return this.viewer.zoom.press(key) || this.#input.press(key);
    return true;
  }

  #step(by) {
    const image = this.#ids[this.#place + by];
    if (image) this.#act(() => this.#open(image));
  }

  #submit() {
    if (!this.#shown) return;
    if (!this.#input.complete) return this.#input.pointOutMissing();
    const body = { image: this.#dispute.image.id, comment: this.text.value };
    const following = this.#ids[this.#place + 1];
    this.#act(async () => {
      if (this.#input instanceof Choices) {
        await this.call("decide", { ...body, labels: this.#input.labels() });
      } else {
        await this.call("answer", { ...body, strengths: this.#input.strengths() });
      }
      this.text.value = "";
      this.#lists = await this.call("lists");
      await this.#open(this.#ids.includes(following) ? following : this.#ids[0]);
    });
  }

  #offerWholesale() {
    const body = { images: this.#ids.slice(0, WHOLESALE_AT_ONCE), step: this.#list };
    const images = counted(body.images.length, "image");
    const decide = () => {
      question.close();
      this.#act(async () => {
        await this.call("decide-by-the-mean", body);
        this.#lists = await this.call("lists");
        await this.#open(this.#ids[0]);
      });
    };
    const question = dialog(
      `Decide ${images} by the mean?`,
      el("p", "Each disputed attribute in this list gets the label of its mean: yes from 0.5 up. " +
        "The Gallery can correct or reopen any of them, and decide a selection."),
      button(`Decide ${images}`, null, decide, "primary"),
    );
    question.addEventListener("close", () => question.remove());
    this.element.append(question);
    question.showModal();
  }

  #comment() {
    const image = this.#dispute.image.id;
    this.#act(async () => {
      await this.call("comment", { image, comment: this.text.value });
      this.text.value = "";
      this.text.blur();
      this.#showComments((await this.call("view", { image })).comments);
      this.comments.lastElementChild?.scrollIntoView({ block: "nearest" });
    });
  }

  /** Something that the person asked for. One at a time, so that a second press does nothing. */
  async #act(action) {
    if (this.#busy) return;
    this.#busy = true;
    await this.#attempt(true, action);
    this.#busy = false;
  }

  /** The failure of something `asked` for stays on the screen, whatever the polls find. */
  async #attempt(asked, action) {
    const failure = await action().then(() => "", explain);
    if (asked) this.#refusal = failure;
    this.message.textContent = this.#refusal || failure;
    this.#render();
  }

  #render() {
    this.#renderTabs();
    this.work.hidden = !this.#dispute;
    this.wait.hidden = Boolean(this.#dispute) || !this.#list;
    this.waitText.textContent = LISTS[this.#list]?.empty ?? "";
    this.progress.textContent = this.#place < 0 ? "" : `${this.#place + 1} of ${this.#ids.length}`;
    this.wholesale.hidden = !LISTS[this.#list]?.decides || this.#ids.length < 2;
    if (!this.#dispute) return;

    const { previous, next, comment, submit } = this.buttons;
    previous.disabled = this.#place <= 0;
    next.disabled = this.#place >= this.#ids.length - 1;
    comment.disabled = !this.text.value.trim();
    submit.classList.toggle("early", !this.#shown || !this.#input.complete);
    submit.firstChild.textContent = this.#submitLabel();
  }

  #submitLabel() {
    if (this.#input instanceof Choices) return "Decide";
    const same = JSON.stringify(this.#input.strengths()) === JSON.stringify(this.own);
    return same ? "Confirm" : "Revise";
  }

  #renderTabs() {
    const lists = Object.keys(LISTS).filter((list) => list in this.#lists);
    if (!this.tabs.children.length) this.tabs.append(...lists.map((list) => this.#tab(list)));
    lists.forEach((list, place) => {
      const tab = this.tabs.children[place];
      tab.firstChild.textContent = `${LISTS[list].title} (${this.#lists[list].length})`;
      tab.setAttribute("aria-pressed", list === this.#list);
    });
  }

  #tab(list) {
    const choose = () => {
      this.#list = list;
      return this.#open(this.#ids[0]);
    };
    return button("", null, () => this.#act(choose), "tab");
  }
}
