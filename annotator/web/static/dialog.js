// A dialog with a title and a way to close it.

import { button, el } from "./dom.js";

export function dialog(title, ...content) {
  const close = button("Close", "Esc", () => element.close());
  const heading = el("header", el("h2", title), close);
  // A key that closes the dialog must not go on to mean something to the desk behind it.
  const onkeydown = (event) => {
    if (!element.open) return;
    event.stopPropagation();
    if (event.repeat && event.key === "Enter") event.preventDefault();
  };
  const element = el("dialog", { "aria-label": title, onkeydown }, heading, ...content);
  return element;
}
