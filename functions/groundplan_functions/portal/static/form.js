// The form of a resource. It builds the body that the API would take, from what was touched and nothing else.
// It is sent in the background, so that a refusal leaves everything as it was typed.
import { editor } from "./editors.js";
import { firstControl, h } from "./elements.js";
import { ask } from "./portal.js";
import { drawProviders, findProvider, readProviders } from "./providers.js";
import { mark, post, showRefusal, unmark } from "./sending.js";
import { parse, write } from "./values.js";
import { KEPT, Variable, underHeadings } from "./variables.js";

const UNFOLDED_UP_TO = 8;
const LISTED_AT_FIRST = 12;
const NAME = { kind: "string", name: "name", placeholder: "name" };
const PASSED = { kind: "bool", name: "inherited_by_children", label: "pass down", caption: "Pass down" };
const LOCKED = { kind: "bool", name: "locked", label: "lock", caption: "Lock" };
const row = (start, ...members) => [{ kind: "object", inline: true, start, members }];
const LISTS = {
  labels: { kind: "list", noun: "label", members: [{ kind: "string" }] },
  dependency_tags: {
    kind: "list",
    noun: "tag",
    members: row('{"inherited_by_children": true}', NAME, { kind: "string", name: "value", placeholder: "value" }, PASSED, LOCKED),
  },
  dependency_configs: {
    kind: "list",
    noun: "config",
    members: row(
      '{"inherited_by_children": true}',
      NAME,
      { kind: "any", name: "value", placeholder: "value" },
      { kind: "string", name: "from_output", label: "output", placeholder: "or an output" },
      PASSED,
      LOCKED,
    ),
  },
};

const $ = (selector) => document.querySelector(selector);
const form = $("#resource-form");
const control = (name) => form.querySelector(`[name="${name}"]`);
const isNew = Boolean(form?.dataset.template);
const lists = new Map();
const touched = new Set();
// What was typed for variables that the chosen version lacks, in case another is chosen again.
const setAside = new Map();
let model, drawnParents, loading, showsAll, leaving;
let variables = new Map();

function storedSetting(name) {
  if (Object.hasOwn(model.references, name)) return { reference: model.references[name] };
  if (Object.hasOwn(model.secret_references, name)) return { secret: model.secret_references[name] };
  if (!Object.hasOwn(model.own, name)) return null;
  return model.own[name] === null ? KEPT : { value: parse(model.own[name]) };
}

const dropped = () => Object.keys({ ...model.own, ...model.references, ...model.secret_references }).filter((name) => !variables.has(name));

const sourcesOf = ({ sources, fields }) => [...sources, ...fields.flatMap(({ choices }) => choices)];

// An output that was picked under other parents may be another environment's. One of an ancestor still holds.
function dropLapsedReferences(next) {
  const wasOffered = (id) => sourcesOf(model).some((each) => each.id === id);
  const isAncestor = (id) => sourcesOf(next).some((each) => each.id === id && each.is_ancestor);
  const lapsed = [...setAside.keys()].filter((name) => {
    const source = setAside.get(name)?.reference?.resource;
    return wasOffered(source) && !isAncestor(source);
  });
  for (const name of lapsed) setAside.delete(name);
  $("#lapsed").hidden = !lapsed.length;
  $("#lapsed p").textContent = `The parents have changed, so choose the output again for: ${lapsed.join(", ")}.`;
}

