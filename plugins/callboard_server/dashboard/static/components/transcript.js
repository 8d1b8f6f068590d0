// A step's model turns, tool calls, handoffs and waits. Each unfolds to its whole values.

import { h } from "../dom.js";
import { duration, excerpt, price, tokens } from "../format.js";
import { statusBadge } from "./badges.js";
import { section } from "./layout.js";
import { verbatim } from "./text.js";

/**
 * @param {Step} step
 * @param {Set<string>} opened The calls that are unfolded. It is kept up to date.
 */
export function transcript(step, opened) {
  const list = h("ol", { class: "transcript" });
  /** The list that takes the calls of each depth. */
  const levels = [list];
  let attempt = step.attempts > 1 ? 0 : 1;
  for (const call of step.transcript) {
    if (call.attempt !== attempt) list.append(h("li", {}, h("b", {}, `Attempt ${call.attempt}`)));
    attempt = call.attempt;
    const level = levels[Math.min(call.depth, levels.length - 1)];
    const inner = h("ol");
    const status = call.discarded ? "discarded" : (call.status ?? "running");
    level.append(h("li", {}, entry(call, status, opened), inner));
    levels[call.depth + 1] = inner;
  }
  return list.childElementCount > 0 && section("Transcript", list);
}

/**
 * @param {Call} call
 * @param {string} status
 * @param {Set<string>} opened
 */
function entry(call, status, opened) {
  const { type, seconds } = call;
  const id = `${type} ${call.name} ${call.started}`;
  const asked = call.tool_calls?.map((each) => ({ [`${each.name}`]: each.arguments }));
  const values = Object.entries({
    [type === "handoff" ? "Input" : "Arguments"]: call.arguments,
    Error: call.error?.message,
    [type === "model" ? "Reply" : "Result"]: call.result,
    "Tool calls": asked?.length ? asked : null,
  }).filter(([, value]) => value != null && value !== "");
  const cost = [
    seconds != null && type !== "wait" && duration(seconds),
    tokens(call.usage),
    call.cost ? price(call.cost) : "",
  ];
  const summary = h(
    "summary",
    { "data-key": id },
    h("b", {}, type),
    ` ${call.name ?? call.model ?? ""} `,
    status !== "succeeded" && [statusBadge(status), " "],
    h("small", { class: "muted" }, cost.filter(Boolean).join(" · ")),
    values.map(([label, value]) => h("code", { class: "muted" }, `${label}: ${excerpt(value)}`)),
  );
  const details = h("details", { open: opened.has(id) }, summary);
  const unfold = () => {
    if (details.open) opened.add(id);
    else opened.delete(id);
    if (details.open && details.childElementCount === 1)
      details.append(...values.map(([label, value]) => verbatim(value, label)));
  };
  details.addEventListener("toggle", unfold);
  unfold();
  return details;
}
