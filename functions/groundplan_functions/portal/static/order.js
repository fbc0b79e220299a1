// The form that orders a blueprint's instance, or changes one. It sends every value that is set, and no default.
import { ask } from "./portal.js";
import { post, showRefusal, unmark } from "./sending.js";
import { parse, write } from "./values.js";
import { KEPT, Variable, underHeadings } from "./variables.js";

const form = document.querySelector("#order-form");
const control = (name) => form.querySelector(`[name="${CSS.escape(name)}"]`);
// What was typed, in case a version that lacks the variable is looked at in between.
const typed = new Map();
let model, loading;
let variables = new Map();

function draw(next) {
  for (const [name, variable] of variables) {
    if (variable.isChanged) typed.set(name, variable.read());
    else typed.delete(name);
  }
  model = next;
  variables = new Map();
  for (const field of model.fields) {
    const own = model.own[field.name];
    const stored = !Object.hasOwn(model.own, field.name) ? null : own === null ? KEPT : { value: parse(own) };
    variables.set(field.name, new Variable(field, [], stored, typed.has(field.name) ? typed.get(field.name) : stored));
  }
  form.querySelector("#main-variables .rows").replaceChildren(...underHeadings([...variables.values()]));
  form.querySelector("#main-variables").hidden = !variables.size;
}

function place(field) {
  const [, name, path] = /^blueprint\.variables\.([^.[]*)(.*)$/s.exec(field) ?? [];
  if (name) return variables.get(name)?.find(path);
  if (/parents$/.test(field)) return form.querySelector("[data-field=parents]");
  return control(field)?.parentElement;
}

async function reload() {
  const address = new URL(location.href);
  address.searchParams.set("version", control("version").value);
  const mine = (loading = ask(address));
  try {
    const next = await mine;
    if (mine === loading) draw(next);
  } catch (error) {
    control("version").value = model.version;
    showRefusal(form, error, place);
  }
}

function body() {
  const values = new Map();
  for (const [name, variable] of variables) {
    const setting = variable.read();
    if (setting && setting !== KEPT) values.set(name, setting.value);
  }
  const parents = [...form.querySelectorAll("[name=parents]")].map((box) => box.value).filter(Boolean);
  const fields = { name: form.dataset.blueprint, version: model.version, instance: control("instance").value.trim(), parents, variables: values };
  return write(new Map(Object.entries(fields)));
}

async function send(event) {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  try {
    await loading?.catch(() => {});
    location.assign((await post(location.href, { body: body(), tag: form.dataset.tag, reason: control("reason").value })).next);
  } catch (error) {
    showRefusal(form, error, place);
    form.ariaBusy = "false";
  }
}

if (form) {
  draw(JSON.parse(document.querySelector("#form-model").textContent));
  form.addEventListener("input", ({ target }) => {
    unmark(target.closest(".attribute, .item, .variable, [data-field], .field") ?? target);
    if (target.name === "version") reload();
  });
  // Enter in a field would send the order before the form is filled in.
  form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input, select") && event.preventDefault());
  form.addEventListener("mistake", ({ detail }) => showRefusal(form, detail, place));
  form.addEventListener("submit", send);
  addEventListener("pageshow", ({ persisted }) => persisted && (form.ariaBusy = "false"));
}
