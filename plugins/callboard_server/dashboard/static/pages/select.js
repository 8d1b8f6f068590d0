// Ranks the agents for a sentence as it is typed, and says why.

import { call } from "../api.js";
import { board } from "../board.js";
import { fill, h, redraw } from "../dom.js";
import { coalesced } from "../timers.js";
import { agentPlace, reasonList, shouldGetButton } from "../components/agent-place.js";
import { agentBadges, agentLink, badge } from "../components/badges.js";
import { action } from "../components/buttons.js";
import { dropdown } from "../components/form.js";
import { heading, longList } from "../components/layout.js";
import { empty, failure } from "../components/notices.js";
import { count } from "../format.js";

const CONTEXTS = [
  ["", "Among all agents"],
  ["external", "As chat and clients ask"],
  ["internal", "As workflows ask"],
];
const CANDIDATES = 8;

/** @param {Visit} visit */
export function selectPage({ query, signal }) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const list = h("div", { class: "stack" });
  const picker = h("div");
  const place = h("div", { class: "stack", "aria-live": "polite" });
  const outcome = h("div");
  const other = h(
    "section",
    { class: "card place", "aria-label": "Another agent", hidden: true },
    h("h2", {}, "Did you expect another agent?"),
    picker,
    place,
    outcome,
  );
  let expected = query.get("agent") ?? "";
  /** The question whose answer is shown. A judge's answer stays until that or the catalog changes. */
  let asked = "";
  /** @type {unknown} */
  let catalog;

  const question = () => ({
    task: task.value.trim(),
    context: context.value || null,
    limit: CANDIDATES,
  });

  /** @param {Choice} choice */
  function show(choice) {
    const failed = h("div");
    const ask = board.may("run") && !choice.judged && action("Ask the judge", failed, judge);
    const shown = { ...choice, place: null };
    const isRanked = choice.candidates.length > 0;
    redraw(result, shown, () => [verdict(choice), isRanked && judgement(choice, ask), failed]);
    redraw(list, shown, () => ranking(choice));
  }

  /** A model answers, so this waits for a click rather than following each key. */
  async function judge() {
    const before = asked;
    const choice = await call("api/select", { body: { ...question(), judge: true }, signal });
    if (asked === before) show(choice);
  }

  const rank = coalesced(async () => {
    if (signal.aborted) return;
    const view = { task: task.value, context: context.value, agent: expected };
    history.replaceState(history.state, "", `#/select?${new URLSearchParams(view)}`);
    const body = { ...question(), judge: false, place_of: expected || null };
    const key = JSON.stringify(question());
    const isNew = asked !== key || catalog !== board.agents;
    [asked, catalog, other.hidden] = [key, board.agents, !body.task];
    list.hidden = other.hidden;
    if (!body.task)
      return redraw(result, null, () =>
        empty("Describe a task", "The ranking appears as you type. Nothing is run."),
      );
    result.ariaBusy = "true";
    try {
      /** @type {Choice} */
      const choice = await call("api/select", { body, signal });
      if (isNew) show(choice);
      const at = choice.place;
      redraw(place, [at, body.task], () => [
        at && agentPlace(at),
        at && board.may("manage") && shouldGetButton(at.agent, body.task, outcome),
      ]);
    } catch (error) {
      [asked, list.hidden] = ["", true];
      redraw(result, `${error}`, () => failure(error));
    }
    result.ariaBusy = null;
  });

  function change() {
    fill(outcome);
    rank();
  }

  function drawPicker() {
    if (!board.agents) return;
    const ids = board.agents.filter((each) => !each.shadowed_by).map((each) => each.id);
    if (!ids.includes(expected)) expected = "";
    redraw(picker, ids, () =>
      dropdown(
        [["", "Choose an agent to see its place…"], ...ids.map((id) => [id, id])],
        expected,
        {
          "aria-label": "Expected agent",
          "data-key": "expected",
          onchange: (event) => {
            expected = event.target.value;
            change();
          },
        },
      ),
    );
  }

  const task = h("input", {
    type: "search",
    value: query.get("task"),
    "aria-label": "Task",
    placeholder: "Find out why this query is slow",
    "data-autofocus": true,
    oninput: change,
  });
  const context = dropdown(CONTEXTS, query.get("context"), {
    "aria-label": "Context",
    onchange: change,
  });
  board.watch(signal, drawPicker);
  board.watch(signal, rank);
  return h(
    "div",
    { class: "page narrow" },
    heading("Who gets this task?", "See which agent Callboard would choose, and why."),
    h("div", { class: "toolbar large" }, task, context),
    result,
    other,
    list,
  );
}

/**
 * @param {Choice} choice
 * @param {Child} ask The button that asks the judge.
 */
function judgement({ judged, judge_reason: reason, notes }, ask) {
  return [
    notes.map((note) => h("p", { class: "notice note" }, note)),
    judged &&
      h(
        "p",
        { class: "notice note" },
        h("b", {}, "The judge says: "),
        reason ?? "It gave no reason.",
      ),
    ask &&
      h(
        "p",
        { class: "judgement" },
        ask,
        h("span", { class: "muted" }, "A model reads the best candidates, and picks one."),
      ),
  ];
}

/** @param {Choice} choice */
function verdict({ best, fallback, fit, judged }) {
  const why = judged ? "as the judge picked it" : `with a fit of ${fit.toFixed(2)}`;
  const words = !best
    ? "No agent fits, and there is no chat agent to fall back on."
    : fallback
      ? ["No agent fits well, so the fallback answers: ", agentLink(best.id), "."]
      : [agentLink(best.id), ` gets it, ${why}.`];
  return h("p", { class: `notice verdict ${best && !fallback ? "success" : "warning"}` }, words);
}

/** @param {Choice} choice */
function ranking({ best, fallback, candidates, rejected }) {
  const out = (/** @type {Choice["rejected"][0]} */ each) =>
    h("p", {}, agentLink(each.agent), ` ${each.reason}`);
  return [
    candidates.length > 0 &&
      h(
        "ol",
        { class: "ranking", "aria-label": "Ranking" },
        candidates.map((each) => candidate(each, !fallback && each.agent.id === best?.id)),
      ),
    rejected.length > 0 &&
      h(
        "details",
        { class: "rejected" },
        h("summary", {}, `${count(rejected.length, "agent")} ruled out`),
        longList(rejected, out),
      ),
  ];
}

/**
 * @param {Choice["candidates"][0]} candidate
 * @param {boolean} chosen
 */
function candidate({ agent, score, reasons }, chosen) {
  return h(
    "li",
    {},
    h(
      "div",
      {},
      h(
        "p",
        { class: "title" },
        h("b", {}, agentLink(agent.id, agent.name)),
        chosen && badge("chosen", "violet"),
        agentBadges(agent),
      ),
      h("p", { class: "summary" }, agent.description),
      reasonList(reasons),
    ),
    h(
      "div",
      { class: "score" },
      score.toFixed(2),
      h("progress", { value: score, "aria-label": "Score" }),
    ),
  );
}
