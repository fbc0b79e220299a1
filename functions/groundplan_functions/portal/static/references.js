// The editor of a reference: an output that is offered, or any other by its resource's path, and a part of it.
import { h } from "./elements.js";

const written = (path = []) => path.map((step) => (typeof step === "string" && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`)).join("");

// Without a `reference`, nothing is chosen yet. `asks` says in words what the version's rule asks for.
export function referenceEditor(name, sources, reference, asks) {
  const offered = sources.flatMap(({ id, title, outputs, sensitive_outputs }) =>
    outputs.map((output) => [{ resource: id, output }, `${title}: ${output}${sensitive_outputs.includes(output) ? " (sensitive)" : ""}`]),
  );
  const stored = reference?.resource ? reference : null;
  let at = offered.findIndex(([each]) => each.resource === stored?.resource && each.output === stored?.output);
  if (at < 0 && stored) at = offered.push([{ resource: stored.resource, output: stored.output }, `Its present source: ${stored.output}`]) - 1;
  const first = asks || !stored ? [h("option", { value: "" }, offered.length ? `Choose ${asks ?? "an output"}…` : "There is none that you may use")] : [];
  const options = offered.map(([, text], index) => h("option", { value: index, selected: index === at }, text));
  const box = h("select", { ariaLabel: `Output for ${name}` }, ...first, ...options, h("option", { value: "other" }, "Another resource…"));
  const input = (label, placeholder, value = "") => h("input.mono", { ariaLabel: `${name}: ${label}`, placeholder, value, spellcheck: false });
  const [resource, output] = [input("resource", "/team/prod/database"), input("output", "output")];
  const part = input("part of the output", "All of it, or a part such as [0] or .id", written(stored?.path));
  const other = h("div.pair", {}, resource, output);
  const show = () => Object.assign(other, { hidden: box.value !== "other" });
  box.addEventListener("input", show);
  show();
  const element = h("div.stack.tight", {}, box, other, part);
  const read = () => {
    if (box.value === "") return null;
    const chosen = box.value === "other" ? { resource: resource.value.trim(), output: output.value.trim() } : offered[box.value][0];
    // The server reads the part's text.
    const path = part.value.trim() === written(stored?.path) ? stored?.path : part.value.trim();
    return { reference: { ...chosen, ...(path?.length ? { path } : {}) } };
  };
  return { element, read, find: () => element };
}
