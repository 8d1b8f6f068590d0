// One workflow: its steps, and the form that starts it.

import { call, url } from "../api.js";
import { board } from "../board.js";
import { h } from "../dom.js";
import { Field, form } from "../components/form.js";
import { drawGraph } from "../components/graph.js";
import { heading } from "../components/layout.js";
import { diagnosticNotice, roleNotice } from "../components/notices.js";
import { keepInAddress } from "../components/place.js";
import { inputOf, schemaFields } from "../components/schema-fields.js";

/** @param {Visit} visit */
export async function workflowPage({ name, query, signal }) {
  /** @type {WorkflowDetail} */
  const workflow = await call(url`api/workflows/${name}`, { signal });
  const from = query.get("from");
  /** @type {Run | null} The run whose input fills the form, unless it has been pruned. */
  const earlier = from ? await call(url`api/runs/${from}`, { signal }).catch(() => null) : null;
  return h(
    "div",
    { class: "split flowing" },
    h(
      "div",
      { class: "page" },
      heading(workflow.name ?? workflow.id, workflow.description),
      workflow.diagnostics.map(diagnosticNotice),
      workflow.graph && h("div", { class: "canvas" }, drawGraph(workflow.graph)),
    ),
    h(
      "aside",
      { class: "panel", "aria-label": "Start a run" },
      h("h2", {}, "Start a run"),
      from &&
        h(
          "p",
          { class: "muted" },
          earlier ? `Filled in from the run ${from}.` : `The run ${from} cannot be read.`,
        ),
      starter(name, workflow, earlier),
    ),
  );
}

/**
 * @param {string} name
 * @param {WorkflowDetail} workflow
 * @param {Run | null} earlier
 */
function starter(name, { input_schema, diagnostics }, earlier) {
  if (!board.may("run")) return roleNotice("run", "Starting a run");
  if (diagnostics.some((each) => each.level === "error")) {
    return h(
      "p",
      { class: "notice note" },
      "It cannot start until the errors in its file are mended.",
    );
  }
  const help = "The request in your own words, for the steps that read it.";
  const task = new Field("task", "Task", h("textarea", { rows: 1 }, earlier?.task), { help });
  const fields = [...schemaFields(input_schema, { value: earlier?.input }), task];

  /** @param {Json} values */
  async function start(values) {
    const body = { workflow: name, input: inputOf(values), task: values.task.trim() || null };
    const { run_id } = await call("api/runs", { body });
    keepInAddress({ from: run_id }); // So that Back returns to the form as it was filled in.
    location.hash = url`#/runs/${run_id}`;
  }

  return form(
    fields,
    start,
    fields.map((field) => field.element),
    h("button", { class: "primary" }, "Start"),
  );
}
