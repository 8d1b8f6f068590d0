// Creates an agent, or changes one. Only the fields that were changed are sent.

import { ApiError, call, problemOf, request, url } from "../api.js";
import { board } from "../board.js";
import { fill, h } from "../dom.js";
import { Draft } from "../components/agent-draft.js";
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
  let revision = response?.headers.get("ETag");
  /** @type {Json} */
  const agent = (await response?.json()) ?? BLANK;
  const groups = fieldsOf(agent);
  const fields = Object.values(groups).flat();
  for (const field of fields) {
    field.control.disabled = agent.editable?.includes(field.name) === false;
    if (agent.deletable && agent.locked[field.name])
      fill(field.aside, h("p", { class: "locked" }, agent.locked[field.name]));
  }
  const servers = fields.find((field) => field.name === "mcp_servers");
  if (servers && !servers.control.disabled)
    servers.element.append(await serverTemplates(servers.control, name, signal));
  if (signal.aborted) return null;
  const draft = new Draft(name, fields);
  const restored = draft.restore();
  guard(draft, signal);

  /** @param {Json} values */
  async function save(values) {
    const body = Object.fromEntries(draft.changed().map(({ name }) => [name, values[name]]));
    const headers = { "If-Match": revision ?? "*" };
    const method = name ? "PATCH" : "POST";
    const saved = await call(path, { method, body, headers }).catch(catchUp);
    draft.forget();
    location.hash = url`#/agents?agent=${saved.reference}`;
    board.refresh();
  }

  /**
   * After a conflict, bring the form up to date, so that saving again can work.
   * @param {unknown} error
   */
  async function catchUp(error) {
    if (problemOf(error).status !== 412) throw error;
    const newer = await request(path, { signal });
    const clashes = draft.rebase(Object.values(fieldsOf(await newer.json())).flat());
    revision = newer.headers.get("ETag");
    throw new ApiError({ ...problemOf(error), fix: `${merged(clashes)} Save again to go on.` });
  }

  return h(
    "div",
    { class: "page" },
    heading(
      name ? `Edit ${agent.name}` : "New agent",
      name
        ? h("code", {}, board.relative(agent.path ?? agent.id))
        : "It is saved as a Markdown file in the project's agents folder.",
    ),
    agent.undeletable &&
      h(
        "p",
        { class: "notice note" },
        `${agent.undeletable} You can change how it is found; that is saved in callboard.toml.`,
      ),
    restored &&
      h(
        "p",
        { class: "notice warning", role: "status" },
        "Your unsaved changes are back. ",
        restored.length > 0 && `${merged(restored)} `,
        h("a", { href: location.hash }, "Discard them"),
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

/** @param {Field[]} clashes */
function merged(clashes) {
  const labels = new Intl.ListFormat("en").format(clashes.map((field) => field.label));
  return clashes.length
    ? `You both changed ${labels}. Yours is in the field, and theirs is below it.`
    : "The form now has their changes as well as yours.";
}

/** @param {Json} described */
function fieldsOf(described) {
  // The form shows what the file says, which is what a save replaces.
  const agent = { ...described, ...described.written };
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
  tags.parse = (text) => {
    const word = items(text, ",").find(isAudience);
    if (word) throw new Error(`“${word}” says who finds the agent. Choose that under Visibility.`);
    return [...items(text, ","), ...audience];
  };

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
    agent.written?.tools === undefined
      ? "With commas, such as read_file, search_files. Empty means unrestricted."
      : "With commas, as its format names them. Empty removes the list, which in most formats allows every tool.",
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
        {
          help:
            agent.system_prompt !== described.system_prompt &&
            "This is its own part. Its format adds more text when it runs.",
        },
      ),
      new Field("model", "Model", line(agent.model), {
        help: `${agent.written?.model === undefined ? "As provider:name" : "As its format names it"}. Empty means the default model.`,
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
        help: `One a line. They help to route tasks to it.${agent.written?.examples ? " It has more in callboard.examples.yaml." : ""}`,
        parse: (text) => items(text, "\n"),
      }),
    ],
  };
}

/**
 * Keep what is typed, so that Back or a reload loses nothing. A link discards it, after asking.
 * @param {Draft} draft
 * @param {AbortSignal} signal
 */
function guard(draft, signal) {
  const dirty = () => draft.changed().length > 0;
  for (const event of ["input", "change"]) addEventListener(event, () => draft.keep(), { signal });
  addEventListener("beforeunload", (event) => void (dirty() && event.preventDefault()), { signal });
  const check = (/** @type {MouseEvent} */ event) => {
    const leaving = event.target instanceof Element && event.target.closest("a");
    if (!leaving || !dirty() || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (confirm("Discard your unsaved changes?")) draft.forget();
    else event.preventDefault();
  };
  addEventListener("click", check, { signal, capture: true });
}
