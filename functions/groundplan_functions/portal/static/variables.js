// One variable of the form: what it falls back on, and what the person has made of it.
import { editor, isNested } from "./editors.js";
import { Mistake, announce, button, firstControl, h } from "./elements.js";
import { secretReferenceEditor } from "./secret_reference.js";
import { referenceEditor } from "./references.js";
import { inBrief, parse, write } from "./values.js";

// A setting is {value}, {reference}, {secret} for a secret reference, KEPT for a stored secret, or null when the resource gives none.
export const KEPT = { kept: true };
const ids = new Map();

export class Variable {
  // `stored` is the setting that the resource has, and `setting` the one to start from.
  constructor(field, sources, stored, setting) {
    Object.assign(this, { field, sources, stored, setting, raw: false });
    // Sending the form removes a value that was set before the lock.
    if (field.locked_by && !(field.asks && setting?.reference)) this.setting = null;
    this.secret = field.secret || stored === KEPT;
    this.fallback = field.fallback?.value == null ? undefined : parse(field.fallback.value);
    this.status = h("span.source");
    this.body = h("div.stack.tight");
    if (!ids.has(field.name)) ids.set(field.name, `variable-${ids.size}`);
  }

  get isRequired() {
    return !this.field.fallback;
  }

  get isProminent() {
    return Boolean(this.isRequired || this.field.fallback.inherited || this.stored || this.setting || this.field.title || this.field.group || this.field.locked_by || this.field.asks);
  }

  get refers() {
    return Boolean(this.choosesOutput || this.setting?.reference || (this.field.asks && !this.setting && !this.typesValue));
  }

  // A folded one builds its editor only when it is opened, which keeps a large module quick.
  draw(folded) {
    const { name, type, frozen, unique } = this.field;
    const marks = [this.field.title && name, type.split("(")[0], this.secret && "secret", frozen && "frozen once applied", unique && "unique"];
    const title = this.field.title ? h("span.title", {}, this.field.title) : h("code.title", {}, name);
    if (folded) {
      const preview = h("span.preview.mono.muted", {}, this.fallback === undefined ? "secret" : inBrief(this.fallback).slice(0, 60));
      this.element = h("details.fold.variable", {}, h("summary", {}, title, preview, this.status), this.body);
      this.element.addEventListener("toggle", () => this.editor || this.fill());
    } else {
      const head = h("div.row", {}, title, h("span.hint", { title: type }, marks.filter(Boolean).join(" · ")), this.status);
      this.element = h("div.variable", {}, head, this.body);
      this.fill();
    }
    this.element.id = ids.get(name);
    this.element.dataset.variable = name;
    this.element.classList.toggle("secret", this.secret);
    this.showStatus();
    return this.element;
  }

  fill() {
    const { name, description, shape, options, problem, limits } = this.field;
    const notes = [description?.trim(), problem].filter(Boolean).map((text) => h("p.hint.lines", {}, text));
    const { asks, choices, locked_by } = this.field;
    if (locked_by && !asks) return this.fillLocked(notes);
    const { reference, secret } = this.setting ?? {};
    const { refers } = this;
    if (this.choosesOutput) this.editor = this.outputChooser();
    else if (secret) this.editor = secretReferenceEditor(name, secret);
    else if (refers) this.editor = referenceEditor(name, asks ? choices : this.sources, reference, asks);
    else this.editor = this.valueEditor(shape, options);
    this.reset = button("Reset", `Reset ${name}`, () => {
      this.replacing = false;
      this.become(this.choosesOutput && !this.typed ? this.setting : null);
    });
    const tools = [
      this.reset,
      this.secret && !secret && button("Show", `Show ${name}`, ({ target }) => {
        target.textContent = this.element.classList.toggle("secret") ? "Show" : "Hide";
        target.ariaLabel = `${target.textContent} ${name}`;
      }),
      !refers && this.field.takes_outputs && button("Use an output", `Use an output for ${name}`, () => this.useOutput()),
      refers && asks && !locked_by && button("Type a value", `Type a value for ${name}`, () => {
        this.typesValue = true;
        this.become(null);
      }),
      this.field.takesSecret && !secret && !locked_by && button("Use an AWS secret", `Use an AWS secret for ${name}`, () => this.become({ secret: { arn: "", key: null } })),
      !refers && !secret && button(this.raw ? "Editor" : "JSON", `${name}: switch to ${this.raw ? "the editor" : "JSON"}`, () => this.switchMode()),
    ];
    this.editor.element.addEventListener("focusout", () => {
      this.visited = true;
      this.showStatus();
    });
    this.editor.element.addEventListener("input", () => {
      this.typed = true;
      this.showStatus();
    });
    const entry = h("div.entry", {}, this.editor.element, h("div.tools", {}, tools));
    this.body.replaceChildren(...notes, entry, ...limits.map((text) => h("p.hint", {}, text)));
    this.showStatus();
  }

  // Only an output of the variable's own name is chosen for the person, and never a sensitive one.
  useOutput() {
    const { name, asks } = this.field;
    const namesake = this.sources.find(({ outputs, sensitive_outputs }) => outputs.includes(name) && !sensitive_outputs.includes(name));
    this.typesValue = false;
    if (asks) this.become(null);
    else if (namesake) this.become({ reference: { resource: namesake.id, output: name } });
    else this.become(this.setting, { choosesOutput: true });
  }

