// Forms whose errors, the browser's or the server's, appear beside their fields.

import { problemOf } from "../api.js";
import { fill, h } from "../dom.js";
import { failure } from "./notices.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

let made = 0;

/** A labelled control. */
export class Field {
  /**
   * @param {string} name What the server calls it.
   * @param {string} label
   * @param {Control} control
   * @param {{help?: Child, parse?: (text: string) => unknown}} options `parse` throws to refuse.
   */
  constructor(name, label, control, { help, parse = (text) => text } = {}) {
    const id = (control.id = `field-${++made}`);
    control.setAttribute("aria-describedby", `${id}-error ${id}-aside ${id}-help`);
    control.addEventListener("input", () => this.complain(""));
    this.name = name;
    this.label = label;
    this.control = control;
    this.parse = parse;
    this.error = h("p", { id: `${id}-error`, class: "complaint" });
    /** Holds what a page has to add about the field, such as why it is locked. */
    this.aside = h("div", { id: `${id}-aside` });
    this.element = h(
      "div",
      { class: control.required ? "field required" : "field" },
      h("label", { for: id }, label),
      control,
      this.error,
      this.aside,
      h("div", { id: `${id}-help`, class: "help" }, help),
    );
  }

  /** @param {string} message Empty when all is well. */
  complain(message) {
    this.control.ariaInvalid = message ? "true" : null;
    fill(this.error, message);
  }

  /** Return the value, or show an error and return nothing. */
  read() {
    const { control } = this;
    try {
      if (control.required && !control.value.trim() && !control.validity.badInput)
        throw new Error("This is required.");
      if (!control.checkValidity()) throw new Error(control.validationMessage);
      this.complain("");
      return this.parse(control.value);
    } catch (error) {
      return this.complain(problemOf(error).detail);
    }
  }
}

/**
 * Return a form that hands its fields' values to `submit`, once all of them are valid.
 * @param {Field[]} fields
 * @param {(values: Json) => Promise<unknown>} submit
 * @param {Child} content The fields' elements, laid out.
 * @param {Child} buttons
 */
export function form(fields, submit, content, buttons) {
  const outcome = h("div");
  const element = h(
    "form",
    { novalidate: true },
    content,
    outcome,
    h("div", { class: "actions" }, buttons),
  );
  const faulty = () => fields.find((field) => field.control.ariaInvalid)?.control;

  /** @param {unknown} error */
  function refuse(error) {
    const { errors = [], fix = "" } = problemOf(error);
    const placed = errors.filter(({ field: place, message }) => {
      const field = fields.find(({ name }) => `${place}.`.startsWith(`${name}.`));
      field?.complain(`${message} ${fix}`.trim());
      return field;
    });
    if (!placed.length || placed.length < errors.length) fill(outcome, failure(error));
    outcome.scrollIntoView({ block: "nearest" });
  }

  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(outcome);
    const values = Object.fromEntries(fields.map((field) => [field.name, field.read()]));
    if (!faulty()) await submit(values).catch(refuse);
    element.ariaBusy = null;
    faulty()?.focus();
  });
  // In a text area, Enter alone starts a new line.
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  return element;
}

/**
 * @param {Iterable<string[]>} options Each is a value and its label.
 * @param {string | null} chosen
 * @param {Parameters<typeof h>[1]} [attributes]
 */
export function dropdown(options, chosen, attributes) {
  return h(
    "select",
    attributes,
    [...options].map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/**
 * @param {string} text
 * @param {string | RegExp} separator
 */
export function items(text, separator) {
  return text
    .split(separator)
    .map((each) => each.trim())
    .filter(Boolean);
}
