// The project's runs, newest first, with a search and filters that the address holds.

import { call, request, url } from "../api.js";
import { board } from "../board.js";
import { h, redraw } from "../dom.js";
import { coalesced, every } from "../timers.js";
import { runBadge } from "../components/badges.js";
import { heading, table } from "../components/layout.js";
import { empty, failure } from "../components/notices.js";
import { keepInAddress } from "../components/place.js";
import { moment } from "../format.js";

const STATUSES = ["running", "waiting", "succeeded", "failed", "cancelled"];
const PAGE = 50;
const INTERVAL = 2000;

/** @param {Visit} visit */
export async function runsPage({ query, signal }) {
  let offset = Math.max(Math.trunc(Number(query.get("offset"))) || 0, 0);
  const list = h("div", { class: "stack" });
  const controls = await filterControls(query, signal);
  const chosen = () =>
    Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value.trim()]));

  const refresh = coalesced(async () => {
    const filters = withoutBlanks(chosen());
    const turn = (/** @type {string} */ label, /** @type {number} */ to) => {
      const address = new URLSearchParams({ ...filters, offset: `${Math.max(to, 0)}` });
      return h("a", { class: "button", href: `#/runs?${address}` }, label);
    };
    try {
      const response = await request(`api/runs?${apiQuery(filters, offset)}`, { signal });
      const { runs } = await response.json();
      const hasMore = response.headers.has("Link");
      redraw(list, [runs, filters, hasMore], () => [
        runs.length ? runTable(runs) : nothing(Object.keys(filters).length > 0 || offset > 0),
        h(
          "div",
          { class: "actions" },
          offset > 0 && turn("Newer", offset - PAGE),
          hasMore && turn("Older", offset + PAGE),
        ),
      ]);
    } catch (error) {
      redraw(list, `${error}`, () => failure(error));
    }
  });

  function onFilter() {
    offset = 0;
    keepInAddress({ ...chosen(), offset: null });
    refresh();
  }

  await refresh();
  every(INTERVAL, signal, refresh);
  const { words, workflow, agent, status, from, to } = controls;
  return h(
    "div",
    { class: "page" },
    heading("Runs", "Of this project, wherever they were started."),
    h(
      "div",
      { class: "toolbar", role: "search", oninput: onFilter },
      words,
      h(
        "div",
        { class: "filters" },
        [workflow, agent, status],
        h("label", {}, "From", from),
        h("label", {}, "To", to),
      ),
    ),
    list,
  );
}

/**
 * Return the controls, by their names in the address.
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
async function filterControls(query, signal) {
  /** @type {{workflows: Workflow[]}} */
  const { workflows } = await call("api/workflows", { signal });
  /** @type {(name: string, values: string[]) => HTMLOptionElement[]} */
  const options = (name, values) => {
    // What the address names is offered too, as an old run's agent or workflow may be gone.
    const all = new Set(["", ...values, query.get(name) ?? ""]);
    return [...all].map((value) => h("option", { value }, value || `Any ${name}`));
  };
  /** @type {(name: string, values: string[]) => HTMLSelectElement} */
  const menu = (name, values) =>
    h("select", { "aria-label": `Filter by ${name}` }, options(name, values));
  const controls = {
    words: h("input", {
      type: "search",
      maxlength: 200,
      "aria-label": "Search",
      placeholder: "Search tasks, workflows and ids",
    }),
    workflow: menu("workflow", workflows.map((each) => each.id).sort()),
    agent: menu("agent", []),
    status: menu("status", STATUSES),
    from: h("input", { type: "date", min: "1970-01-02" }),
    to: h("input", { type: "date", min: "1970-01-02" }),
  };
  for (const [name, control] of Object.entries(controls)) control.value = query.get(name) ?? "";
  board.watch(signal, () => {
    const { agent } = controls;
    const [ids, value] = [(board.agents ?? []).map((each) => each.id).sort(), agent.value];
    redraw(agent, ids, () => options("agent", ids));
    agent.value = value;
  });
  return controls;
}

/**
 * @param {Record<string, string>} filters `from` and `to` are days where the reader is.
 * @param {number} offset
 */
function apiQuery({ from, to, ...filters }, offset) {
  /** @type {(day: string, time: string) => string} */
  const seconds = (day, time) => day && `${Math.max(Date.parse(`${day}T${time}`) / 1000 || 0, 0)}`;
  const [since, until] = [seconds(from, "00:00"), seconds(to, "24:00")];
  const page = { limit: `${PAGE}`, offset: `${offset}` };
  return new URLSearchParams(withoutBlanks({ ...filters, since, until, ...page }));
}

/** @param {Record<string, string>} values */
function withoutBlanks(values) {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value));
}

/** @param {boolean} filtered */
function nothing(filtered) {
  return filtered
    ? empty("No run matches", h("a", { href: "#/runs" }, "Clear the search and the filters"))
    : empty(
        "No runs yet",
        h("a", { href: "#/workflows" }, "Start a workflow"),
        ", or send a message in the chat.",
      );
}

/** @param {RunSummary[]} runs */
function runTable(runs) {
  return table(
    "runs",
    ["Workflow or agent", "Status", "Task", "Started", "Run"],
    runs.map((run) => [
      h("a", { href: url`#/runs/${run.run_id}`, "data-key": run.run_id }, run.workflow),
      runBadge(run),
      h("span", { class: "task", title: run.task }, run.task),
      h("span", { class: "muted" }, moment(run.created)),
      h("code", { class: "muted" }, run.run_id),
    ]),
  );
}
