// What a run waits for, and the controls that answer it.

import { board } from "../board.js";
import { fill, h } from "../dom.js";
import { firstLine, moment, stepOf } from "../format.js";
import { action } from "./buttons.js";
import { form } from "./form.js";
import { roleNotice } from "./notices.js";
import { inputOf, schemaFields } from "./schema-fields.js";
import { workOf } from "./step-panel.js";
import { readable, verbatim } from "./text.js";

/** @typedef {import("../pages/run.js").Steer} Steer */

const TITLES = {
  approval: "Needs approval",
  tool: "A tool call needs approval",
  event: "Needs data",
};
/** @type {Record<string, string>} */
const DECISIONS = { approve: "Approved", reject: "Rejected" };
const DIFF = /^--- .*\n\+\+\+ /;
/** @type {Record<string, string>} */
const CHANGES = { "+": "added", "-": "removed", "@": "muted" };
/** For how many milliseconds a card that has appeared or moved takes no click. */
const SETTLING = 600;

/** The cards of a run's waits. Each is drawn once, so that what is typed in it stays. */
export class WaitCards {
  element = h("div", { class: "stack" });
  /** @type {Map<string, Card>} */
  #cards = new Map();
  #steer;

  /** @param {Steer} steer */
  constructor(steer) {
    this.#steer = steer;
  }

