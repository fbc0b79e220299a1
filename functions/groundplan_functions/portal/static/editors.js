// An editor for any type. `find(path)` gives the element of the part that an error's path names.
import { Mistake, announce, button, firstControl, h } from "./elements.js";
import * as texts from "./texts.js";
import { kindOf, parse, write } from "./values.js";

const ANY = { kind: "any" };
const KINDS = { string: "Text", number: "Number", bool: "Switch", list: "List", map: "Map" };
const ALIKE = { set: "list", tuple: "list", object: "map" };
export const isNested = (kind) => ["list", "map"].includes(ALIKE[kind] ?? kind);

// What a new row holds until it is touched.
function blank({ kind, members, start }) {
  if (kind === "tuple") return members.map(blank);
  if (start) return parse(start);
  return { bool: false, list: [], map: new Map() }[ALIKE[kind] ?? kind] ?? "";
}

function fits(shape, value) {
  if (value == null) return true;
  const [wanted, found] = [ALIKE[shape.kind] ?? shape.kind, kindOf(value)];
  if (found === "string" && !texts.fitsTextBox(value)) return false;
  if (shape.kind === "tuple" && value.length !== shape.members.length) return false;
  if (shape.kind === "object" && found === "map") return [...value.keys()].every((key) => shape.members.some(({ name }) => name === key));
  return wanted === "any" || wanted === found || !(isNested(wanted) || isNested(found));
}

// Until it is touched it gives back exactly `value`, which may be undefined, while it shows `shown`.
export function editor(shape, value, label, { shown = value, required = true, options, raw, placeholder } = {}) {
  const hint = placeholder ?? (shown === null ? "null" : required ? "" : "not set");
  let inner;
  if (raw || !fits(shape, shown)) inner = texts.json(shown, label);
  else if (options) inner = texts.choice(options, shown, label, hint);
  else if (isNested(shape.kind) && shown == null && !required) inner = absent(shape, label, hint);
  else inner = build(shape, shown, label, hint);
  let touched = false;
  inner.element.addEventListener("input", () => (touched = true));
  return { element: inner.element, read: () => (touched ? inner.read() : value), find: (path) => inner.find?.(path) ?? inner.element };
}

function build(shape, value, label, hint) {
  if (shape.kind === "string") return texts.text(value, label, hint);
  if (shape.kind === "number") return texts.number(value, label, hint);
  if (shape.kind === "bool") return texts.toggle(value, label, hint, shape.caption);
  if (shape.kind === "any") return anything(value, label, hint);
  return (["object", "tuple"].includes(shape.kind) ? record : collection)(shape, value, label);
}

function absent(shape, label, hint) {
  let inner;
  const element = h("div", {}, h("span.muted", {}, hint), " ", button("Set", `Set ${label}`, () => {
    inner = build(shape, blank(shape), label, "");
    element.replaceChildren(inner.element);
    announce(element);
    firstControl(element)?.focus();
  }));
  return { element, read: () => inner.read(), find: (path) => inner?.find(path) };
}

function anything(value, label, hint) {
  const shapeOf = (kind) => ({ kind, members: [ANY] });
  const kinds = h("select", { ariaLabel: `Kind of ${label}` }, Object.entries(KINDS).map(([value, text]) => h("option", { value }, text)));
  kinds.value = kindOf(value);
  const earlier = {};
  let inner = (earlier[kinds.value] = build(shapeOf(kinds.value), value, label, hint));
  const element = h("div.anything", {}, inner.element, kinds);
  kinds.addEventListener("input", () => {
    const shape = shapeOf(kinds.value);
    const next = (earlier[kinds.value] ??= build(shape, blank(shape), label, ""));
    inner.element.replaceWith(next.element);
    inner = next;
  });
  return { element, read: () => inner.read(), find: (path) => inner.find?.(path) };
}

