// The item in the status bar.

const vscode = require("vscode");

/** @import { Connection } from "./connection" */

const STATES = {
  connecting: "$(loading~spin) Callboard: Connecting",
  connected: "$(plug) Callboard: Connected",
  unauthenticated: "$(key) Callboard: Token needed",
  offline: "$(debug-disconnect) Callboard: Offline",
};

/** @param {Connection} connection */
function showStatus(connection) {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "Callboard";

  function update() {
    const { state, health, error } = connection.now;
    item.text = [STATES[state], ...(health ? figures(health) : [])].join(" | ");
    item.tooltip = error ?? [connection.url, ...(health ? remarks(health) : [])].join("\n");
    item.command = state === "unauthenticated" ? "callboard.setToken" : "callboard.agents.focus";
  }

  update();
  item.show();
  return vscode.Disposable.from(item, connection.onDidChange(update));
}

/** @param {Health} health */
function* figures({ models, agents, problems }) {
  if (models?.server.reachable) {
    yield `Ollama: ${models.models.length} ${models.models.length === 1 ? "model" : "models"}`;
  } else if (models?.default && !models.server.error) {
    yield `Model: ${models.default}`; // It does not need Ollama.
  } else if (models) {
    yield "Ollama: offline";
  }
  yield `Agents: ${agents}`;
  if (problems) yield `Problems: ${problems}`;
}

/** @param {Health} health */
function* remarks({ models, problems, caller }) {
  yield `Your role: ${caller.role}`;
  if (models?.default) yield `Default model: ${models.default}`;
  if (models?.server.error) yield models.server.error;
  if (problems) yield "'callboard check' lists the problems.";
}

exports.showStatus = showStatus;
