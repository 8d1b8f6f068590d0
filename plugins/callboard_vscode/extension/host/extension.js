// The entry point: creates the views and registers the commands.

const vscode = require("vscode");
const { Changes } = require("./changes");
const { Chat } = require("./chat");
const { Connection } = require("./connection");
const { Details } = require("./details");
const { reporting } = require("./errors");
const { showStatus } = require("./status");
const { AgentTree } = require("./tree");

/** @param {vscode.ExtensionContext} context */
function activate({ secrets, globalState, workspaceState, subscriptions }) {
  const connection = new Connection(secrets);
  const tree = new AgentTree(connection, globalState);
  const changes = new Changes();
  const chat = new Chat(connection, changes, workspaceState);
  const details = new Details(connection, chat);
  subscriptions.push(connection, tree, changes, chat, details, showStatus(connection));

  /** @type {Record<string, (argument?: any) => unknown>} */
  const commands = {
    "callboard.reconnect": () => connection.reconnect(),
    "callboard.setAddress": () => connection.askForAddress(),
    "callboard.setToken": () => connection.askForToken(),
    "callboard.forgetToken": () => connection.forgetToken(),
    "callboard.group": () => tree.group(true),
    "callboard.ungroup": () => tree.group(false),
    "callboard.showAgent": (id) => details.show(id),
    "callboard.newChat": () => Promise.all([chat.open(), chat.focus()]),
    "callboard.resumeChat": () => chat.resume(),
    "callboard.accept": (uri) => changes.accept(uri),
    "callboard.discard": (uri) => changes.discard(uri),
  };
  for (const [name, handle] of Object.entries(commands)) {
    subscriptions.push(vscode.commands.registerCommand(name, reporting(handle)));
  }
  connection.reconnect();
}

exports.activate = activate;
