// The messages of a conversation. A reply shows its run as that stands: whole, or still on its way.

import { url } from "../api.js";
import { board } from "../board.js";
import { h, redraw } from "../dom.js";
import { agentLink, badge } from "./badges.js";
import { action, copyButton } from "./buttons.js";
import { prose } from "./markdown.js";
import { WaitCards } from "./waits.js";

/**
 * What can be done with a reply.
 * @typedef {object} ReplyActions
 * @property {(verb: string, body?: Json) => Promise<void>} steer Acts on its run.
 * @property {() => Promise<unknown>} retry Asks again, for a reply that takes its place.
 */

/** @type {Record<string, [label: string, tone: string]>} */
const MARKS = {
  waiting: ["waiting for you", "orange"],
  interrupted: ["interrupted", "orange"],
  stopped: ["stopped", "plain"],
  failed: ["failed", "red"],
};

/** @param {string} text */
export function ownMessage(text) {
  return h("article", { class: "message own", "aria-label": "You" }, text);
}

/**
 * Return a reply's element, and a function that brings it up to date. Each part is redrawn only
 * when it changes, so that Stop can be pressed, and a comment typed, while text streams in.
 * @param {ReplyActions} actions
 */
export function replyView(actions) {
  const [header, footer, doing] = [h("header"), h("footer"), h("div", { class: "muted" })];
  const [text, remarks, outcome] = [h("div"), h("div"), h("div")];
  const waits = new WaitCards(actions.steer);
  const parts = [header, text, remarks, waits.element, doing, footer, outcome];
  const element = h("article", { class: "message reply" }, parts);
  // The second click of a double click would land on Retry, which takes the place of Stop.
  element.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);

  /**
   * @param {Message} reply
   * @param {boolean} isLast
   */
  function draw(reply, isLast) {
    const { agent = "", content, status = "succeeded", notes = [], waiting = [], error } = reply;
    const isRunning = status === "running";
    element.ariaLabel = `Reply of ${agent}`;
    element.ariaBusy = `${isRunning}`;
    redraw(header, status, () => [
      agentLink(agent),
      reply.fallback && badge("fallback: no specialist fits", "orange"),
      status in MARKS && badge(...MARKS[status]),
      reply.reason && h("small", { class: "reason" }, reply.reason),
    ]);
    redraw(text, content, () => content && prose(content));
    redraw(remarks, [notes, error], () => [
      notes.map((note) => h("small", { class: "muted" }, note)),
      error && h("div", { class: "notice error", role: "alert" }, error),
    ]);
    waits.show(waiting);
    const activity = isRunning && `${reply.activity ?? "Working"}…`;
    redraw(doing, activity, () => activity);
    const finished = isRunning ? "" : content;
    redraw(footer, [status, isLast, finished], () => [
      finished && copyButton(finished),
      board.may("run") && controls(status, isLast, actions, outcome),
      h(
        "a",
        { class: "button quiet small", href: url`#/runs/${reply.run_id ?? ""}` },
        "Open the run",
      ),
    ]);
  }

  return { element, draw };
}

/**
 * @param {string} status
 * @param {boolean} isLast
 * @param {ReplyActions} actions
 * @param {Element} outcome
 */
function controls(status, isLast, { steer, retry }, outcome) {
  return [
    status === "interrupted" && action("Resume", outcome, () => steer("resume"), "small"),
    ["running", "waiting", "interrupted"].includes(status) &&
      action("Stop", outcome, () => steer("cancel"), "small"),
    ["stopped", "failed"].includes(status) && isLast && action("Retry", outcome, retry, "small"),
  ];
}
