// Creates an agent, or changes one. Only the fields that were changed are sent.

import { call, request, url } from "../api.js";
import { board } from "../board.js";
import { h } from "../dom.js";
import { dropdown, Field, form, items } from "../components/form.js";
import { heading } from "../components/layout.js";
import { roleNotice } from "../components/notices.js";
import { serverTemplates } from "../components/server-templates.js";
import { isAudience } from "../format.js";

const BLANK = { visibility: "all", status: "active", priority: 50 };
const VISIBILITIES = [
  ["all", "Everyone", "People and other agents both find it."],
  ["public", "External only", "Offered in chat, and to MCP and A2A clients."],
  ["internal", "Internal only", "Found only by workflows, planners and other agents."],
];
const COMMAS_OUTSIDE_BRACKETS = /,(?![^(]*\))/;

/** @param {Visit} visit */
export async function editorPage({ name, signal }) {
  if (!board.may("manage"))
    return h("div", { class: "page" }, roleNotice("manage", "Editing an agent"));
  const path = name ? url`agents/${name}` : "agents";
  const response = name ? await request(path, { signal }) : null;
  /** @type {Json} */
  const agent = (await response?.json()) ?? BLANK;
  const groups = fieldsOf(agent);
  const fields = Object.values(groups).flat();
  for (const field of fields)
    field.control.disabled = agent.editable?.includes(field.name) === false;
  const servers = fields.find((field) => field.name === "mcp_servers");
  if (servers && !servers.control.disabled)
    servers.element.append(await serverTemplates(servers.control, name, signal));
  const first = new Map(fields.map((field) => [field, field.control.value]));
  const changed = () => fields.filter((field) => field.control.value !== first.get(field));
  guardChanges(() => changed().length > 0, signal);

  /** @param {Json} values */
  async function save(values) {
    const body = Object.fromEntries(changed().map((field) => [field.name, values[field.name]]));
    const headers = { "If-Match": response?.headers.get("ETag") ?? "*" };
    const saved = await call(path, { method: name ? "PATCH" : "POST", body, headers });
    location.hash = url`#/agents?agent=${saved.reference}`;
    board.refresh();
  }

  const locked = fields.some((field) => field.name !== "name" && field.control.disabled);
  return h(
    "div",
    { class: "page" },
    heading(
      name ? `Edit ${agent.name}` : "New agent",
      name
        ? h("code", {}, board.relative(agent.path ?? agent.id))
        : "It is saved as a Markdown file in the project's agents folder.",
    ),
    locked &&
      h(
        "p",
        { class: "notice note" },
        "The greyed fields can only be changed where this agent is defined. Labels that its file cannot hold are saved in callboard.toml.",
      ),
    form(
      fields,
      save,
      h(
        "div",
        { class: "editor" },
        Object.entries(groups).map(([title, members]) =>
          h(
            "section",
            { class: "card" },
            h("h2", {}, title),
            members.map((field) => field.element),
          ),
        ),
      ),
      [
        h("button", { class: "primary" }, name ? "Save" : "Create"),
        h(
          "a",
          { class: "button", href: name ? url`#/agents?agent=${name}` : "#/agents" },
          "Cancel",
        ),
      ],
    ),
  );
}

/** @param {Json} agent */
function fieldsOf(agent) {
  const line = (/** @type {string | null} */ value, attributes = {}) =>
    h("input", { value, autocomplete: "off", ...attributes });
  const area = (/** @type {string | null} */ value, attributes = {}) =>
    h("textarea", { class: "lines", ...attributes }, value);
  /** @type {(name: string, label: string, help: string, values?: string[]) => Field} */
  const list = (name, label, help, values = agent[name]) =>
    new Field(name, label, line(values?.join(", ")), { help, parse: (text) => items(text, ",") });
  // The audience's tags belong to the visibility: they are not shown here, and are kept.
  const { audience = [], topics = [] } = Object.groupBy(agent.tags ?? [], (tag) =>
    isAudience(tag) ? "audience" : "topics",
  );
  const tags = list("tags", "Tags", "With commas.", topics);
  tags.parse = (text) => [...items(text, ","), ...audience];

  const servers = list(
    "mcp_servers",
    "MCP servers",
    "Names, with commas. Each is defined in the agent's own file, or in the project's .mcp.json.",
    Object.keys(agent.mcp_servers ?? {}),
  );
  servers.parse = (text) =>
    Object.fromEntries(items(text, ",").map((name) => [name, agent.mcp_servers?.[name] ?? {}]));
  const tools = list(
    "tools",
    "Tools",
    "With commas, such as read_file, search_files. Empty means unrestricted.",
  );
  tools.parse = (text) => (text.trim() ? items(text, COMMAS_OUTSIDE_BRACKETS) : null);
  if (agent.tools?.length === 0)
    tools.control.setAttribute("placeholder", "Its file allows it none");

  return {
    "What it does": [
      new Field("name", "Name", line(agent.name, { required: true, "data-autofocus": true }), {
        help: "Letters, digits and hyphens. Others call it by this name, so it cannot be changed.",
        parse: (text) => text.trim(),
      }),
      new Field("description", "Description", area(agent.description, { required: !agent.id }), {
        help: "Tasks are routed by this, so say when it should be used.",
      }),
      new Field(
        "system_prompt",
        "Prompt",
        area(agent.system_prompt, { class: "mono prompt", rows: 10 }),
      ),
      new Field("model", "Model", line(agent.model), {
        help: "As provider:name. Empty means the default model.",
        parse: (text) => text.trim() || null,
      }),
      tools,
      servers,
      list("skills", "Skills", "Names, with commas."),
    ],
    "How it is found": [
      new Field("visibility", "Visibility", dropdown(VISIBILITIES, agent.visibility), {
        help: [
          VISIBILITIES.map(([, label, meaning]) => h("p", {}, h("b", {}, `${label}: `), meaning)),
          h("p", {}, "Whoever knows its name can still run it."),
        ],
      }),
      new Field(
        "status",
        "Status",
        dropdown(
          [
            ["active", "Active"],
            ["inactive", "Inactive: it never runs"],
          ],
          agent.status,
        ),
      ),
      new Field("priority", "Priority", line(agent.priority, { type: "number", required: true }), {
        help: "Lower is chosen first: 10 to 30 a specialist, 40 to 60 a domain expert, 70 to 90 a generalist.",
        parse: Number,
      }),
      list("capabilities", "Capabilities", "With commas, such as coding, review."),
      list("languages", "Languages", "With commas. Empty means any."),
      tags,
      new Field("examples", "Example tasks", area(agent.examples?.join("\n")), {
        help: "One a line. They help to route tasks to it.",
        parse: (text) => items(text, "\n"),
      }),
    ],
  };
}

/**
 * Ask before a link, or closing the tab, throws away what was typed.
 * @param {() => boolean} dirty
 * @param {AbortSignal} signal
 */
function guardChanges(dirty, signal) {
  addEventListener("beforeunload", (event) => void (dirty() && event.preventDefault()), { signal });
  const check = (/** @type {MouseEvent} */ event) => {
    const leaving = event.target instanceof Element && event.target.closest("a");
    if (leaving && dirty() && !confirm("Leave without saving your changes?"))
      event.preventDefault();
  };
  addEventListener("click", check, { signal, capture: true });
}
