// Buttons that do something slow, or something that cannot be undone.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";
import { failure } from "./notices.js";

/**
 * Return a button that ignores clicks while its work goes on, and shows a failure in `outcome`.
 * @param {string} label
 * @param {Element} outcome
 * @param {() => Promise<unknown>} work
 * @param {string} [style]
 */
export function action(label, outcome, work, style) {
  const button = h("button", { type: "button", class: style, "data-key": label }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(outcome);
    await work().catch((error) => fill(outcome, failure(error)));
    button.ariaBusy = null;
  });
  return button;
}

/**
 * Ask for confirmation before an irreversible action.
 * @param {string} question
 * @param {Child} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": question },
    h("h2", {}, question),
    h("div", { class: "muted" }, consequence),
    h(
      "div",
      { class: "actions" },
      h("button", { onclick: () => dialog.close() }, "Go back"),
      h("button", { class: "primary danger", onclick: () => dialog.close(verb) }, verb),
    ),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    }),
  );
}

/**
 * @param {string} text
 * @param {string} label
 */
export function copyButton(text, label = "Copy") {
  const caption = h("span", { "aria-live": "polite" }, label);
  const onclick = async () => {
    fill(caption, (await copy(text)) ? "Copied" : "The browser refused");
    setTimeout(() => fill(caption, label), 1500);
  };
  return h("button", { type: "button", class: "quiet small", onclick }, icon("copy"), caption);
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Over plain HTTP on a network, the Clipboard API is missing, so use the older one.
    const supply = (/** @type {ClipboardEvent} */ event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return copied;
  }
}
