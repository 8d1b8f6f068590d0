// The Agents view: one list by priority, or a list for each capability.

const vscode = require("vscode");

/** @import { Connection } from "./connection" */
/** @typedef {vscode.TreeItem & { children?: Row[] }} Row */

const GROUPED = "callboard.grouped";
const ICONS = { specialist: "target", "domain expert": "mortar-board", generalist: "person" };

/** @implements {vscode.TreeDataProvider<Row>} */
class AgentTree {
  #changed = new vscode.EventEmitter();
  onDidChangeTreeData = this.#changed.event;
  /** @type {Agent[]} */
  #agents = [];
  #memento;
  #subscriptions;

  /**
   * @param {Connection} connection
   * @param {vscode.Memento} memento
   */
  constructor(connection, memento) {
    this.#memento = memento;
    const view = vscode.window.createTreeView("callboard.agents", { treeDataProvider: this });
    const update = () => {
      const { state, agents } = connection.now;
      setContext("callboard.state", state);
      if (agents === this.#agents) return;
      this.#agents = agents;
      view.description = agents.length ? String(agents.length) : undefined;
      this.#changed.fire(undefined);
    };
    this.#subscriptions = vscode.Disposable.from(view, connection.onDidChange(update));
    setContext(GROUPED, memento.get(GROUPED, false));
    update();
  }

  /** @param {boolean} grouped */
  async group(grouped) {
    await this.#memento.update(GROUPED, grouped);
    setContext(GROUPED, grouped);
    this.#changed.fire(undefined);
  }

  /** @param {Row} [parent] */
  getChildren(parent) {
    if (parent) return parent.children;
    if (this.#memento.get(GROUPED)) return byCapability(this.#agents);
    return this.#agents.map((agent) => agentRow(agent, ""));
  }

  /** @param {Row} row */
  getTreeItem(row) {
    return row;
  }

  dispose() {
    this.#subscriptions.dispose();
  }
}

/**
 * @param {Agent[]} agents
 * @returns {Row[]}
 */
function byCapability(agents) {
  const capabilities = [...new Set(agents.flatMap((agent) => agent.capabilities))].sort();
  const having = (/** @type {string} */ name) =>
    agents.filter((a) => a.capabilities.includes(name));
  const rest = agents.filter((agent) => !agent.capabilities.length);
  return [
    ...capabilities.map((name) => groupRow(name, having(name))),
    ...(rest.length ? [groupRow("(no capability)", rest)] : []),
  ];
}

/**
 * @param {string} label
 * @param {Agent[]} agents
 * @returns {Row}
 */
function groupRow(label, agents) {
  return {
    id: JSON.stringify([label]),
    label,
    description: String(agents.length),
    collapsibleState: vscode.TreeItemCollapsibleState.Collapsed,
    children: agents.map((agent) => agentRow(agent, label)),
  };
}

/**
 * @param {Agent} agent
 * @param {string} group
 * @returns {Row}
 */
function agentRow(agent, group) {
  const { id, name, priority, band, capabilities } = agent;
  const languages = agent.languages.join(", ") || (capabilities.includes("coding") && "polyglot");
  const facts = [String(priority), !group && capabilities.join(", "), languages];
  return {
    id: JSON.stringify([group, id]),
    label: name,
    description: facts.filter(Boolean).join(" · "),
    tooltip: `${id}\nPriority ${priority} (${band})\n${agent.description ?? ""}`.trim(),
    iconPath: new vscode.ThemeIcon(ICONS[band]),
    command: { command: "callboard.showAgent", title: "Show Details", arguments: [id] },
  };
}

/**
 * @param {string} key
 * @param {unknown} value
 */
function setContext(key, value) {
  vscode.commands.executeCommand("setContext", key, value);
}

exports.AgentTree = AgentTree;
