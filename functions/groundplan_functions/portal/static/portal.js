// What works on every page:
//   data-copy='"JSON text"'   a button that copies the text
//   data-confirm="Question?"  a form that asks before it is sent
//   data-submit               a form that is sent when one of its choices changes
//   data-back                 a button that goes back
//   data-key="/"              a field that this key focuses
//   data-live="SECONDS"       with an id: the page is fetched again that often, and the element replaced
//                             if it has changed. With 0 it only follows when another one refreshes.
//                             While refreshes fail, the page says so at its top.
//   data-perishable           a live part that is hidden while refreshes fail

let toastTimer;
export function toast(text) {
  const box = document.querySelector(".toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 3000 + 50 * text.length);
}

// Resolves to the reply's JSON, or fails with the refusal's detail. With fields, it posts them.
export async function ask(address, fields) {
  const headers = { accept: "application/json" };
  if (fields) headers["x-csrf-token"] = document.querySelector("meta[name=csrf]").content;
  const request = fields ? { method: "POST", body: new URLSearchParams(fields) } : {};
  const reply = await fetch(address, { headers, ...request });
  const body = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(body.detail ?? body.message), { status: reply.status, code: body.code, errors: body.errors, body });
  return body;
}

export const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

// Resolves once the tab can be seen, so that a forgotten one costs nothing.
export async function seen() {
  while (document.hidden) await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
}

const liveParts = (root) => [...root.querySelectorAll("[data-live][id]")];
const signature = (part) => part.outerHTML.replace(/name="csrf" value="[^"]*"/g, "");
const served = new Map(liveParts(document).map((part) => [part.id, signature(part)]));

const folds = (part) => new Map([...part.querySelectorAll("details")].map((fold) => [fold.querySelector("summary").textContent, fold]));

function replace(part, fresh) {
  const fields = "input:not([type=hidden]), textarea";
  const typed = [...part.querySelectorAll(fields)].filter((field) => field.id && field.value !== field.defaultValue);
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  served.set(part.id, signature(fresh));
  const freshFolds = folds(fresh);
  for (const [title, fold] of folds(part)) if (fold.open && freshFolds.has(title)) freshFolds.get(title).open = true;
  part.replaceWith(fresh);
  for (const field of typed) Object.assign(document.getElementById(field.id) ?? {}, { value: field.value });
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (part.dataset.revision !== fresh.dataset.revision) toast("The resource's settings have just changed.");
}

// Fails with the reason, in words for the reader.
async function refresh() {
  const address = document.querySelector("[data-live-from]")?.dataset.liveFrom ?? location.href;
  const request = { headers: { "x-refresh": "1" }, redirect: "manual", signal: AbortSignal.timeout(35_000) };
  let reply, page;
  try {
    reply = await fetch(address, request);
    page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    throw new Error("The server did not answer.");
  }
  if (reply.type === "opaqueredirect") throw new Error("Your sign-in has ended. Load the page again.");
  if (!reply.ok) throw new Error(page.querySelector("[data-problem]")?.dataset.problem ?? "The server could not answer.");
  for (const fresh of liveParts(page)) {
    const part = document.getElementById(fresh.id);
    if (part && served.get(fresh.id) !== signature(fresh) && !part.querySelector(".menu[open]")) replace(part, fresh);
  }
  if (new URL(reply.url).pathname === location.pathname) document.title = page.title;
}

function showOutdated(reason, since) {
  document.body.classList.toggle("outdated", Boolean(reason));
  if (!reason) return document.getElementById("outdated")?.remove();
  const note = document.getElementById("outdated") ?? Object.assign(document.createElement("p"), { id: "outdated", className: "note warn", role: "alert" });
  const text = `This page has not been up to date since ${since.toLocaleTimeString()}. ${reason}`;
  if (note.textContent !== text) note.textContent = text;
  if (!note.isConnected) document.querySelector("main").prepend(note);
}

// It never ends, since a form that is sent in place may bring live parts later.
async function stayLive() {
  for (let failures = 0, since = new Date(); ; ) {
    const waits = liveParts(document).map((part) => Number(part.dataset.live)).filter(Boolean);
    await pause(waits.length ? Math.min(Math.min(...waits) * 2 ** Math.min(failures, 4), 60) : 1);
    await seen();
    try {
      if (waits.length) await refresh();
      [failures, since] = [0, new Date()];
      showOutdated(null);
    } catch (error) {
      failures += 1;
      showOutdated(error.message, since);
    }
  }
}

function setTheme(button) {
  const theme = button.dataset.setTheme;
  const secure = location.protocol === "https:" ? "; Secure" : "";
  document.documentElement.dataset.theme = theme;
  document.cookie = `${button.parentElement.dataset.cookie}=${theme}; Max-Age=31536000; Path=/; SameSite=Lax${secure}`;
  for (const each of button.parentElement.children) each.setAttribute("aria-pressed", each === button);
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) if (!menu.contains(target)) menu.open = false;
  const button = target.closest("button");
  if (button?.matches("[data-back]")) history.back();
  if (button?.matches("[data-set-theme]")) setTheme(button);
  if (button?.matches("[data-copy]")) {
    navigator.clipboard.writeText(JSON.parse(button.dataset.copy)).then(
      () => toast("Copied."),
      () => toast("The browser did not allow copying."),
    );
  }
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  if (event.target.closest("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const field = [...document.querySelectorAll("[data-key]")].findLast((each) => each.dataset.key === event.key);
  if (field) {
    event.preventDefault();
    field.focus();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit] :is(select, [type=checkbox], [type=radio])")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  // A double click sends once. The page stays when the reply is a download, so the form comes back.
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = "false"), 5000);
});

// An address then holds only the filters that are set.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.matches(".filters, [data-filters]")) for (const [name, value] of [...formData]) if (!value) formData.delete(name);
}, true);

toast(document.querySelector(".toast").textContent);
document.querySelector("[aria-invalid=true]")?.focus();
for (const tab of document.querySelectorAll(".tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.offsetLeft - 120;
}
stayLive();
