// Draws one message and its reply.

import { button, element } from "./dom.mjs";
import { blocksOf } from "./reply.mjs";

/** @import { Block, Code } from "./reply.mjs" */
/** @typedef {(message: FromChat) => void} Tell */

const EMPHASIS = /(`[^`\n]+`|\*\*[^*\n]+\*\*|(?<![\w*])\*[^*\s][^*\n]*\*(?![\w*]))/;

/**
 * @param {Turn} turn
 * @param {string | undefined} name That of the agent who answers.
 * @param {boolean} isLast
 * @param {Tell} tell
 */
export function drawTurn(turn, name, isLast, tell) {
  const { state, reason } = turn;
  const whole = state === "succeeded";
  const activity = { sending: "Finding an agent", running: turn.activity ?? "Thinking" };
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
    (state === "sending" || state === "running") &&
      element("p", { className: "remark" }, `${activity[state]}…`),
    state === "stopped" && element("p", { className: "remark" }, "Stopped."),
    state === "interrupted" && element("p", { className: "remark" }, "Interrupted."),
    ...(turn.waiting ?? []).map((each) => drawWait(each, turn.run ?? "", tell)),
    turn.error && element("p", { className: "error", role: "alert" }, turn.error),
    !(state in activity) && drawActions(turn, isLast, tell),
  );
}

/**
 * @param {Turn} turn
 * @param {boolean} isLast
 * @param {Tell} tell
 */
function drawActions({ state, reply, run = "" }, isLast, tell) {
  const steer = (/** @type {Verb} */ verb) => () => tell({ type: "steer", run, verb });
  const isOver = state === "stopped" || state === "failed";
  return element(
    "footer",
    {},
    isOver && isLast && button("Retry", () => tell({ type: "retry" })),
    state === "interrupted" && button("Resume", steer("resume")),
    (state === "waiting" || state === "interrupted") && button("Stop", steer("cancel")),
    reply && copyButton("Copy reply", reply, tell),
    state !== "succeeded" && button("Open the run", () => tell({ type: "openRun", run })),
  );
}

/**
 * An approval is answered here. Data has a form, which is on the run's page in the dashboard.
 * @param {NonNullable<Turn["waiting"]>[0]} waiting
 * @param {string} run
 * @param {Tell} tell
 */
function drawWait({ key, kind, message, input }, run, tell) {
  const [question, ...rest] = message.trimEnd().split("\n");
  const subject = [rest.join("\n"), input ? JSON.stringify(input, null, 2) : ""].filter(Boolean);
  const answer = (/** @type {Verb} */ verb) => () => tell({ type: "steer", run, verb, key });
  const controls =
    kind === "event"
      ? [button("Answer in the dashboard", () => tell({ type: "openRun", run }), "primary")]
      : [button("Approve", answer("approve"), "primary"), button("Reject", answer("reject"))];
  for (const each of controls) {
    // The second click of a double click would land on the next question.
    each.addEventListener(
      "click",
      (event) => event.detail > 1 && event.stopImmediatePropagation(),
      true,
    );
  }
  return element(
    "section",
    { className: "wait", ariaLabel: kind === "event" ? "Needs data" : "Needs approval" },
    element("p", {}, element("strong", {}, question)),
    ...subject.map((text) => element("pre", { tabIndex: 0 }, text)),
    element("div", { className: "controls" }, ...controls),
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
