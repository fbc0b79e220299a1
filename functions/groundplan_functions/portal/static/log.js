// Follows a log (`pre[data-log]` names its address), colours its lines, and finds its errors.
// A button with data-to-error goes to the next error.
import { h } from "./elements.js";
import { ask, pause, seen } from "./portal.js";

const ESCAPES = /\x1b\[[0-9;]*[A-Za-z]/g;
// The engine runs without colour, so a line is told by its words. The first match counts.
const TONES = [
  ["log-error", /^(│ )?Error: /],
  ["log-warning", /^(│ )?Warning: /],
  ["log-removal", /^ {2}(destroy|replace) +\S|: (Destroying\.\.\.|Destruction complete|Deleted\.|\w+ errored after )|^Policy \S+: deny/],
  ["log-change", /^ {2}change +\S|: (Modifying\.\.\.|Modifications complete)/],
  ["log-success", /^ {2}add +\S|: Creation complete|^(Apply|Destroy) complete!/],
  ["log-summary", /^Plan: /],
  ["log-quiet", /: (Refreshing state\.\.\.|Refresh complete|Still \w+\.\.\.)/],
];

function coloured(line) {
  const text = line.replace(ESCAPES, "");
  const [tone] = TONES.find(([, words]) => words.test(text)) ?? [];
  return tone ? h(`span.${tone}`, {}, text) : text;
}

// A page of the log may end inside a line, which is drawn again once the rest has come.
function writer(box) {
  let rest = "";
  return (text) => {
    if (rest) box.lastChild.remove();
    const lines = (rest + text).split(/(?<=\n)/);
    rest = lines.at(-1).endsWith("\n") ? "" : lines.at(-1);
    for (const line of lines) box.append(coloured(line));
  };
}

function scrollWithin(box, line) {
  box.scrollTop += line.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
}

async function follow(box) {
  const fold = box.closest("details");
  const write = writer(box);
  let firstError;
  for (let cursor = "", wait = 1; ; ) {
    await seen();
    while (fold && !fold.open) await new Promise((resume) => fold.addEventListener("toggle", resume, { once: true }));
    try {
      const page = await ask(`${box.dataset.log}?${new URLSearchParams({ cursor })}`);
      const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
      if (page.text) write(page.text);
      // Someone who has scrolled up is left where they are.
      if (atEnd) {
        const error = !firstError && (firstError = box.querySelector(".log-error"));
        if (error) scrollWithin(box, error);
        else box.scrollTop = box.scrollHeight;
      }
      if (page.complete) return box.classList.add("complete");
      [cursor, wait] = [page.next, page.text ? 0.3 : Math.min(wait * 1.5, 4)];
    } catch (error) {
      if (error.status < 500 && error.status !== 429) return box.append(`\n${error.message}\n`);
      wait = 5;
    }
    await pause(wait);
  }
}

let shownError;
function showNextError(box) {
  Object.assign(box.closest("details") ?? {}, { open: true });
  const errors = [...box.querySelectorAll(".log-error")];
  shownError = errors[(errors.indexOf(shownError) + 1) % errors.length];
  box.scrollIntoView({ block: "center" });
  if (!shownError) return Object.assign(box, { scrollTop: box.scrollHeight }).focus();
  scrollWithin(box, shownError);
  Object.assign(shownError, { tabIndex: -1 }).focus({ preventScroll: true });
}

document.querySelectorAll("[data-log]").forEach(follow);

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-to-error]")) showNextError(document.querySelector("[data-log]"));
});
