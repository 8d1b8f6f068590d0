// The status line: the state of the server, its models and its catalog.

import { board } from "../board.js";
import { h, redraw } from "../dom.js";
import { count } from "../format.js";

export function statusLine() {
  const line = h("footer", { class: "status-line", "aria-label": "Status" });
  board.watch(undefined, () => {
    const { connected, health } = board;
    const problems = board.diagnostics?.filter((each) => each.level !== "note").length;
    if (!health) return;
    const { name, role } = health.caller;
    redraw(line, [connected, health, problems], () => [
      h(
        "span",
        { role: "status" },
        light(connected),
        connected ? "Connected" : "Disconnected; trying again",
      ),
      models(health.models),
      h("a", { href: "#/agents" }, count(health.agents, "active agent")),
      h(
        "a",
        { href: "#/problems" },
        problems === undefined ? "Checking…" : count(problems, "problem"),
      ),
      h("span", { class: "caller" }, name && `${name} (${role}) · `, `Callboard ${health.version}`),
    ]);
  });
  return line;
}

/** @param {Health["models"]} status */
function models(status) {
  if (status === undefined) return h("span", {}, "Checking…");
  if (!status) return h("span", {}, light(false), "No plugin for models");
  const { default: name, error } = status;
  const text = name ? `Model ${name}${error ? " cannot answer" : ""}` : "No model";
  // A title alone would hide the reason from a phone and from the keyboard.
  const reason = h("p", { class: "notice error", popover: "auto", id: "model-error" }, error);
  return error
    ? [h("button", { popovertarget: reason.id, title: error }, light(false), text), reason]
    : h("span", {}, light(true), text);
}

/** @param {boolean} well */
function light(well) {
  return h("i", { class: well ? "light green" : "light red" });
}
