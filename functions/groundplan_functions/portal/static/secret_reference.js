// The editor of a variable whose value is read from Secrets Manager or Parameter Store.
import { h } from "./elements.js";

export function secretReferenceEditor(name, { arn, key }) {
  const box = (value, ariaLabel, placeholder) => h("input.mono.key", { value: value ?? "", ariaLabel, placeholder, spellcheck: false });
  const arnBox = box(arn, `ARN for ${name}`, "The ARN of a secret or a parameter");
  const keyBox = box(key, `JSON key for ${name}`, "A key, if the secret is a JSON object");
  const element = h("div.stack.tight", {}, arnBox, keyBox, h("p.hint", {}, "It is read for each plan, with this resource's AWS integration."));
  return { element, read: () => ({ secret: { arn: arnBox.value.trim(), key: keyBox.value.trim() || null } }), find: () => element };
}