function draw(next) {
  for (const [name, variable] of variables) {
    if (variable.isChanged) setAside.set(name, variable.read());
    else setAside.delete(name);
  }
  if (model && drawnParents !== String(parents())) dropLapsedReferences(next);
  drawnParents = String(parents());
  model = next;
  variables = new Map();
  for (const field of model.fields) {
    const stored = storedSetting(field.name);
    variables.set(field.name, new Variable({ ...field, takesSecret: model.reads_secrets && !field.unique && !field.derive }, model.sources, stored, setAside.has(field.name) ? setAside.get(field.name) : stored));
  }
  const all = [...variables.values()].sort((a, b) => (model.is_curated ? 0 : b.isRequired - a.isRequired));
  const optional = all.filter((each) => !(model.is_curated || each.isProminent));
  const first = [...all.filter((each) => !optional.includes(each)), ...(optional.length <= UNFOLDED_UP_TO ? optional.splice(0) : [])];
  for (const [id, group, folded] of [["#main-variables", first, false], ["#optional-variables", optional, true]]) {
    $(`${id} .rows`).replaceChildren(...(folded ? group.map((each) => each.draw(true)) : underHeadings(group)));
    $(id).hidden = !group.length;
  }
  $("#dropped").hidden = !dropped().length;
  $("#dropped p").textContent = `Version ${model.version} lacks or hides these variables, so their values are removed: ${dropped().join(", ")}.`;
  $("#inherited-tags").replaceChildren(
    ...model.inherited_tags.map(({ name, value, source, locked }) =>
      h("li.row", {}, h("code", {}, `${name} = ${value}`), h("span.badge.inherited", {}, locked ? `${source}, locked` : source)),
    ),
  );
  drawIntegrations();
  drawProviders(model.providers);
  drawApproval();
  search();
  summarize();
}

// The parents decide whether the first plan waits.
function drawApproval() {
  if (!$("#approval-hint")) return;
  $("button[value=provision]").textContent = model.approval_required ? "Create and plan" : "Create and apply";
  $("#approval-hint").textContent = model.approval_required
    ? "Nothing is made until the plan is approved, by an owner or by a policy."
    : "Approval is off here. The plan is applied at once, and nobody reviews it first.";
}

const integrations = () => [...form.querySelectorAll("[name=integrations]:checked")].map((box) => box.value);

function drawIntegrations() {
  const chosen = touched.has("integrations") ? integrations() : model.chosen_integrations;
  const boxes = model.integrations.map(({ name, description }) =>
    h("label.check", {}, h("input", { type: "checkbox", name: "integrations", value: name, checked: chosen.includes(name) }), name, h("span.hint", {}, description)),
  );
  $("#integrations").replaceChildren(...(boxes.length ? boxes : [h("p.muted", {}, "None can be used here.")]));
}

function search() {
  const words = $("#optional-variables [type=search]").value.toLowerCase().split(/\s+/).filter(Boolean);
  const optional = [...variables.values()].filter((each) => each.element.matches("details"));
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  let shown = 0;
  optional.forEach((each, at) => {
    const { name, description } = each.field;
    const wanted = words.length ? has(`${name} ${description}`) : showsAll || at < LISTED_AT_FIRST || each.isChanged;
    each.element.hidden = !wanted;
    shown += Boolean(wanted);
  });
  // A match in the name comes before one in the description.
  $("#optional-variables .rows").append(...optional.sort((a, b) => has(b.field.name) - has(a.field.name)).map((each) => each.element));
  $("#optional-variables [role=status]").textContent = shown ? `${shown} of ${optional.length}` : "No variable matches.";
  $("#optional-variables footer button").hidden = shown === optional.length;
}

function summarize() {
  const changed = [...variables.values()].filter((each) => each.isChanged);
  const reveal = (each) => (event) => {
    event.preventDefault();
    firstControl(each.find(""))?.focus();
  };
  const items = [
    ...[...touched].map((name) => h("li", {}, { expires_at: "expiry", protected: "protection" }[name] ?? name.replace(/^dependency_|^run_options\./, "").replace("_", " "))),
    ...changed.map((each) => h("li", {}, h("a", { href: `#${each.element.id}`, onclick: reveal(each) }, h("code", {}, each.field.name)))),
  ];
  $("#touched").replaceChildren(...(items.length ? items : [h("li.muted", {}, isNew ? "Nothing yet. What you leave alone keeps following its source." : "None yet.")]));
  $("#integration-names").textContent = integrations().join(", ");
  const counts = [...lists].map(([name, list]) => [LISTS[name].noun, list.element.querySelectorAll(":scope > .items > *").length]);
  counts.push(["inherited tag", model.inherited_tags.length]);
  $("#list-counts").textContent = counts.filter(([, count]) => count).map(([noun, count]) => `${count} ${noun}${count > 1 ? "s" : ""}`).join(", ");
}

