// Asks why nobody should rate an image.

import { dialog } from "./dialog.js";
import { button, el } from "./dom.js";

const REASONS = [
  "Blank, damaged or does not load",
  "Too dark, blurred or small to judge",
  "Not the kind of image that this project is about",
  "Private or offensive",
];

export function unusableDialog(onReason) {
  const give = (reason) => {
    if (!reason.trim()) return;
    element.close();
    other.value = "";
    onReason(reason);
  };
  const other = el("input", { maxlength: 200, "aria-label": "Another reason", placeholder: "Another reason" });
  const onsubmit = (event) => {
    event.preventDefault();
    give(other.value);
  };
  const element = dialog(
    "Why is this image unusable?",
    el("div.reasons", REASONS.map((reason, at) => button(reason, String(at + 1), () => give(reason)))),
    el("form.write", { onsubmit }, other, el("button", "Report")),
  );
  element.addEventListener("keydown", (event) => {
    const reason = REASONS[Number(event.key) - 1];
    if (reason && element.open && event.target !== other && !event.repeat) give(reason);
  });
  return element;
}
