// Turns the JSON Schema of an input into fields. The server has the last word on what is valid.

import { h } from "../dom.js";
import { dropdown, Field, items } from "./form.js";

/**
 * Return a field `input.KEY` for each property; or one field, `input`, where there are none.
 * @param {Json | null} schema
 * @param {{label?: string, value?: any}} options The label of a lone field, and an input to start with.
 */
export function schemaFields(schema, { label = "Input", value } = {}) {
  const root = resolved(schema ?? {}, schema ?? {});
  const properties = Object.entries(root.properties ?? {});
  if (!properties.length) {
    const whole = root.type === "object" ? {} : root;
    return root.additionalProperties === false ? [] : [field("input", label, whole, false, value)];
  }
  return properties.map(([key, each]) => {
    const property = resolved(each, schema ?? {});
    const required = root.required?.includes(key) && property.default === undefined;
    return field(`input.${key}`, property.title ?? key, property, required, value?.[key]);
  });
}

/**
 * Return the input that the values of those fields make.
 * @param {Json} values
 */
export function inputOf(values) {
  if ("input" in values) return values.input;
  const own = Object.entries(values).filter(([name]) => name.startsWith("input."));
  return Object.fromEntries(own.map(([name, value]) => [name.slice("input.".length), value]));
}

/**
 * Resolve a `$ref`, and unwrap a nullable type.
 * @param {Json} schema
 * @param {Json} root
 * @returns {Json}
 */
function resolved(schema, root) {
  const options = (schema.anyOf ?? []).filter((/** @type {Json} */ each) => each.type !== "null");
  const own = { ...(options.length === 1 && options[0]), ...schema };
  const [, shelf, name] = own.$ref?.split("/") ?? [];
  const whole = { ...root[shelf]?.[name], ...own };
  const types = [whole.type].flat().filter((type) => type !== "null");
  return { ...whole, type: types.length === 1 ? types[0] : undefined };
}

/**
 * @param {string} name
 * @param {string} label
 * @param {Json} schema
 * @param {boolean} required
 * @param {unknown} value
 */
function field(name, label, schema, required, value) {
  const { control, parse, hint, show = showJson } = controlFor(schema);
  if (value != null) control.value = show(value);
  control.required = required;
  const fallback = schema.default != null && `By default ${JSON.stringify(schema.default)}.`;
  return new Field(name, label, control, {
    help: [schema.description, hint, fallback].filter(Boolean).join(" "),
    parse: (text) => (text.trim() ? parse(text) : undefined),
  });
}

/**
 * @param {Json} schema
 * @returns {{control: import("./form.js").Control, parse: (text: string) => unknown, hint?: string, show?: (value: any) => string}}
 */
function controlFor({ type, minimum: min, maximum: max, ...schema }) {
  /** @type {unknown[] | undefined} */
  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const options = choices.map((each) => [
      JSON.stringify(each),
      typeof each === "string" ? each : JSON.stringify(each),
    ]);
    return {
      control: dropdown([["", "Choose…"], ...options], ""),
      parse: json,
      show: JSON.stringify,
    };
  }
  if (type === "integer" || type === "number") {
    const step = type === "integer" ? 1 : "any";
    return { control: h("input", { type: "number", min, max, step }), parse: number };
  }
  if (type === "string")
    return { control: h("textarea", { rows: 1 }), parse: tidied, show: String };
  const control = h("textarea", { class: "mono lines", rows: 3, spellcheck: "false" });
  if (type === "array" && schema.items?.type === "string") {
    return {
      control,
      parse: (text) => items(text, "\n"),
      hint: "One a line.",
      show: (all) => [all].flat().join("\n"),
    };
  }
  return type
    ? { control, parse: json, hint: `A JSON ${type}.` }
    : { control, parse: jsonOrText, hint: "Text or JSON.", show: showTextOrJson };
}

/**
 * Drop the stray spaces and line breaks round a single line, such as a path. Longer text, such as
 * code, stays as it was typed.
 * @param {string} text
 */
function tidied(text) {
  return text.trim().includes("\n") ? text : text.trim();
}

/** @param {unknown} value */
function showJson(value) {
  return JSON.stringify(value, null, 2);
}

/** @param {unknown} value A text that would be read back as JSON gets its quotes. */
function showTextOrJson(value) {
  return typeof value === "string" && jsonOrText(value) === value ? value : showJson(value);
}

/** @param {string} text */
function number(text) {
  return /^-?[1-9]\d*$/.test(text) ? json(text) : Number(text);
}

/**
 * Parse JSON. Where the browser can, numbers stay as typed, so that a long id keeps its digits.
 * @param {string} text
 */
function json(text) {
  const { rawJSON } = /** @type {any} */ (JSON);
  try {
    return JSON.parse(text, (_, value, /** @type {any} */ context = undefined) =>
      typeof value === "number" && rawJSON ? rawJSON(context.source) : value,
    );
  } catch (error) {
    throw new Error(`This is not JSON: ${/** @type {Error} */ (error).message}.`);
  }
}

/** @param {string} text */
function jsonOrText(text) {
  try {
    return json(text);
  } catch {
    return tidied(text);
  }
}