const parents = () => [...form.querySelectorAll("[name=parents]")].map((box) => box.value).filter(Boolean);

// Other parents or another version mean other variables and other inherited values.
async function reload() {
  const query = new URLSearchParams([["version", control("version")?.value ?? ""], ...parents().map((id) => ["parents", id])]);
  const mine = (loading = ask(`${location.pathname}?${query}`));
  try {
    const next = await mine;
    if (mine === loading) draw(next);
  } catch (error) {
    if (control("version")) control("version").value = model.version ?? "";
    refuse(error);
  }
}

function readList(name) {
  const items = lists.get(name).read();
  for (const item of name === "labels" ? [] : items) {
    if (!item.get("from_output")) item.delete("from_output");
    else if (item.get("value") === "") item.delete("value");
  }
  return items;
}

function setRunOption(sent, name, text) {
  if (!sent.has("run_options")) sent.set("run_options", new Map());
  sent.get("run_options").set(name, /^[1-9]\d*$/.test(text) ? parse(text) : text || null);
}

function body() {
  const sent = new Map(isNew ? [["template", form.dataset.template], ["name", ""], ["parents", parents()]] : []);
  if (model.version && isNew) sent.set("version", model.version);
  for (const name of touched) {
    const value = control(name)?.value;
    if (lists.has(name)) sent.set(name, readList(name));
    else if (name === "integrations") sent.set(name, integrations());
    else if (name === "providers") sent.set(name, readProviders());
    else if (name === "protected" || name === "relocate") sent.set(name, control(name).checked);
    else if (name === "expires_at") sent.set(name, value ? new Date(Date.now() + value * 86400e3).toISOString() : null);
    else if (name === "workspace") sent.set(name, value.trim() || "default");
    else if (name.startsWith("run_options.")) setRunOption(sent, name.split(".")[1], value.trim());
    else if (name === "storage_path") sent.set(name, value.trim() || null);
    else if (name !== "parents") sent.set(name, name === "name" ? value.trim() : value);
  }
  const [values, references, secrets, unset] = [new Map(), new Map(), new Map(), dropped()];
  for (const [name, variable] of variables) {
    if (!variable.isChanged) continue;
    const setting = variable.read();
    if (!setting) unset.push(name);
    else if (setting.reference) references.set(name, new Map(Object.entries(setting.reference)));
    else if (setting.secret) secrets.set(name, new Map(Object.entries(setting.secret)));
    else values.set(name, setting.value);
  }
  if (values.size) sent.set("variables", values);
  if (references.size) sent.set("references", references);
  if (secrets.size) sent.set("secret_references", secrets);
  if (unset.length) sent.set("unset", unset);
  return write(sent);
}