  /**
   * @param {Waiting[]} waits
   * @param {Run} [run] With it, a card shows what came before its step, and who answered.
   */
  show(waits, run) {
    const cards = this.#cards;
    const open = new Set(waits.map((each) => each.key));
    const tops = new Map([...cards.values()].map((card) => [card, card.element.offsetTop]));
    // An answered card holds its place, so that the next does not slide under the pointer.
    const isNewRound = !open.size || [...open].some((key) => !cards.has(key));
    for (const [key, card] of cards) {
      if (open.has(key)) continue;
      card.close(run?.audit ?? []);
      if (isNewRound && !card.hasNews) {
        card.element.remove();
        cards.delete(key);
      }
    }
    /** @type {Element | null} */
    let next = null;
    for (const waiting of waits.toReversed()) {
      const card = cards.get(waiting.key) ?? new Card(waiting, run, this.#steer);
      if (!cards.has(waiting.key)) this.element.insertBefore(card.element, next);
      cards.set(waiting.key, card);
      next = card.element;
    }
    for (const card of cards.values()) if (tops.get(card) !== card.element.offsetTop) card.settle();
  }
}

class Card {
  #outcome = h("div");
  #state = h("b");
  #comment = h("input", {
    "aria-label": "Comment",
    placeholder: "A comment for the record (optional)",
  });
  #controls = h("fieldset");
  #timer = 0;
  #answering = false;

  /**
   * @param {Waiting} waiting
   * @param {Run | undefined} run
   * @param {Steer} steer
   */
  constructor(waiting, run, steer) {
    const { key, kind, name, message, deadline } = (this.waiting = waiting);
    /** @type {Steer} */
    const answer = async (verb, body) => {
      this.#answering = true;
      await steer(verb, { key, ...body })
        .catch((error) => {
          this.refused = true;
          throw error;
        })
        .finally(() => (this.#answering = false));
      this.refused = false;
    };
    this.refused = false;
    fill(this.#state, TITLES[kind]);
    fill(this.#controls, kind === "event" ? dataForm(waiting, answer) : this.#decision(answer));
    this.element = h(
      "section",
      {
        class: "notice warning wait",
        "aria-label": kind === "event" ? `Data for ${name}` : `Approval of ${stepOf(key)}`,
      },
      h("small", {}, this.#state, ` ${stepOf(key)}`),
      h("strong", {}, firstLine(message)),
      kind === "event" &&
        h("p", {}, "Event ", h("code", {}, name), deadline && `, until ${moment(deadline)}`),
      subject(waiting, run),
      board.may("run") ? this.#controls : roleNotice("run", "Answering"),
      this.#outcome,
    );
    this.element.addEventListener("click", ignoreIfUnmeant, { capture: true });
  }

  /** Whether it says, or is about to say, that the person's answer was refused. */
  get hasNews() {
    return this.refused || this.#answering;
  }

  /** Take no click for a moment: it would have been aimed at what was here before. */
  settle() {
    const mark = (/** @type {string | null} */ value) => {
      for (const button of this.#controls.querySelectorAll("button")) button.ariaDisabled = value;
    };
    mark("true");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => mark(null), SETTLING);
  }

  /** @param {Run["audit"]} audit That of the run, which no longer has this wait. */
  close(audit) {
    const entry = audit.find(({ step, refused }) => step === this.waiting.key && !refused);
    const decision = DECISIONS[entry?.action ?? ""];
    fill(this.#state, decision ? `${decision} by ${entry?.by}` : "No longer waiting");
    this.element.classList.replace("warning", "note");
    this.#controls.disabled = true;
  }

  /** @param {Steer} answer */
  #decision(answer) {
    const decide = (/** @type {string} */ verb) => () =>
      answer(verb, { comment: this.#comment.value.trim() || null });
    return h(
      "div",
      { class: "actions" },
      this.#comment,
      h(
        "div",
        { class: "actions" },
        action("Approve", this.#outcome, decide("approve"), "primary"),
        action("Reject", this.#outcome, decide("reject"), "danger"),
      ),
    );
  }
}

/**
 * Stop the second click of a double click, and any click on a card that is settling.
 * @param {MouseEvent} event
 */
function ignoreIfUnmeant(event) {
  const button = event.target instanceof Element && event.target.closest("fieldset button");
  if (!button || (event.detail < 2 && !button.ariaDisabled)) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * @param {Waiting} waiting
 * @param {Run | undefined} run
 */
function subject({ key, kind, message, input }, run) {
  const rest = message.slice(firstLine(message).length + 1).trimEnd();
  const call = /** @type {Json} */ (input);
  const given =
    kind === "tool"
      ? !isBlank(call.arguments) && verbatim(call.arguments, `Arguments of ${call.tool}`)
      : context(key, input, run);
  if (!DIFF.test(rest)) return [rest && h("p", {}, rest), given];
  const line = (/** @type {string} */ text) => h("span", { class: CHANGES[text[0]] }, `${text}\n`);
  return [
    h("pre", { class: "diff", tabindex: 0, "aria-label": "Diff" }, rest.split("\n").map(line)),
    given && h("details", {}, h("summary", {}, "In full"), given),
  ];
}

/**
 * Return what the question is about: the step's input, or else the nearest thing before it.
 * @param {string} key
 * @param {unknown} input
 * @param {Run | undefined} run
 */
function context(key, input, run) {
  const before = run && workOf(run, stepOf(key))?.after;
  /** @type {[string, unknown][]} */
  const candidates = [
    ["Input", input],
    [`Output of ${before}`, before && workOf(run, before)?.output],
    ["The run's input", run?.input],
    ["The run's task", run?.task],
  ];
  const [label, value] = candidates.find(([, each]) => !isBlank(each)) ?? [];
  return label && h("div", { class: "subject", tabindex: 0 }, h("h3", {}, label), readable(value));
}

/** @param {unknown} value */
function isBlank(value) {
  return value == null || ["{}", '""'].includes(JSON.stringify(value));
}

/**
 * @param {Waiting} waiting
 * @param {Steer} answer
 */
function dataForm({ name, schema }, answer) {
  const fields = schemaFields(schema ?? null, { label: "Data" });
  return form(
    fields,
    (values) => answer("send", { name, data: inputOf(values) ?? null }),
    [
      fields.map((field) => field.element),
      schema && h("details", {}, h("summary", {}, "The schema"), verbatim(schema, "JSON Schema")),
    ],
    h("button", { class: "primary" }, "Send"),
  );
}
