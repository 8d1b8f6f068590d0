// A menu that adds one of the project's MCP servers to the editor's list of names.

import { call, problemOf, url } from "../api.js";
import { h } from "../dom.js";
import { dropdown, items } from "./form.js";

/**
 * Return the menu, or nothing if the project defines no server.
 * @param {import("./form.js").Control} names The control that lists the agent's servers.
 * @param {string | undefined} agent
 * @param {AbortSignal} signal
 */
export async function serverTemplates(names, agent, signal) {
  /** @type {string[]} */
  let defined;
  try {
    defined = await call(url`api/mcp-servers?agent=${agent ?? ""}`, { signal });
  } catch (error) {
    return h("p", { class: "help" }, problemOf(error).detail);
  }
  if (!defined.length) return "";
  const options = [["", "Add a template…"], ...defined.map((name) => [name, name])];
  const menu = dropdown(options, "", { "aria-label": "Add a template" });
  menu.addEventListener("change", () => {
    names.value = [...new Set(items(`${names.value},${menu.value}`, ","))].join(", ");
    menu.value = "";
  });
  return menu;
}