// `parts` pairs a key or an index with its editor.
function descend(parts, path) {
  for (const [key, part] of parts) {
    for (const step of [`.${key}`, `[${JSON.stringify(key)}]`]) {
      if (path.startsWith(step) && /^($|[.[])/.test(path.slice(step.length))) return part.find(path.slice(step.length));
    }
  }
}

function record(shape, value, label) {
  const isTuple = shape.kind === "tuple";
  const parts = new Map();
  const rows = shape.members.map((member, index) => {
    const key = isTuple ? index : member.name;
    const caption = member.label ?? (isTuple ? `${index + 1}` : key);
    const fallback = member.default == null ? undefined : parse(member.default);
    const holder = h("div");
    const reset = button("Reset", `Reset ${label} ${caption}`, () => {
      put(undefined);
      announce(row);
      firstControl(holder)?.focus();
    });
    const put = (own) => {
      const shown = own === undefined ? fallback : own;
      parts.set(key, editor(member, own, `${label} ${caption}`, { shown, required: !member.optional, placeholder: member.placeholder }));
      holder.replaceChildren(parts.get(key).element);
      reset.hidden = !member.optional || own === undefined || write(own) === write(fallback ?? null);
    };
    put(isTuple ? value?.[key] : value?.get(key));
    holder.addEventListener("input", () => (reset.hidden = !member.optional));
    const name = h("div.row", {}, h("code", {}, caption), !member.optional && !isTuple && h("span.hint", {}, "required"), reset);
    const row = h(`div.attribute.${isNested(member.kind) ? "deep" : "flat"}`, {}, !shape.inline && name, holder);
    return row;
  });
  const read = () => {
    const pairs = [...parts].map(([key, part]) => [key, part.read()]);
    if (isTuple) return pairs.map(([at, item]) => (item === undefined ? blank(shape.members[at]) : item));
    return new Map(pairs.filter(([, item]) => item !== undefined));
  };
  return { element: h(shape.inline ? "div.inline" : "div.record", {}, rows), read, find: (path) => descend(parts, path) };
}

function collection(shape, value, label) {
  const isMap = shape.kind === "map";
  const [member] = shape.members;
  // A new switch or inner list shows a value from the start.
  const hasNoBlank = ["bool", "list", "set", "map"].includes(member.kind);
  const rows = [];
  let made = 0;
  const list = h("div.items");
  const addRow = (key, item) => {
    const name = `${label} ${++made}`;
    const part = editor(member, item, name, { required: item !== null });
    if (key === undefined && !isMap && !isNested(member.kind)) {
      const hint = () => part.element.querySelector("textarea")?.setAttribute("placeholder", "left out while empty");
      part.element.addEventListener("input", hint);
      hint();
    }
    const keyBox = isMap && h("input.mono.key", { value: key ?? "", ariaLabel: `${name} key`, placeholder: "key", spellcheck: false });
    const remove = button("✕", `Remove ${name}`, () => {
      rows.splice(rows.indexOf(row), 1);
      row.element.remove();
      announce(list);
      add.focus();
    });
    const deep = isNested(member.kind) && !member.inline;
    // A one-line field drops line breaks, so an untouched key is taken from the value.
    const row = { part, key: () => key ?? "", given: item, isNew: key === undefined, element: h(`div.item.${deep ? "deep" : "flat"}`, {}, keyBox, part.element, remove) };
    if (isMap) keyBox.addEventListener("input", () => (row.key = () => keyBox.value));
    row.element.addEventListener("input", () => (row.touched = true));
    rows.push(row);
    list.append(row.element);
    return row.element;
  };
  const add = button(`+ Add${shape.noun ? ` a ${shape.noun}` : ""}`, `Add to ${label}`, () => {
    firstControl(addRow(undefined, blank(member))).focus();
    if (!isMap && hasNoBlank) announce(list);
  });
  for (const [key, item] of value?.entries() ?? []) addRow(key, item);
  const none = value == null && button("Leave it empty", `Leave it empty: ${label}`, () => announce(list));
  if (none) list.addEventListener("input", () => none.remove());

  const itemOf = (row) => {
    const item = row.part.read();
    return item === undefined ? "" : item;
  };
  // A row that was added and left empty was not needed.
  const isUnused = (row) => row.isNew && (row.touched ? !(isMap && row.key()) && itemOf(row) === "" : isMap || !hasNoBlank);
  const meant = () => rows.filter((row) => !isUnused(row));
  const read = () => {
    for (const row of meant()) {
      if (isMap && row.isNew && !row.key()) throw new Mistake("Give it a key.", row.element);
      if (!isMap && itemOf(row) === "" && row.given !== "") throw new Mistake("This row is empty. Fill it in, or remove it.", row.element);
    }
    if (!isMap) return meant().map(itemOf);
    const found = new Map();
    for (const row of meant()) {
      if (found.has(row.key())) throw new Mistake("This key is given twice.", row.element);
      found.set(row.key(), itemOf(row));
    }
    return found;
  };
  const find = (path) => descend(meant().map((row, at) => [isMap ? row.key() : at, row.part]), path);
  return { element: h("div.collection", {}, list, h("div", {}, add, none)), read, find };
}
