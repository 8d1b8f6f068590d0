// Shows what agents and models wrote: as typed in a small box, or as a page to read.

import { fill, h } from "../dom.js";
import { count, excerpt } from "../format.js";
import { copyButton } from "./buttons.js";
import { longList } from "./layout.js";
import { prose } from "./markdown.js";

const BOXED_CHARACTERS = 20_000;
const LONG = 300;

/**
 * Return a text as it is, or any other value as JSON, in a box. A long one also opens as a page.
 * @param {unknown} value
 * @param {string} [caption]
 */
export function verbatim(value, caption) {
  const text = asText(value);
  const read = h(
    "button",
    { type: "button", class: "quiet small", onclick: () => openReader(caption ?? "", value) },
    "Read as a page",
  );
  const rest = text.length > BOXED_CHARACTERS && "\n… Read it as a page for the rest.";
  return h(
    "figure",
    { class: caption === undefined ? "verbatim" : "verbatim code" },
    h("figcaption", {}, h("span", {}, caption), text.length > LONG && read, copyButton(text)),
    h("pre", { tabindex: 0 }, text.slice(0, BOXED_CHARACTERS), rest),
  );
}

/**
 * Return a value as a page, whole, with buttons for its source.
 * @param {string} title
 * @param {unknown} value
 * @param {{page?: Node, data?: unknown, actions?: Child}} options `page` is the value, drawn
 *   already, and `data` what it was made from.
 */
export function reader(title, value, { page, data, actions } = {}) {
  const body = h("div");
  /** @type {Record<string, unknown>} */
  const sources = { [typeof value === "string" ? "Source" : "JSON"]: value };
  if (data !== undefined) sources.JSON = data;
  const copy = h("span");
  const buttons = ["Page", ...Object.keys(sources)].map((label) =>
    h("button", { type: "button", class: "quiet small", onclick: () => show(label) }, label),
  );

  /** @param {string} label */
  function show(label) {
    for (const each of buttons) each.ariaPressed = `${each.textContent === label}`;
    const text = asText(label in sources ? sources[label] : value);
    fill(copy, copyButton(text));
    fill(body, label in sources ? h("pre", {}, text) : (page ?? readable(value)));
  }

  show("Page");
  return h(
    "section",
    { class: "reader", "aria-label": title },
    h("header", {}, h("h3", {}, title), buttons, copy, actions),
    body,
  );
}

/**
 * Return a value for reading: a text as Markdown, and an object or a list field by field.
 * @param {unknown} value
 * @returns {Child}
 */
export function readable(value) {
  if (typeof value === "string") return prose(value);
  if (!isFilled(value)) return h("p", {}, JSON.stringify(value));
  const field = (/** @type {[string, unknown]} */ [key, each]) => {
    const name = h("b", {}, Array.isArray(value) ? `${+key + 1}.` : key);
    if (isFilled(each)) return folded(name, each);
    // A single line is a name or a path more often than it is Markdown.
    return [
      name,
      typeof each === "string" && !each.includes("\n") ? h("p", {}, each) : readable(each),
    ];
  };
  return h("div", { class: "fields" }, longList(Object.entries(value), field));
}

/**
 * @param {Child} name
 * @param {object} value It is drawn when it is first unfolded.
 */
function folded(name, value) {
  const size = Array.isArray(value) && `${count(value.length, "item")} · `;
  const preview = h("span", { class: "muted" }, " ", size, excerpt(value));
  const details = h("details", {}, h("summary", {}, name, preview));
  details.addEventListener("toggle", () => fill(details, details.firstChild, readable(value)), {
    once: true,
  });
  return details;
}

/**
 * @param {string} title
 * @param {unknown} value
 */
function openReader(title, value) {
  const close = () => dialog.close();
  const actions = h("button", { class: "small", onclick: close }, "Close");
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: "reading", "aria-label": title || "Text", onclose: () => dialog.remove() },
    reader(title, value, { actions }),
  );
  document.body.appendChild(dialog).showModal();
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isFilled(value) {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
