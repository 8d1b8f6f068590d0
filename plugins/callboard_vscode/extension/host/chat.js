// The Chat view. The conversation is held here, as VS Code may reload the page at any time.

const vscode = require("vscode");
const { reporting } = require("./errors");
const { Exchange, turnsOf } = require("./exchange");
const { loadPage } = require("./page");

/** @import { Changes } from "./changes" */
/** @import { Connection } from "./connection" */

const REDRAW_MS = 50;

/** @implements {vscode.WebviewViewProvider} */
class Chat {
  /** @type {vscode.Webview | undefined} */
  #webview;
  /** @type {{ id?: string, turns: Turn[], exchange?: Exchange }} */
  #conversation = { turns: [] };
  /** The agent that overrides the server's choice, if any. */
  #chosen = "";
  /** @type {NodeJS.Timeout | undefined} */
  #redraw;
  #url;
  #connection;
  #changes;
  #subscriptions;

  /**
   * @param {Connection} connection
   * @param {Changes} changes
   */
  constructor(connection, changes) {
    this.#url = connection.url;
    this.#connection = connection;
    this.#changes = changes;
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
    this.#chosen = agent;
    this.#showRoster();
    await this.focus();
  }

  /**
   * Leaves the conversation for another, by default a new one.
   * @param {string} [id]
   * @param {Turn[]} turns
   */
  async open(id, turns = []) {
    const { exchange } = this.#conversation;
    this.#conversation = { id, turns };
    this.#showTurns(0);
    await exchange?.stop();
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
    const { messages } = await server.ask(`/api/conversations/${encodeURIComponent(picked.id)}`);
    await this.open(picked.id, turnsOf(messages));
    await this.focus();
  }

  dispose() {
    this.#subscriptions.dispose();
  }

  /** @param {FromChat} message */
  async #hear(message) {
    switch (message.type) {
      case "ready":
        this.#showRoster();
        return this.#showTurns(0);
      case "choose":
        this.#chosen = message.agent;
        return;
      case "send":
        return this.#send(message.text);
      case "stop":
        return this.#conversation.exchange?.stop();
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "apply":
        return this.#changes.propose(message.code, message.path);
    }
  }

  /** @param {string} text */
  async #send(text) {
    const server = await this.#connection.server();
    const conversation = this.#conversation;
    if (conversation.exchange) return;
    const exchange = new Exchange(server, text, conversation.turns);
    conversation.exchange = exchange;
    conversation.turns.push(exchange.turn);
    this.#showTurns();
    conversation.id = await exchange.send(conversation.id, this.#chosen, () => {
      this.#redraw ??= setTimeout(() => this.#showTurns(), REDRAW_MS);
    });
    conversation.exchange = undefined;
    this.#showTurns();
  }

  async #followServer() {
    const { url, now } = this.#connection;
    const gone = now.state === "connected" && !now.external.some(({ id }) => id === this.#chosen);
    if (gone) this.#chosen = "";
    this.#showRoster();
    if (url === this.#url) return;
    this.#url = url;
    await this.open(); // The conversation belongs to the server that had it.
  }

  #showRoster() {
    const { state, external, health, error } = this.#connection.now;
    const agents = external.map(({ id, name }) => ({ id, name }));
    let obstacle = error ?? (state === "connecting" ? "Connecting…" : "");
    if (health?.caller.role === "read") obstacle = "Chat needs a token with the role 'run'.";
    this.#post({ type: "roster", agents, chosen: this.#chosen, obstacle });
  }

  /** @param {number} from By default, only the last turn. */
  #showTurns(from = Math.max(this.#conversation.turns.length - 1, 0)) {
    clearTimeout(this.#redraw);
    this.#redraw = undefined;
    this.#post({ type: "turns", from, turns: this.#conversation.turns.slice(from) });
  }

  /** @param {ToChat} message */
  #post(message) {
    this.#webview?.postMessage(message);
  }
}

exports.Chat = Chat;
