// One run: its graph as it grows, the step that is open, and its controls.

import { call, events, url } from "../api.js";
import { board } from "../board.js";
import { fill, h, redraw } from "../dom.js";
import { coalesced, every } from "../timers.js";
import { badge, runBadge } from "../components/badges.js";
import { action, confirmed } from "../components/buttons.js";
import { drawGraph } from "../components/graph.js";
import { facts, heading, section } from "../components/layout.js";
import { drawMarkdown } from "../components/markdown.js";
import { failure, loading } from "../components/notices.js";
import { keepInAddress } from "../components/place.js";
import { failureNotice, stepPanel, valueSection, workOf } from "../components/step-panel.js";
import { reader } from "../components/text.js";
import { transcript } from "../components/transcript.js";
import { WaitCards } from "../components/waits.js";
import { dollars, excerpt, firstLine, moment, stepOf, tokens } from "../format.js";

const INTERVAL = 2000;
const FINAL = ["succeeded", "cancelled"];

/** @typedef {(verb: string, body?: Json) => Promise<void>} Steer */

/** @param {Visit} visit */
export async function runPage({ name, query, signal }) {
  const path = url`api/runs/${name}`;
  /** @type {Run} */
  let run = await call(path, { signal });
  /** @type {{workflows: Workflow[]}} A run of one agent has no form to go back to. */
  const { workflows } = await call("api/workflows", { signal });
  const hasForm = workflows.some(({ id }) => id === run.workflow);
  let following = false;
  /** @type {Map<string, string>} What each running step has written so far. */
  const written = new Map();
  /** @type {Set<string>} The calls that are unfolded, which stay so as the run goes on. */
  const opened = new Set();
  const [top, outcome, trouble, error, output, graph] = [
    ...Array.from({ length: 5 }, () => h("div")),
    h("div", { class: "canvas" }),
  ];
  const waits = new WaitCards(steer);
  const panel = h("aside", { class: "panel", "aria-label": "Details" });
  const live = h("pre", { class: "live" });

  /** @type {import("../components/graph.js").Steering} */
  const steering = {
    selected: query.get("step"),
    unfolded: new Set(),
    select(key) {
      steering.selected = key === steering.selected ? null : key;
      keepInAddress({ step: steering.selected });
      draw();
    },
    unfold(key) {
      steering.unfolded.add(key);
      draw();
    },
  };

  function draw() {
    const { selected, unfolded } = steering;
    const work = selected && workOf(run, selected);
    redraw(top, [run.status, run.interrupted], () =>
      heading(
        [run.workflow, " ", runBadge(run)],
        [
          `Started ${moment(run.created)}`,
          run.rerun_of && [" · a rerun of ", runLink(run.rerun_of)],
        ],
        board.may("run") && [controls(run, steer, outcome), hasForm && startAgain(run)],
      ),
    );
    redraw(error, run.error, () => run.error && failureNotice(run.error));
    waits.show(run.waiting, run);
    redraw(output, run.status, () => run.status === "succeeded" && outputPage(run, signal));
    redraw(graph, [run.graph, selected, [...unfolded]], () => drawGraph(run.graph, steering));
    const back = h(
      "button",
      { class: "quiet small back", onclick: () => selected && steering.select(selected) },
      "← The whole run",
    );
    const step = run.steps.find((each) => each === work);
    const mayRerun = board.may("run") && (run.status !== "running" || run.interrupted);
    const extras = () =>
      step && [
        transcript(step, opened),
        mayRerun &&
          h(
            "div",
            {},
            action("Rerun from this step", outcome, () => rerun(step.key)),
          ),
      ];
    redraw(panel, work ? [selected, work, mayRerun] : run, () =>
      work ? [back, stepPanel(selected, work, live), extras()] : overview(run),
    );
    drawLive();
  }

  function drawLive() {
    fill(live, written.get(steering.selected ?? "") ?? "Working…");
  }

  const refresh = coalesced(async () => {
    try {
      run = await call(path, { signal });
      fill(trouble);
      draw();
    } catch (cause) {
      fill(trouble, failure(cause));
    }
  });

  /** Refresh on each event. Polling takes over if the stream fails. */
  async function follow() {
    if (following || run.status !== "running" || run.interrupted) return;
    following = true;
    try {
      for await (const { event, key = "", text } of events(`${path}/events`, { signal })) {
        const step = key.replace(/@\d+/g, "");
        if (event === "handoff:start") written.delete(step);
        if (event === "handoff:text") {
          written.set(step, (written.get(step) ?? "") + text);
          drawLive();
        } else refresh();
      }
    } catch {
      // The poll reports a server that has gone, and follows again when it is back.
    }
    following = false;
  }

  /** @type {Steer} */
  async function steer(verb, body) {
    try {
      await call(`${path}/${verb}`, { method: "POST", body });
    } finally {
      refresh().then(follow); // After a refusal too, to show the answer that came first.
    }
  }

  /** @param {string} step */
  async function rerun(step) {
    const consequence =
      "A new run keeps the earlier results. This step and the later ones run again, with their side effects.";
    if (!(await confirmed(`Rerun from ${step}?`, consequence, "Rerun"))) return;
    /** @type {Run} */
    const { run_id } = await call(`${path}/rerun`, { body: { step } });
    location.hash = url`#/runs/${run_id}`;
  }

  draw();
  follow();
  every(INTERVAL, signal, () => FINAL.includes(run.status) || refresh().then(follow));
  return h(
    "div",
    { class: "split flowing" },
    h("div", { class: "page" }, top, trouble, outcome, error, waits.element, graph, output),
    panel,
  );
}

