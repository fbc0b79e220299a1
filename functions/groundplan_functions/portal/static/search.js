// The search field at the top shows the results of /search while you type. The arrow keys move through them.

const form = document.querySelector(".find");
const field = form.querySelector("input");
const panel = form.querySelector(".found");
let request = new AbortController();
let shown = Promise.resolve();

async function show(signal) {
  await new Promise((resume) => setTimeout(resume, 150));
  const reply = await fetch(`/search?${new URLSearchParams({ q: field.value })}`, { signal });
  const found = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("found");
  panel.replaceChildren(...(found?.children ?? []));
  panel.hidden = !found || !form.matches(":focus-within");
  form.querySelector("[aria-live]").textContent = `${panel.querySelectorAll("a").length} results`;
}

field.addEventListener("input", () => {
  request.abort();
  request = new AbortController();
  if (!field.value.trim()) return void (panel.hidden = true);
  const { signal } = request;
  // After a failure, Enter leads to the page of results, which says what went wrong.
  shown = show(signal).catch(() => (panel.hidden ||= !signal.aborted));
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await shown;
  const first = !panel.hidden && panel.querySelector("a");
  first ? first.click() : form.submit();
});

form.addEventListener("keydown", async (event) => {
  if (event.key === "Escape") {
    panel.hidden = true;
    field.focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  // Typing after an arrow key goes on in the field.
  if (/^(.|Backspace)$/.test(event.key) && !event.ctrlKey && !event.metaKey) field.focus();
  if (!step) return;
  event.preventDefault();
  await shown;
  const stops = panel.hidden ? [field] : [field, ...panel.querySelectorAll("a")];
  stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus();
});

// Safari gives a link no focus when it is clicked, so the field must keep it.
panel.addEventListener("mousedown", (event) => event.preventDefault());
form.addEventListener("focusout", ({ relatedTarget }) => (panel.hidden ||= !form.contains(relatedTarget)));

document.addEventListener("keydown", (event) => {
  if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.focus();
    field.select();
  }
});
