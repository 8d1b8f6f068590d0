// Draws Markdown, which the server parses. HTML, links and images stay as they were typed, so a
// text can neither run nor fetch anything.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { coalesced } from "../timers.js";
import { copyButton } from "./buttons.js";

const REMEMBERED = 200;
const TAGS = /^(h[1-6]|p|[uo]l|li|blockquote|hr|table|thead|tbody|tr|th|td|strong|em|s|code)$/;

/** @type {Map<string, MarkdownNode[]>} */
const parsed = new Map();
/** @type {Map<Element, string>} The elements that wait for their text to be parsed. */
const pending = new Map();

/**
 * Return a text as a page. It may be called for each new piece of a reply that streams: until the
 * server has answered, it shows the beginning that was parsed last, or else the plain text.
 * @param {string} text
 */
export function prose(text) {
  const known = parsed.get(text);
  const nodes = known ?? parsed.get(beginningOf(text));
  const element = nodes ? drawMarkdown(nodes) : h("div", { class: "prose" }, h("p", {}, text));
  if (!known && text) {
    pending.set(element, text);
    setTimeout(parsePending);
  }
  return element;
}

/** @param {MarkdownNode[]} nodes */
export function drawMarkdown(nodes) {
  return h("div", { class: "prose" }, nodes.map(draw));
}

/** @param {string} text */
function beginningOf(text) {
  return [...parsed.keys()].findLast((each) => text.startsWith(each)) ?? "";
}

const parsePending = coalesced(async () => {
  // A reply that streams has replaced its earlier elements with longer ones.
  const shown = [...pending].filter(
    ([element, text], index, all) => element.isConnected || !all[index + 1]?.[1].startsWith(text),
  );
  pending.clear();
  await Promise.all(shown.map(([element, text]) => parseInto(element, text)));
});

/**
 * @param {Element} element
 * @param {string} text
 */
async function parseInto(element, text) {
  try {
    const { nodes } = await call("api/markdown", { body: { text: text.toWellFormed() } });
    parsed.delete(beginningOf(text));
    if (parsed.size >= REMEMBERED) parsed.delete([...parsed.keys()][0]);
    parsed.set(text, nodes);
    fill(element, nodes.map(draw));
  } catch {
    // The server has gone, or the text is over its limit. It is still shown whole.
    parsed.delete(beginningOf(text));
    fill(element, h("p", {}, text));
  }
}

/**
 * @param {MarkdownNode} node
 * @returns {Child}
 */
function draw(node) {
  if (typeof node === "string") return node;
  const { tag, children, language, start, align } = node;
  if (tag === "pre") return codeBlock(children.join(""), language);
  // The page has its own title, so a text's headings start one level lower.
  const name = TAGS.test(tag) ? tag.replace(/[1-5]/, (level) => `${+level + 1}`) : "span";
  const element = h(
    /** @type {"span"} */ (name),
    { start, "data-align": align },
    children.map(draw),
  );
  return tag === "table" ? h("div", { class: "wide", tabindex: 0 }, element) : element;
}

/**
 * @param {string} code
 * @param {string} [language]
 */
function codeBlock(code, language) {
  return h(
    "figure",
    { class: "verbatim code" },
    h("figcaption", {}, language, copyButton(code, "Copy code")),
    h("pre", { tabindex: 0 }, code),
  );
}
