// The ratings of one attribute as dots over the scale from 0 to 1, with their mean.

import { el } from "./dom.js";
import { formatStrength } from "./scales.js";

const CLOSE = 0.04; // dots nearer than this are stacked

function describe(vote) {
  const moved = vote.blind !== null && vote.blind !== vote.current;
  const before = moved ? ` (was ${formatStrength(vote.blind)})` : "";
  return `${vote.voice}: ${formatStrength(vote.current)}${before}`;
}

export function dotPlot({ votes, mean }) {
  const sorted = votes.toSorted((a, b) => a.current - b.current);
  const rows = []; // the strength of the last dot in each row
  const dots = sorted.map((vote) => {
    const free = rows.findIndex((last) => vote.current - last >= CLOSE);
    const row = free < 0 ? rows.length : free;
    rows[row] = vote.current;
    const style = `--value: ${vote.current}; --row: ${row}`;
    const number = vote.own ? "" : vote.voice.match(/\d+/)?.[0];
    return el(vote.own ? "i.dot.own" : "i.dot", { style, title: describe(vote) }, number);
  });
  const summary = `Mean ${formatStrength(mean)}. ${sorted.map(describe).join(". ")}.`;
  return el(
    "div.plot",
    { role: "img", "aria-label": summary, style: `--rows: ${rows.length}` },
    el("i.mean", { style: `--value: ${mean}` }, el("span", `mean ${formatStrength(mean)}`)),
    dots,
  );
}