function place(field) {
  const [, group, rest] = /^([^.[]*)(.*)$/s.exec(field);
  if (["variables", "references", "secret_references"].includes(group)) {
    const [, name, path] = /^\.?([^.[]*)(.*)$/s.exec(rest);
    return variables.get(name)?.find(path);
  }
  if (group === "run_options") return control(CSS.escape(field))?.parentElement;
  if (group === "providers") return findProvider(rest);
  if (lists.has(group)) return lists.get(group).find(rest);
  return form.querySelector(`[data-field="${CSS.escape(group)}"]`) ?? control(CSS.escape(group))?.parentElement;
}

function refuse(error) {
  showRefusal(form, error, place);
  if (error.status === 412) $("#refusal").textContent = "Someone else changed this resource meanwhile. Look at their change, then save again.";
}

function drawList(name, value) {
  const list = editor(LISTS[name], value, `resource ${LISTS[name].noun}s`);
  lists.get(name)?.element.remove();
  lists.set(name, list);
  $(`[data-list=${name}]`).append(list.element);
}

// Their list, with the items that this person has added, changed or removed since the form showed it.
function merged(shown, mine, theirs) {
  const byName = (items) => new Map(items.map((item) => [item instanceof Map ? item.get("name") : item, item]));
  const [before, own, result] = [shown, mine, theirs].map(byName);
  for (const name of before.keys()) if (!own.has(name)) result.delete(name);
  for (const [name, item] of own) if (!before.has(name) || write(before.get(name)) !== write(item)) result.set(name, item);
  return [...result.values()];
}

// After a conflict, all that was not touched takes the latest values, and the form rests on the latest revision.
async function catchUp({ revision, meanwhile, form: latest, fields }) {
  for (const name of lists.keys()) drawList(name, merged(parse(model.lists[name]), readList(name), parse(latest.lists[name])));
  for (const [name, value] of Object.entries(fields)) {
    if (touched.has(name) || !control(name)) continue;
    if (name === "version" && ![...control(name).options].some((each) => each.value === value)) control(name).add(new Option(value));
    control(name).value = value ?? "";
  }
  const chosen = touched.has("integrations") && merged(model.chosen_integrations, integrations(), latest.chosen_integrations);
  draw(latest);
  if (chosen) for (const box of form.querySelectorAll("[name=integrations]")) box.checked = chosen.includes(box.value);
  if (touched.has("version")) await reload();
  form.dataset.revision = revision;
  // The server has escaped it, like any page.
  const { firstElementChild: changes } = Object.assign($("#meanwhile"), { innerHTML: meanwhile, hidden: false });
  Object.assign(changes, { role: "region", ariaLabel: "Changed meanwhile" }).focus();
}

async function send(event) {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  try {
    await loading?.catch(() => {});
    const fields = { body: body(), then: event.submitter?.value ?? "", revision: form.dataset.revision ?? "", promises_approval: model.approval_required || "" };
    const { next } = await post(location.pathname, fields);
    leaving = true;
    location.assign(next);
  } catch (error) {
    refuse(error);
    if (error.status === 412) await catchUp(error.body.latest);
    form.ariaBusy = "false";
  }
}

// What the module's own validation said in the last run.
function showRefusedValues() {
  for (const [name, message] of Object.entries(JSON.parse($("#refused-values")?.textContent ?? "{}"))) {
    if (variables.has(name)) mark(variables.get(name).find(""), `The last run refused this value. ${message}`);
  }
  form.querySelector("[aria-invalid]")?.focus();
}

function start() {
  const first = JSON.parse($("#form-model").textContent);
  for (const name of Object.keys(LISTS)) drawList(name, parse(first.lists[name]));
  draw(first);
  showRefusedValues();
  form.addEventListener("input", ({ target }) => {
    if (target.type === "search") return search();
    const name = target.closest("[data-list]")?.dataset.list ?? target.name;
    if (name) touched.add(name);
    unmark(target.closest("[data-provider]") ?? target.closest(".attribute, .item, .variable, [data-field], .field") ?? target);
    if (name === "parents" || name === "version") reload();
    summarize();
  });
  // Enter in a field would start a run before the form is filled in.
  form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input, select") && event.preventDefault());
  form.addEventListener("mistake", ({ detail }) => refuse(detail));
  form.addEventListener("submit", send);
  $("#optional-variables footer button").addEventListener("click", () => {
    showsAll = true;
    $("#optional-variables [type=search]").value = "";
    search();
  });
  addEventListener("beforeunload", (event) => {
    if (!leaving && (touched.size || [...variables.values()].some((each) => each.isChanged))) event.preventDefault();
  });
  addEventListener("pageshow", ({ persisted }) => persisted && leaving && location.reload());
}

if (form) start();
