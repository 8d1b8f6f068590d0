// The panel with one agent's details and actions.

import { call, request, url } from "../api.js";
import { board } from "../board.js";
import { h } from "../dom.js";
import { band, isAudience, isExternal } from "../format.js";
import { RIGHT_WORDS } from "./agent-filters.js";
import { agentBadges, agentLink, badge } from "./badges.js";
import { action, confirmed } from "./buttons.js";
import { icon } from "./icons.js";
import { facts, section } from "./layout.js";
import { diagnosticNotice } from "./notices.js";
import { verbatim } from "./text.js";

/**
 * Read an agent, and what the catalog says about it.
 * @param {string} name
 * @param {AbortSignal} signal
 */
export async function readAgent(name, signal) {
  /** @type {[AgentDetail, Schemas["Blueprint"]]} */
  const [agent, { skills, undeletable }] = await Promise.all([
    call(url`api/agents/${name}`, { signal }),
    call(url`agents/${name}`, { signal }),
  ]);
  const shadows = agent.shadowed_by
    ? []
    : (board.agents ?? []).filter((each) => each.id === agent.id && each.shadowed_by);
  return { agent, skills, undeletable, shadows, diagnostics: board.diagnosticsOf(agent) };
}

/**
 * @param {Awaited<ReturnType<typeof readAgent>>} reading
 * @param {() => unknown} close
 */
export function agentPanel({ agent, skills, undeletable, shadows, diagnostics }, close) {
  const outcome = h("div");
  return [
    h(
      "header",
      {},
      h("div", {}, h("h2", {}, agent.name), h("code", { class: "muted" }, agent.id)),
      h(
        "button",
        { class: "quiet", "aria-label": "Close the details", "data-key": "close", onclick: close },
        icon("close"),
      ),
    ),
    agentBadges(agent),
    h("p", {}, agent.description ?? h("span", { class: "muted" }, "It has no description.")),
    h(
      "div",
      { class: "actions" },
      board.may("run") &&
        isExternal(agent) &&
        agent.takes_message &&
        h("a", { class: "button", href: url`#/chat?agent=${agent.id}` }, "Chat"),
      board.may("manage") && management(agent, !undeletable, outcome, close),
    ),
    board.may("manage") &&
      undeletable &&
      h(
        "p",
        { class: "locked" },
        `Only its labels can be edited, and it cannot be deleted. ${undeletable}`,
      ),
    outcome,
    diagnostics.length > 0 && section("Problems", diagnostics.map(diagnosticNotice)),
    facts({
      Priority: `${agent.priority} · ${band(agent)}`,
      Capabilities: labels(agent.capabilities),
      Languages: agent.languages.length ? labels(agent.languages) : "Any",
      Tags: labels(agent.tags.filter((tag) => !isAudience(tag))),
      Model: [agent.provider, agent.model].filter(Boolean).join(":") || "The default",
      "Would answer":
        agent.resolved_model &&
        [agent.resolved_model.name, ...agent.resolved_model.notes].filter(Boolean).join(". "),
      Temperature: agent.temperature?.toString(),
      Rights: agent.rights.length
        ? labels(agent.rights.map((right) => RIGHT_WORDS[right]))
        : "None",
      Tools: agent.tools?.length ? labels(agent.tools) : agent.tools ? "None" : "Unrestricted",
      "Denied tools": labels(agent.denied_tools),
      Access: agent.read_only && "Read only",
      "MCP servers": labels(Object.keys(agent.mcp_servers)),
      Skills: labels(skills ?? []),
      Format: agent.format,
      File: agent.path && h("code", { title: agent.path }, board.relative(agent.path)),
      Shadows: shadows.map((each) =>
        h("code", {}, agentLink(each.reference, board.relative(each.path ?? each.id))),
      ),
      "Shadowed by":
        agent.shadowed_by && h("code", {}, agentLink(agent.id, board.relative(agent.shadowed_by))),
    }),
    agent.examples.length > 0 &&
      section(
        "Example tasks",
        h(
          "ul",
          {},
          agent.examples.map((each) => h("li", {}, each)),
        ),
      ),
    agent.instructions && section("Instructions", verbatim(agent.instructions.trim())),
    agent.input_schema && section("Input schema", verbatim(agent.input_schema)),
  ];
}

/** @param {string[]} texts */
function labels(texts) {
  return texts.map((text) => badge(text));
}

/**
 * @param {ListedAgent} agent
 * @param {boolean} deletable
 * @param {Element} outcome
 * @param {() => unknown} close
 */
function management(agent, deletable, outcome, close) {
  const path = url`agents/${agent.reference}`;
  const active = agent.status === "active";
  const toggle = action(active ? "Disable" : "Enable", outcome, async () => {
    await call(`${path}/status`, {
      method: "PATCH",
      body: { status: active ? "inactive" : "active" },
    });
    await board.refresh();
  });
  toggle.dataset.key = "status";
  const remove = async () => {
    const current = await request(path);
    const { deletes = [] } = await current.json();
    const consequence = ["This deletes:", h("ul", { class: "deletes" }, deletes.map(deletion))];
    if (!(await confirmed(`Delete ${agent.name}?`, consequence, "Delete"))) return;
    const headers = { "If-Match": current.headers.get("ETag") ?? "*" };
    await request(path, { method: "DELETE", headers });
    close();
    await board.refresh();
  };
  return [
    h("a", { class: "button", href: url`#/editor/${agent.reference}` }, "Edit"),
    toggle,
    deletable && action("Delete", outcome, remove, "danger"),
  ];
}

/** @param {Schemas["Deletion"]} deletion */
function deletion({ path, entry }) {
  return h("li", {}, entry && [h("code", {}, entry), " in "], h("code", {}, path));
}