  // Until an output is chosen, the variable stays as it was.
  outputChooser() {
    const inner = referenceEditor(this.field.name, this.sources);
    return { ...inner, read: () => inner.read() ?? this.setting };
  }

  fillLocked(notes) {
    const { fallback } = this.field;
    const element = h("div", {}, fallback && h("pre.fixed", {}, this.fallback === undefined ? "A secret" : inBrief(this.fallback)));
    this.editor = { element, read: () => null, find: () => element };
    const removal = this.stored ? [h("p.hint", {}, "This resource has a value of its own, which saving removes.")] : [];
    this.body.replaceChildren(...notes, element, ...removal);
  }

  valueEditor(shape, options) {
    const own = this.setting?.value;
    const hidden = this.setting === KEPT ? "Stored. Type to replace it." : this.field.fallback?.value === null ? "Secret. Type to override it." : undefined;
    // Its entries cannot be shown, so an editor would look empty and whatever was added would replace them all.
    const hasHiddenEntries = Boolean(hidden) && own === undefined && (isNested(shape.kind) || shape.kind === "any");
    if (hasHiddenEntries && !this.replacing) return this.hiddenEntries();
    const inner = editor(shape, own, this.field.name, {
      shown: own !== undefined || this.setting === KEPT ? own : this.fallback,
      required: own !== null && (this.isRequired || this.setting === KEPT),
      options: options?.map(parse),
      raw: this.raw,
      placeholder: hidden,
    });
    const read = () => {
      const value = inner.read();
      // Typing in a stored secret and deleting it again must not erase the secret.
      if (this.stored === KEPT && (value === undefined || (value === "" && !this.raw))) return this.setting && KEPT;
      return value === undefined ? null : { value };
    };
    if (!this.replacing) return { ...inner, read };
    const keep = button("Keep it as it is", `Keep ${this.field.name} as it is`, () => {
      this.replacing = false;
      this.become(this.stored === KEPT ? KEPT : null);
    });
    const warning = h("div.note.warn", {}, h("p", {}, "What you enter replaces the whole secret. Entries that you leave out are lost."), keep);
    return { ...inner, read, element: h("div.stack.tight", {}, warning, inner.element) };
  }

  hiddenEntries() {
    const replace = button("Replace all of it", `Replace all of ${this.field.name}`, () => {
      this.replacing = true;
      this.become(this.setting);
    });
    const element = h("div.row", {}, h("span.muted", {}, "A secret is set. Its entries cannot be shown, or changed one by one."), replace);
    return { element, read: () => this.setting, find: () => element };
  }

  // Throws a Mistake if what is typed is no value.
  read() {
    return this.typed ? this.editor.read() : this.setting;
  }

  // Whether sending the form would change it. What cannot be read yet counts as a change.
  get isChanged() {
    const text = (setting) => (setting && "value" in setting ? write(setting.value) : `setting ${JSON.stringify(setting)}`);
    try {
      return text(this.read()) !== text(this.stored);
    } catch {
      return true;
    }
  }

  become(setting, { choosesOutput = false } = {}) {
    Object.assign(this, { setting, choosesOutput, typed: false });
    this.fill();
    announce(this.body);
    firstControl(this.body)?.focus();
  }

  switchMode() {
    try {
      const setting = this.read();
      this.raw = !this.raw;
      this.become(setting);
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      this.element.dispatchEvent(new CustomEvent("mistake", { bubbles: true, detail: error }));
    }
  }

  showStatus() {
    const { fallback, locked_by, asks } = this.field;
    if (locked_by && !asks) return this.status.replaceChildren(h("span.badge", {}, `Locked by ${locked_by}`));
    const isSet = this.isChanged ? this.typed || Boolean(this.setting) : Boolean(this.stored);
    const overrides = isSet && fallback?.inherited;
    const [text, tone] = isSet
      ? [this.refers ? "From an output" : this.setting?.secret ? "From an AWS secret" : "Set here", "info"]
      : fallback ? [fallback.source, fallback.inherited ? "inherited" : "default"] : ["Required", this.visited ? "warn" : "untouched"];
    this.status.replaceChildren(...[overrides && h("span.hint", {}, `Overrides what comes f${fallback.source.slice(1)}`), h(`span.badge.${tone}`, {}, text)].filter(Boolean));
    this.element?.classList.toggle("set", isSet);
    if (this.reset) this.reset.hidden = !(isSet || this.choosesOutput);
  }

  // Opens it if it is folded, and gives the element of one of its parts.
  find(path) {
    if (!this.editor) this.fill();
    this.element.hidden = false;
    if (this.element.matches("details")) this.element.open = true;
    return this.editor.find(path);
  }
}

// Those without a group come first, and the groups in the order of their first variables.
export function underHeadings(shown) {
  const groups = new Set([null, ...shown.map((each) => each.field.group)]);
  return [...groups].flatMap((group) => [
    ...(group ? [h("h3.group", {}, group)] : []),
    ...shown.filter((each) => each.field.group === group).map((each) => each.draw(false)),
  ]);
}
