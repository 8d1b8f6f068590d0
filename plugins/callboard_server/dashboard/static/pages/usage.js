// What the runs have used and cost, as `callboard usage` gives it.

import { call, url } from "../api.js";
import { board } from "../board.js";
import { fill, h } from "../dom.js";
import { coalesced } from "../timers.js";
import { dropdown } from "../components/form.js";
import { heading, table } from "../components/layout.js";
import { empty, failure, loading } from "../components/notices.js";
import { keepInAddress } from "../components/place.js";
import { count, price } from "../format.js";

const DAY = 86_400;
const GROUPS = { agent: "Agent", model: "Model", workflow: "Workflow", meta: "Metadata" };
const PERIODS = { 1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days", all: "All time" };

/** @param {Visit} visit */
export function usagePage({ query, signal }) {
  const group = dropdown(Object.entries(GROUPS), query.get("by"), { "aria-label": "Group by" });
  const key = h("input", { "aria-label": "Key", placeholder: "A key, such as tenant" });
  key.value = query.get("key") ?? "";
  const period = dropdown(Object.entries(PERIODS), query.get("days") ?? "30", {
    "aria-label": "Period",
  });
  const result = h("div", { class: "stack" });

  const refresh = coalesced(async () => {
    key.hidden = group.value !== "meta";
    const by = key.hidden ? group.value : `meta.${key.value.trim()}`;
    if (by === "meta.") return fill(result, empty("Name a key of the runs' metadata"));
    const since = period.value === "all" ? 0 : Date.now() / 1000 - Number(period.value) * DAY;
    const title = key.hidden ? group.selectedOptions[0].text : key.value.trim();
    fill(result, loading());
    try {
      /** @type {{rows: UsageRow[]}} */
      const { rows } = await call(url`api/usage?by=${by}&since=${since}`, { signal });
      fill(
        result,
        rows.length ? usageTable(by, title, rows) : empty("Nothing was used in this period"),
        by === "agent" && unused(rows),
      );
    } catch (error) {
      fill(result, failure(error, refresh));
    }
  });

  function onchange() {
    keepInAddress({ by: group.value, key: key.value.trim(), days: period.value });
    refresh();
  }

  refresh();
  return h(
    "div",
    { class: "page" },
    heading("Usage", "The tokens and the cost of this project's runs, in US dollars."),
    h(
      "div",
      { class: "actions", onchange },
      h("span", { class: "muted" }, "By"),
      group,
      key,
      period,
    ),
    result,
  );
}

/**
 * @param {string} by
 * @param {string} title
 * @param {UsageRow[]} rows
 */
function usageTable(by, title, rows) {
  const number = (/** @type {number} */ value) => value.toLocaleString("en");
  const sum = (/** @type {"input_tokens" | "output_tokens" | "cost"} */ name) =>
    rows.reduce((total, row) => total + (row[name] ?? 0), 0);
  const isPriced = rows.every((row) => row.cost !== null);
  const label = (/** @type {string} */ key) =>
    ["agent", "workflow"].includes(by) ? h("a", { href: url`#/runs?${by}=${key}` }, key) : key;
  // One run may be in several rows, so the runs have no total.
  const total = [
    "Total",
    "",
    number(sum("input_tokens")),
    number(sum("output_tokens")),
    isPriced ? price(sum("cost")) : sum("cost") ? `over ${price(sum("cost"))}` : price(null),
  ];
  return [
    table(
      "usage",
      [title, "Runs", "Tokens in", "Tokens out", "Cost"],
      [
        ...rows.map((row) => [
          row.key === null ? h("span", { class: "muted" }, "None") : label(row.key),
          ...[row.runs, row.input_tokens, row.output_tokens].map(number),
          price(row.cost),
        ]),
        total.map((cell) => h("b", {}, cell)),
      ],
    ),
    !isPriced &&
      h("p", { class: "muted" }, "A model has no known price. Set it in prices under [models]."),
  ];
}

/** @param {UsageRow[]} rows */
function unused(rows) {
  const used = new Set(rows.map((row) => row.key));
  const details = h("details");
  const idle = (board.agents ?? []).filter(({ id, shadowed_by }) => !shadowed_by && !used.has(id));
  fill(
    details,
    h("summary", {}, `${count(idle.length, "agent")} did no work in this period`),
    h("p", { class: "muted" }, idle.map((agent) => agent.id).join(", ")),
  );
  return idle.length > 0 && details;
}
