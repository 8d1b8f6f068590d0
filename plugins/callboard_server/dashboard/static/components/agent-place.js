// Where one agent stands for a task, and the button that sends such tasks to it.

import { call, url } from "../api.js";
import { board } from "../board.js";
import { fill, h } from "../dom.js";
import { agentLink } from "./badges.js";
import { action } from "./buttons.js";

/** @param {NonNullable<Choice["place"]>} place */
export function agentPlace({ agent, rank, ranked, score, reasons }) {
  return [
    h(
      "p",
      {},
      agentLink(agent),
      rank
        ? ` is number ${rank} of ${ranked}, with a score of ${score?.toFixed(2)}.`
        : " is not in the ranking.",
    ),
    reasonList(reasons),
  ];
}

/** @param {string[]} reasons */
export function reasonList(reasons) {
  return h(
    "ul",
    { class: "reasons" },
    reasons.map((reason) => h("li", {}, reason)),
  );
}

/**
 * Return a button that saves a task as one of an agent's examples.
 * @param {string} agent
 * @param {string} task
 * @param {Element} outcome
 */
export function shouldGetButton(agent, task, outcome) {
  return action("It should get this task", outcome, async () => {
    const { added } = await call(url`api/agents/${agent}/examples`, { body: { task } });
    const said = added
      ? [" now has this task as an example, in ", h("code", {}, "callboard.examples.yaml"), "."]
      : " already has this task as an example.";
    fill(outcome, h("p", { class: "notice success", role: "status" }, agentLink(agent), said));
    await board.refresh();
  });
}
