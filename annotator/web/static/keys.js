// The keyboard, and the dialog that explains it.

import { dialog } from "./dialog.js";
import { el } from "./dom.js";

/** Shift with a digit's key, unless that is how this keyboard types the digit, "+" or "?". */
function halfStep({ shiftKey, code, key }) {
  const digit = shiftKey && !/^[\d+?]$/.test(key) && code.match(/^Digit(\d)$/)?.[1];
  return digit && `shift+${digit}`;
}

/** Calls `handle(key)` with a lower-case key name. It returns whether the key meant something. */
export function listenToKeys(screen, signal, handle) {
  const onKey = (event) => {
    // A dialog that has just closed keeps the focus until the next frame.
    const [focused] = event.composedPath();
    const target = focused.closest("dialog:not([open])") ? document.body : focused;
    const pressing = ["Enter", " "].includes(event.key) && target.matches("button, a, summary");
    const typing = target.matches("input, textarea, select");
    if (pressing || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (screen.querySelector("dialog[open]")) return;
    // A held key would answer for an image that nobody has looked at.
    if (event.repeat && !event.key.startsWith("Arrow")) return event.preventDefault();
    // The top row counts as digits on keyboards, such as French ones, that need Shift for them.
    const digit = !event.shiftKey && event.code.match(/^Digit(\d)$/)?.[1];
    const shift = event.shiftKey && event.key.startsWith("Arrow") ? "shift+" : "";
    if (!handle(digit || halfStep(event) || shift + event.key.toLowerCase())) return;
    event.preventDefault();
    if (target.matches("button, a")) target.blur(); // the next Enter is meant for us
  };
  document.activeElement?.blur(); // the link that led here would take Enter for itself
  document.addEventListener("keydown", onKey, { signal });
}

/** `keys` is a list of [keys, meaning]. */
export function keysDialog(keys) {
  const rows = keys.flatMap(([names, meaning]) => [
    el("dt", names.map((name) => el("kbd", name))),
    el("dd", meaning),
  ]);
  return dialog("Keys", el("dl.keys", rows));
}

export const STRENGTH_KEYS = [
  [["0", "…", "9"], "A strength from 0 to 0.9, then on to the next attribute"],
  [["Shift", "0", "…", "9"], "The same, but 0.05 more"],
  [["F", "+"], "A full strength of 1"],
  [["←", "→"], "A little less, a little more"],
  [["↑", "↓"], "Another attribute"],
];
