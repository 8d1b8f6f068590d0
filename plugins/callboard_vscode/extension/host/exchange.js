// One conversation with the server: sends its messages, and follows its replies as they stand there.

const { setTimeout: sleep } = require("node:timers/promises");
const { messageOf } = require("./errors");
const { ServerError } = require("./server");

/** @import { Server } from "./server" */

/** A reply with one of these statuses may go on at any time, as its run is steered elsewhere. */
const OPEN = ["running", "waiting", "interrupted", "failed"];
const POLL_MS = 1500;

class Exchange {
  /** @type {Turn[]} */
  turns = [];
  /** @type {string | undefined} A message that the server has yet to store. */
  sending;
  /** The agent that overrides the server's choice, if any. */
  chosen = "";
  /** Why the last thing asked of the server failed, if it did. */
  trouble = "";
  #following = new AbortController();
  #isClosed = false;
  #stopsWhenStored = false;
  #server;
  #changed;

  /**
   * @param {() => Promise<Server>} server
   * @param {string | undefined} id Missing for a conversation that has no message yet.
   * @param {() => void} changed
   */
  constructor(server, id, changed) {
    this.id = id;
    this.#server = server;
    this.#changed = changed;
    this.#follow(true);
  }

  /**
   * Returns whether the server has stored the message.
   * @param {string} message
   * @param {string} [replaces] The run of the reply to retry.
   */
  async send(message, replaces) {
    if (this.sending !== undefined) return false;
    [this.sending, this.trouble, this.#stopsWhenStored] = [message, "", false];
    this.#changed();
    let run;
    try {
      run = await this.#post({ message, agent: this.chosen || null, keep_agent: true, replaces });
      this.#following.abort();
      const stored = await (await this.#server()).ask(this.#path).catch(() => undefined);
      if (stored) this.turns = turnsOf(stored.messages);
      this.#follow();
    } catch (error) {
      this.trouble = messageOf(error);
      return false;
    } finally {
      this.sending = undefined;
      this.#changed();
    }
    if (this.#stopsWhenStored) await this.steer(run, "cancel");
    return true;
  }

  /** Stops the reply that is being written. One that has no run yet is stopped once it has. */
  async stop() {
    const run = this.turns.findLast(({ state }) => state === "running")?.run;
    if (this.sending !== undefined) this.#stopsWhenStored = true;
    else if (run) await this.steer(run, "cancel");
  }

  /** @param {string} agent Empty lets the server choose. */
  async choose(agent) {
    this.chosen = agent;
    if (this.id) await (await this.#server()).ask(`${this.#path}/agent`, { agent: agent || null });
  }

  /**
   * Acts on the run of a reply.
   * @param {string} run
   * @param {Verb} verb
   * @param {string} [key] That of the wait to approve or reject.
   */
  async steer(run, verb, key) {
    const path = `/api/runs/${encodeURIComponent(run)}/${verb}`;
    const server = await this.#server();
    try {
      await server.ask(path, { key });
    } finally {
      this.#follow(); // Not awaited: it goes on for as long as any reply is open.
    }
  }

  /** Stops following. A reply that is being written goes on, and the server keeps it. */
  close() {
    this.#isClosed = true;
    this.#following.abort();
  }

  get #path() {
    return `/api/conversations/${encodeURIComponent(this.id ?? "")}`;
  }

  /**
   * Returns the id of the run that answers a message, as soon as that is stored.
   * @param {object} body
   */
  async #post(body) {
    const path = this.id ? `${this.#path}/messages` : "/api/conversations";
    const posting = new AbortController();
    try {
      for await (const event of (await this.#server()).follow(path, posting.signal, body)) {
        if (event.event === "error") throw new ServerError(event);
        if (event.event !== "stored") continue;
        this.id = String(event.conversation);
        return String(event.run_id);
      }
      throw new Error("The server stopped before it had stored the message.");
    } finally {
      posting.abort();
    }
  }

  /** Follows the conversation from now, and until none of its replies can change. */
  async #follow(isOpening = false) {
    this.#following.abort();
    const { signal } = (this.#following = new AbortController());
    while (this.id && !this.#isClosed && !signal.aborted) {
      try {
        const server = await this.#server();
        for await (const event of server.follow(`${this.#path}/events`, signal)) {
          if (signal.aborted) return;
          this.#hear(event);
          if (isOpening) this.chosen ||= event.chosen_agent ?? "";
          isOpening = false;
          this.#changed();
        }
        if (!this.turns.some(({ state }) => OPEN.includes(state))) return;
      } catch (error) {
        // The view says when the server is out of reach, and the next try may find it back.
        if (!signal.aborted && error instanceof ServerError && error.status === 404) {
          [this.id, this.turns] = [undefined, []];
          this.trouble = isOpening ? "" : "This conversation has been deleted.";
          return this.#changed();
        }
      }
      await sleep(POLL_MS);
    }
  }

  /** @param {ConversationEvent} event */
  #hear(event) {
    if (event.event === "error") throw new ServerError(event);
    if (event.event === "conversation") this.turns = turnsOf(event.messages);
    else for (const turn of this.turns) if (turn.run === event.run_id) turn.reply += event.text;
  }
}

/**
 * Pairs the messages of a conversation, which come in turns. A note is shown only the first time.
 * @param {ConversationMessage[]} messages
 * @returns {Turn[]}
 */
function turnsOf(messages) {
  const noted = new Set();
  return messages.flatMap((each, index) => {
    if (each.role !== "assistant") return [];
    const { content: reply, run_id: run, agent, reason, activity, error, waiting } = each;
    const notes = (each.notes ?? []).filter((note) => !noted.has(note) && noted.add(note));
    const [message, state] = [messages[index - 1].content, each.status ?? "succeeded"];
    return { message, reply, notes, state, run, agent, reason, activity, error, waiting };
  });
}

exports.Exchange = Exchange;
