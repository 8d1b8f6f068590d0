// Builds elements. A string only ever becomes a text node, so nothing that is shown can be markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children Those that are false, missing or empty are left out.
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flatMap((child) => child || []));
  return made;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {"primary" | "quiet"} className
 */
export function button(label, onclick, className = "quiet") {
  return element("button", { type: "button", className, onclick }, label);
}
