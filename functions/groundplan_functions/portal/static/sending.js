// Sending a generated form in the background, and showing a refusal beside its fields.
import { Mistake, firstControl, h } from "./elements.js";
import { ask } from "./portal.js";

let marks = 0;
export function mark(element, message) {
  const note = h("p.error", { id: `error-${++marks}` }, message);
  const field = firstControl(element);
  element.insertBefore(note, element.querySelector(":scope > [id$=-notes]"));
  field?.setAttribute("aria-invalid", "true");
  field?.setAttribute("aria-describedby", note.id);
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) Object.assign(fold, { open: true, hidden: false });
}

export function unmark(within) {
  for (const note of within.querySelectorAll("p.error")) note.remove();
  for (const field of within.querySelectorAll("[aria-invalid]")) for (const name of ["aria-invalid", "aria-describedby"]) field.removeAttribute(name);
}

// `place` gives the element of a field that the server names.
export function showRefusal(form, error, place) {
  unmark(form);
  const found = error instanceof Mistake ? [[error.element, error]] : (error.errors ?? []).map((each) => [place(each.field), each]);
  const placed = found.filter(([element]) => element);
  for (const [element, { message }] of placed) mark(element, message);
  let text = placed.length > 1 ? `${placed.length} fields need a look. Nothing was saved.` : "A field needs a look. Nothing was saved.";
  if (!placed.length || placed.length < found.length) text = error.status ? error.message : "The server did not answer. What you typed is still here; try again.";
  Object.assign(form.querySelector("#refusal"), { hidden: false, textContent: text });
  form.querySelector("[aria-invalid]")?.focus();
}

// A sign-in that was renewed in another tab has a new token.
async function renewToken() {
  const page = new DOMParser().parseFromString(await (await fetch("/catalogue")).text(), "text/html");
  document.querySelector("meta[name=csrf]").content = page.querySelector("meta[name=csrf]")?.content ?? "";
}

export function post(address, fields) {
  return ask(address, fields).catch(async (error) => {
    if (error.code !== "csrf") throw error;
    await renewToken();
    return ask(address, fields);
  });
}
