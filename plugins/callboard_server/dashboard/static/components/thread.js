// One conversation, kept as the server has it. The page holds nothing that a reload would lose.

import { ApiError, call, events, problemOf, url } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { sleep } from "../timers.js";
import { ownMessage, replyView } from "./messages.js";
import { empty, failure } from "./notices.js";

/** A reply with one of these statuses may go on at any time, as its run is steered elsewhere. */
const OPEN = ["running", "waiting", "interrupted", "failed"];
const POLL_INTERVAL = 1500;

/** Fires `stored` when the server has a new message, and `change` when it has been redrawn. */
export class Thread extends EventTarget {
  #turns = h("div", { class: "turns" });
  #pending = h("div", { class: "turns" });
  #trouble = h("div");
  element = h(
    "div",
    { class: "thread", role: "log", "aria-label": "Messages" },
    this.#turns,
    this.#pending,
    this.#trouble,
  );
  /** @type {Map<string | undefined, ReturnType<typeof replyView> & {asked: Element}>} By run. */
  #views = new Map();
  #following = new AbortController();
  #isSending = false;
  #frame = 0;
  #messages;
  #signal;

  /**
   * @param {ConversationDetail | null} conversation
   * @param {string | null} agent Who answers, unless the conversation has a choice of its own.
   * @param {AbortSignal} signal
   */
  constructor(conversation, agent, signal) {
    super();
    this.id = conversation?.id;
    this.agent = conversation?.chosen_agent ?? agent;
    this.#messages = conversation?.messages ?? [];
    this.#signal = signal;
    const advice = "The best external agent answers each message, unless you choose one below.";
    if (!conversation) fill(this.#turns, empty("Ask anything", advice));
    else this.#follow();
  }

  get isBusy() {
    return this.#isSending || this.#messages.some(({ status }) => status === "running");
  }

  /**
   * Send a message, and return whether the server has stored it.
   * @param {string} message
   * @param {string} [replaces] The run of the reply to retry.
   */
  async send(message, replaces) {
    this.#isSending = true;
    fill(this.#pending, !replaces && ownMessage(message), h("p", { class: "muted" }, "Sending…"));
    this.#draw();
    try {
      this.id = await this.#post({ message, agent: this.agent, keep_agent: true, replaces });
      this.#messages =
        (await call(url`api/conversations/${this.id}`).catch(() => null))?.messages ??
        this.#messages;
      fill(this.#pending);
      if (!this.#signal.aborted) this.dispatchEvent(new Event("stored"));
      return true;
    } catch (error) {
      fill(this.#pending, failure(error));
      return false;
    } finally {
      this.#isSending = false;
      this.#follow();
    }
  }

  /** @param {string | null} agent */
  async choose(agent) {
    this.agent = agent;
    if (!this.id) return;
    await call(url`api/conversations/${this.id}/agent`, { body: { agent } }).catch((error) =>
      fill(this.#pending, failure(error)),
    );
  }

  /**
   * Return the id of the conversation as soon as that has the message. Its reply is followed apart.
   * @param {Json} body
   * @returns {Promise<string>}
   */
  async #post(body) {
    const path = this.id ? url`api/conversations/${this.id}/messages` : "api/conversations";
    const posting = new AbortController();
    try {
      for await (const event of events(path, { body, signal: posting.signal })) {
        if (event.event === "stored") return event.conversation;
        if (event.event === "error") throw new ApiError(/** @type {Problem} */ (event));
      }
      throw new Error("The server stopped before it had stored the message.");
    } finally {
      posting.abort();
    }
  }

  /** Follow the conversation from now, and until none of its replies can change. */
  async #follow() {
    this.#following.abort();
    this.#following = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#following.signal]);
    this.#draw();
    while (this.id && !signal.aborted) {
      try {
        for await (const event of events(url`api/conversations/${this.id}/events`, { signal }))
          this.#hear(event);
        if (!this.#messages.some(({ status }) => OPEN.includes(status ?? ""))) return;
      } catch (error) {
        if (signal.aborted) return;
        if (problemOf(error).status === 404) return this.#forget();
        redraw(this.#trouble, problemOf(error), () => failure(error));
      }
      await sleep(POLL_INTERVAL, signal);
    }
  }

  /** @param {Json} event */
  #hear(event) {
    if (event.event === "error") throw new ApiError(/** @type {Problem} */ (event));
    if (event.event === "conversation") this.#messages = event.messages;
    for (const each of event.event === "text" ? this.#messages : [])
      if (each.run_id === event.run_id) each.content += event.text;
    redraw(this.#trouble, null, () => null);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #forget() {
    [this.id, this.#messages] = [undefined, []];
    redraw(this.#trouble, null, () => null);
    this.#draw();
    fill(this.#turns, empty("This conversation has been deleted", "A message starts a new one."));
    this.dispatchEvent(new Event("stored"));
  }

  #draw() {
    const noted = new Set();
    const shown = this.#messages.flatMap((reply, index, all) => {
      if (reply.role !== "assistant") return [];
      const view = this.#views.get(reply.run_id) ?? this.#newView(all[index - 1].content, reply);
      const notes = reply.notes?.filter((note) => !noted.has(note) && noted.add(note));
      view.draw({ ...reply, notes }, index === all.length - 1);
      return [view.asked, view.element];
    });
    // Only an empty thread has nothing but its welcome to show.
    if (this.id || this.#isSending) {
      for (const each of [...this.#turns.children]) if (!shown.includes(each)) each.remove();
      this.#turns.append(...shown.filter((each) => !each.parentNode));
    }
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {string} message
   * @param {Message} reply
   */
  #newView(message, { run_id = "" }) {
    const steer = async (/** @type {string} */ verb, /** @type {Json=} */ body) => {
      const path = url`api/runs/${run_id}/${verb}`;
      try {
        await call(path, { method: "POST", body });
      } finally {
        this.#follow(); // Not awaited: it goes on for as long as any reply is open.
      }
    };
    const retry = () => this.send(message, run_id);
    const view = { ...replyView({ steer, retry }), asked: ownMessage(message) };
    this.#views.set(run_id, view);
    return view;
  }
}
