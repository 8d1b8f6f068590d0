// Draws one message and its reply.

import { button, element } from "./dom.mjs";
import { blocksOf } from "./reply.mjs";

/** @import { Block, Code } from "./reply.mjs" */
/** @typedef {(message: FromChat) => void} Tell */

const EMPHASIS = /(`[^`\n]+`|\*\*[^*\n]+\*\*|(?<![\w*])\*[^*\s][^*\n]*\*(?![\w*]))/;

/**
 * @param {Turn} turn
 * @param {string | undefined} name That of the agent who answers.
 * @param {Tell} tell
 */
export function drawTurn(turn, name, tell) {
  const { state, reason } = turn;
  const whole = state === "answered";
  const activity = { waiting: "Finding an agent", running: turn.activity ?? "Thinking" };
  return element(
    "article",
    { ariaBusy: String(state in activity) },
    element("p", { className: "message" }, turn.message),
    name &&
      element(
        "header",
        { title: turn.agent },
        element("strong", {}, name),
        reason && element("span", { className: "remark" }, reason),
      ),
    ...blocksOf(turn.reply).map((block) => drawBlock(block, whole ? tell : undefined)),
    ...turn.notes.map((note) => element("p", { className: "remark note" }, note)),
    (state === "waiting" || state === "running") &&
      element("p", { className: "remark" }, `${activity[state]}…`),
    state === "stopped" && element("p", { className: "remark" }, "Stopped."),
    turn.error && element("p", { className: "error", role: "alert" }, turn.error),
    whole && element("footer", {}, copyButton("Copy reply", turn.reply, tell)),
  );
}

/**
 * @param {Block} block
 * @param {Tell | undefined} tell Missing for a partial reply, whose code is not to be used.
 */
function drawBlock(block, tell) {
  switch (block.kind) {
    case "code":
      return drawCode(block, tell);
    case "table":
      return element("pre", { tabIndex: 0 }, block.text);
    case "heading":
      return element("h3", {}, ...emphasised(block.text));
    case "paragraph":
      return element("p", {}, ...emphasised(block.text));
    case "item":
      return element(
        "p",
        { className: block.nested ? "item nested" : "item" },
        element("span", {}, block.marker),
        element("span", {}, ...emphasised(block.text)),
      );
  }
}

/**
 * @param {Code} block
 * @param {Tell | undefined} tell
 */
function drawCode({ code, language, path }, tell) {
  return element(
    "figure",
    {},
    (path || language) && element("figcaption", {}, path || language),
    element("pre", { tabIndex: 0 }, code),
    tell &&
      element(
        "footer",
        {},
        button("Apply to workspace", () => tell({ type: "apply", code, path })),
        copyButton("Copy", code, tell),
      ),
  );
}

/**
 * Links and images stay as they were written: a reply must not fetch or open anything.
 * @param {string} text
 */
function emphasised(text) {
  return text.split(EMPHASIS).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return element("code", {}, part.slice(1, -1));
    if (part.startsWith("**")) return element("strong", {}, part.slice(2, -2).replaceAll("`", ""));
    return element("em", {}, part.slice(1, -1));
  });
}

/**
 * @param {string} label
 * @param {string} text
 * @param {Tell} tell
 */
function copyButton(label, text, tell) {
  const made = button(label, () => {
    tell({ type: "copy", text });
    made.textContent = "Copied";
    setTimeout(() => (made.textContent = label), 1500);
  });
  return made;
}