/**
 * @param {Run} run
 * @param {Steer} steer
 * @param {Element} outcome
 */
function controls({ status, interrupted }, steer, outcome) {
  const cancel = async () =>
    (await confirmed("Cancel this run?", "It cannot be resumed afterwards.", "Cancel the run")) &&
    steer("cancel");
  return [
    (status === "failed" || interrupted) &&
      action("Resume", outcome, () => steer("resume"), "primary"),
    ["running", "waiting"].includes(status) && action("Cancel", outcome, cancel, "danger"),
  ];
}

/** @param {Run} run */
function startAgain({ workflow, run_id }) {
  const href = url`#/workflows/${workflow}?from=${run_id}`;
  return h("a", { class: "button", href }, "Edit and start again");
}

/**
 * Return the workflow's document or, if it has none, the run's output, as a page.
 * @param {Run} run
 * @param {AbortSignal} signal
 */
function outputPage({ run_id, output }, signal) {
  const place = h("div", {}, loading());
  const plain = () => output != null && output !== "" && reader("Output", output);
  call(url`api/runs/${run_id}/document`, { signal }).then(
    ({ text, nodes }) =>
      fill(
        place,
        text ? reader("Output", text, { page: drawMarkdown(nodes), data: output }) : plain(),
      ),
    (cause) => fill(place, failure(cause), plain()),
  );
  return place;
}

/** @param {string} id */
function runLink(id) {
  return h("a", { href: url`#/runs/${id}` }, id);
}

/** @param {Run} run */
function overview(run) {
  return [
    h("h2", {}, "The whole run"),
    h("p", { class: "muted" }, "Choose a step for its input, output, transcript and tokens."),
    facts({
      Run: h("code", {}, run.run_id),
      Task: run.task,
      Steps: `${run.steps.length}`,
      Tokens: tokens(run.usage),
      Models: run.models.join(", "),
      Cost: dollars(run),
    }),
    Object.keys(run.metadata).length > 0 && valueSection("Metadata", run.metadata),
    valueSection("Input", run.input),
    run.audit.length > 0 && section("Decisions", h("ul", {}, run.audit.map(auditEntry))),
  ];
}

/** @param {Run["audit"][0]} entry */
function auditEntry({ action, by, at, step, message, comment, refused, data }) {
  return h(
    "li",
    {},
    h("b", {}, action),
    step && [" ", h("code", {}, stepOf(step))],
    by && ` by ${by}`,
    refused && [" ", badge("refused", "red")],
    h("span", { class: "muted" }, ` · ${moment(at)}`),
    message && h("p", { class: "muted" }, firstLine(message)),
    action === "send" && h("code", {}, excerpt(data ?? null)),
    comment && h("p", {}, comment),
  );
}
