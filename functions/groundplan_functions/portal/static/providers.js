// The form's rows for the module's AWS providers: an integration and a region for each.
import { announce, button, h } from "./elements.js";

const card = document.querySelector("#providers");
const PROFILE = "profile.";
// What this person has set, by address and then by field. It outlasts a change of version and a conflict.
const typed = new Map();
let part;

const current = (address, field) => typed.get(address)?.get(field) ?? part.stored[address]?.[field] ?? "";

function rows() {
  const added = [...typed.keys()].filter((address) => part.computes_profile && address.startsWith(PROFILE) && !part.rows.some((row) => row.address === address));
  return [...part.rows, ...added.map((address) => ({ address, takes_integration: true, fixed_region: null }))];
}

function field(address, name, caption, control) {
  Object.assign(control, { id: `provider-${address}-${name}`, name: "providers", ariaLabel: `${caption} of ${address}` });
  if (!control.disabled) control.value = current(address, name);
  control.addEventListener("input", () => typed.set(address, (typed.get(address) ?? new Map()).set(name, control.value.trim())));
  return h("div.field", {}, h("label", { htmlFor: control.id }, caption), control);
}

function drawRow({ address, takes_integration, fixed_region }) {
  const names = new Set([...part.integrations, current(address, "integration")].filter(Boolean));
  const fallback = takes_integration || address === "aws" ? "The resource's own" : "Set by the module";
  const options = [new Option(fallback, ""), ...[...names].map((name) => new Option(name))];
  const integration = h("select", { disabled: !takes_integration }, options);
  const region = h("input", { type: "text", disabled: fixed_region !== null, placeholder: fixed_region ?? "The default" });
  const row = h(
    "fieldset.field",
    {},
    h("legend", {}, h("code", {}, address)),
    h("div.pair", {}, field(address, "integration", "Integration", integration), field(address, "region", "Region", region)),
  );
  row.dataset.provider = address;
  return row;
}

function addProfile() {
  const name = h("input.grow", { type: "text", placeholder: "A profile that a variable or a command names", ariaLabel: "Profile's name" });
  const add = () => {
    if (!name.value.trim()) return;
    const address = PROFILE + name.value.trim();
    typed.set(address, typed.get(address) ?? new Map());
    drawProviders(part);
    announce(findProvider(`.${address}`).querySelector("select"));
  };
  return h("div.row", {}, name, button("+ Add", "Add a profile", add));
}

export function drawProviders(next) {
  part = next;
  if (!card) return;
  card.hidden = !part.rows.length;
  card.open ||= part.rows.length > 1;
  card.querySelector("#provider-rows").replaceChildren(...rows().map(drawRow), ...(part.computes_profile ? [addProfile()] : []));
  document.querySelector("#relocate").hidden = !part.has_objects;
}

export function readProviders() {
  const entries = rows().map(({ address, takes_integration, fixed_region }) => {
    const open = [...(takes_integration ? ["integration"] : []), ...(fixed_region === null ? ["region"] : [])];
    return [address, new Map(open.map((name) => [name, current(address, name)]).filter(([, value]) => value))];
  });
  return new Map(entries.filter(([, setting]) => setting.size));
}

// `path` is what follows "providers" in a refusal's field, such as ".aws.peer.region".
export function findProvider(path) {
  const all = [...(card?.querySelectorAll("[data-provider]") ?? [])];
  const named = (address) => all.find((row) => row.dataset.provider === address);
  const control = document.getElementById(`provider-${path.slice(1).replace(/\.(integration|region)$/, "-$1")}`);
  return named(path.slice(1)) ?? control?.parentElement ?? card?.querySelector("#provider-rows");
}
