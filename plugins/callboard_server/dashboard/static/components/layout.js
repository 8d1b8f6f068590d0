// Layout components.

import { h } from "../dom.js";

const BATCH = 60;

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child[]} actions
 */
export function heading(title, subtitle, ...actions) {
  return h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)),
    h("div", { class: "actions" }, actions),
  );
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function section(title, ...content) {
  return h("section", { "aria-label": title }, h("h3", {}, title), content);
}

/**
 * Return a table. One that is wider than the screen scrolls sideways, so no word is broken.
 * @param {string} style
 * @param {string[]} titles
 * @param {Child[][]} rows
 */
export function table(style, titles, rows) {
  const row = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const body = h(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return h(
    "div",
    { class: "wide" },
    h("table", { class: style }, h("thead", {}, row("th", titles)), body),
  );
}

/** @param {Record<string, Child>} entries Those with nothing to say are left out. */
export function facts(entries) {
  const told = Object.entries(entries).filter(([, value]) =>
    Array.isArray(value) ? value.length : value,
  );
  return h(
    "dl",
    {},
    told.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * Return a list that draws its items a batch at a time, as its end comes into view.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 * @param {number} atLeast How many to begin with, so that a redrawn list keeps its length.
 */
export function longList(items, draw, atLeast = 0) {
  const list = h("ul", { class: "rows" });
  const more = h("button", { class: "more", onclick: () => extend(BATCH) }, "Show more");
  const observer = new IntersectionObserver(
    (seen) => seen.some((each) => each.isIntersecting) && extend(BATCH),
  );

  /** @param {number} number */
  function extend(number) {
    const from = list.childElementCount;
    list.append(...items.slice(from, from + number).map((item) => h("li", {}, draw(item))));
    more.hidden = list.childElementCount === items.length;
  }

  extend(Math.max(BATCH, atLeast));
  observer.observe(more);
  return [list, more];
}
