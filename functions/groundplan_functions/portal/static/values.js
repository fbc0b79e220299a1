// JSON without loss. A number keeps its digits, and an object is a Map, which takes any key and keeps its order.

export class Numeral {
  constructor(text) {
    this.text = text;
  }
  toString() {
    return this.text;
  }
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

// What is no JSON number goes as text, which the server converts or refuses as the API does.
export const numeral = (text) => (NUMBER.test(text) ? new Numeral(text) : text);

export function parse(text) {
  JSON.parse(text);
  // A letter in front tells the numbers, which travel as strings, from the real strings.
  return unmark(JSON.parse(text.replace(TOKEN, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`))));
}

function unmark(value) {
  if (typeof value === "string") return value[0] === "n" ? new Numeral(value.slice(1)) : value.slice(1);
  if (Array.isArray(value)) return value.map(unmark);
  if (value === null || typeof value !== "object") return value;
  return new Map(Object.entries(value).map(([key, item]) => [key.slice(1), unmark(item)]));
}

export function write(value, indent = "", margin = "") {
  if (value instanceof Numeral) return value.text;
  const isMap = value instanceof Map;
  if (!isMap && !Array.isArray(value)) return JSON.stringify(value);
  const inner = margin + indent;
  const parts = [...value].map((item) =>
    isMap ? `${JSON.stringify(item[0])}: ${write(item[1], indent, inner)}` : write(item, indent, inner),
  );
  const body = indent && parts.length ? `\n${inner}${parts.join(`,\n${inner}`)}\n${margin}` : parts.join(", ");
  return isMap ? `{${body}}` : `[${body}]`;
}

// On one line, without the quotes and outer brackets of JSON.
export function inBrief(value) {
  const part = (item) => (item?.size || (Array.isArray(item) && item.length) ? `(${inBrief(item)})` : inBrief(item));
  if (value instanceof Map) return [...value].map(([key, item]) => `${key}: ${part(item)}`).join(", ") || "empty map";
  if (Array.isArray(value)) return value.map(part).join(", ") || "empty list";
  return String(value) || "empty text";
}

export function kindOf(value) {
  if (value instanceof Numeral) return "number";
  if (value instanceof Map) return "map";
  return Array.isArray(value) ? "list" : typeof value === "boolean" ? "bool" : "string";
}
