// The Chat view. The server has the conversation, and the workspace remembers which one is open.

const vscode = require("vscode");
const { reporting } = require("./errors");
const { Exchange } = require("./exchange");
const { loadPage } = require("./page");

/** @import { Changes } from "./changes" */
/** @import { Connection } from "./connection" */

const REDRAW_MS = 50;
const OPEN_CONVERSATION = "chat.conversation";

/** @implements {vscode.WebviewViewProvider} */
class Chat {
  /** @type {vscode.Webview | undefined} */
  #webview;
  #exchange;
  /** @type {string[]} The turns that the page has, as JSON. */
  #shown = [];
  /** @type {NodeJS.Timeout | undefined} */
  #redraw;
  #url;
  #connection;
  #changes;
  #memory;
  #subscriptions;

  /**
   * @param {Connection} connection
   * @param {Changes} changes
   * @param {vscode.Memento} memory
   */
  constructor(connection, changes, memory) {
    this.#url = connection.url;
    this.#connection = connection;
    this.#changes = changes;
    this.#memory = memory;
    /** @type {{ url?: string, id?: string }} */
    const { url, id } = memory.get(OPEN_CONVERSATION, {});
    this.#exchange = this.#exchangeFor(url === this.#url ? id : undefined);
    this.#subscriptions = vscode.Disposable.from(
      connection.onDidChange(reporting(() => this.#followServer())),
      vscode.window.registerWebviewViewProvider("callboard.chat", this, {
        webviewOptions: { retainContextWhenHidden: true }, // A half-typed message survives.
      }),
    );
  }

  /** @param {vscode.WebviewView} view */
  resolveWebviewView({ webview, onDidDispose }) {
    this.#webview = webview;
    webview.onDidReceiveMessage(reporting((message) => this.#hear(message)));
    onDidDispose(() => {
      if (this.#webview === webview) this.#webview = undefined;
    });
    loadPage(webview, "chat");
  }

  async focus() {
    await vscode.commands.executeCommand("callboard.chat.focus");
    this.#post({ type: "focus" });
  }

  /** @param {string} agent */
  async talkTo(agent) {
    await Promise.all([this.#exchange.choose(agent), this.focus()]);
    this.#show();
  }

  /**
   * Leaves the conversation for another, by default a new one.
   * @param {string} [id]
   */
  open(id) {
    this.#exchange.close();
    this.#exchange = this.#exchangeFor(id);
    this.#show();
  }

  async resume() {
    const server = await this.#connection.server();
    /** @type {{ conversations: Conversation[] }} */
    const { conversations } = await server.ask("/api/conversations");
    const items = conversations.map(({ id, title, agent, updated }) => {
      const description = `${agent} · ${new Date(updated * 1000).toLocaleString()}`;
      return { id, label: title, description };
    });
    const placeHolder = items.length ? "Resume a conversation" : "There are no conversations yet";
    const picked = await vscode.window.showQuickPick(items, { placeHolder });
    if (!picked) return;
    this.open(picked.id);
    await this.focus();
  }

  dispose() {
    this.#exchange.close();
    this.#subscriptions.dispose();
  }

  /** @param {FromChat} message */
  async #hear(message) {
    const exchange = this.#exchange;
    const last = exchange.turns.at(-1);
    switch (message.type) {
      case "ready":
        this.#shown = [];
        return this.#show();
      case "choose":
        return exchange.choose(message.agent);
      case "send":
        if (!(await exchange.send(message.text))) this.#post({ ...message, type: "unsent" });
        return;
      case "retry":
        return last && exchange.send(last.message, last.run);
      case "stop":
        return exchange.stop();
      case "steer":
        return exchange.steer(message.run, message.verb, message.key);
      case "openRun": {
        const page = vscode.Uri.parse(`${this.#url}/`).with({ fragment: `/runs/${message.run}` });
        return vscode.env.openExternal(page);
      }
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "apply":
        return this.#changes.propose(message.code, message.path);
    }
  }

  /** @param {string | undefined} id */
  #exchangeFor(id) {
    const changed = () => void (this.#redraw ??= setTimeout(() => this.#show(), REDRAW_MS));
    return new Exchange(() => this.#connection.server(), id, changed);
  }

  #followServer() {
    const { url } = this.#connection;
    if (url === this.#url) return this.#show();
    this.#url = url;
    this.open(); // The conversation belongs to the server that had it.
  }

  #show() {
    clearTimeout(this.#redraw);
    this.#redraw = undefined;
    const open = { url: this.#url, id: this.#exchange.id };
    if (JSON.stringify(open) !== JSON.stringify(this.#memory.get(OPEN_CONVERSATION))) {
      this.#memory.update(OPEN_CONVERSATION, open);
    }
    this.#showRoster();
    this.#showTurns();
  }

  #showRoster() {
    const { state, external, health, error } = this.#connection.now;
    const { chosen } = this.#exchange;
    const offered = external.filter(
      (agent) => agent.takes_message !== false || agent.id === chosen,
    );
    const agents = offered.map(({ id, name }) => ({ id, name }));
    // Whoever will answer is shown, even if it is no longer on offer.
    if (chosen && !agents.some(({ id }) => id === chosen))
      agents.push({ id: chosen, name: chosen });
    let obstacle = error ?? (state === "connecting" ? "Connecting…" : "");
    if (health?.caller.role === "read") obstacle = "Chat needs a token with the role 'run'.";
    this.#post({ type: "roster", agents, chosen, obstacle });
  }

  /** Sends the turns from the first that has changed, so that the others keep their selection. */
  #showTurns() {
    const { sending, trouble } = this.#exchange;
    const turns = [...this.#exchange.turns];
    if (sending) turns.push({ message: sending, reply: "", notes: [], state: "sending" });
    const before = this.#shown;
    this.#shown = turns.map((turn, index) => JSON.stringify([turn, index === turns.length - 1]));
    const changed = this.#shown.findIndex((turn, index) => turn !== before[index]);
    const from = changed < 0 ? turns.length : changed;
    this.#post({ type: "turns", from, turns: turns.slice(from), trouble });
  }

  /** @param {ToChat} message */
  #post(message) {
    this.#webview?.postMessage(message);
  }
}

exports.Chat = Chat;
