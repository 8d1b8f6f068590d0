// The server state that all pages share, kept up to date.

import { call, events } from "./api.js";
import { coalesced, every, sleep } from "./timers.js";

const ROLES = ["read", "run", "manage"];
const HEALTH_INTERVAL = 15_000;
const RECONNECT_DELAY = 1500;

/** Fires `change` when any of its fields has. */
class Board extends EventTarget {
  /** @type {Health | null} */
  health = null;
  connected = true;
  /** @type {ListedAgent[] | null} Inactive and shadowed ones too. */
  agents = null;
  /** @type {Diagnostic[] | null} What `callboard check` finds. */
  diagnostics = null;
  /** @type {Map<string | null | undefined, Diagnostic[]>} */
  #byPath = new Map();
  /** @type {Map<string | null, ListedAgent[]>} */
  #agentsByPath = new Map();

  /** Learn who we are, or throw; then follow the server for as long as the page is open. */
  async open() {
    // The state of the model can take seconds to learn, so it comes with the first refresh.
    this.health = await call("api/health?models=false");
    every(HEALTH_INTERVAL, undefined, () =>
      this.agents && this.diagnostics ? this.#readHealth() : this.refresh(),
    );
    this.#follow();
  }

  /** @param {Role} role */
  may(role) {
    return ROLES.indexOf(this.health?.caller.role ?? "") >= ROLES.indexOf(role);
  }

  /** @param {ListedAgent} agent */
  diagnosticsOf(agent) {
    return (this.#byPath.get(agent.path) ?? []).filter((each) =>
      this.agentsWith(each).some(({ reference }) => reference === agent.reference),
    );
  }

  /**
   * Return the agent that starts last before a problem's line, or else all those of its file.
   * @param {Diagnostic} diagnostic
   */
  agentsWith({ path, line }) {
    const all = (path && this.#agentsByPath.get(path)) || [];
    const begun = all.filter((agent) => agent.line && line && agent.line <= line);
    const nearest = Math.max(...begun.map((agent) => agent.line ?? 0));
    return begun.length ? begun.filter((agent) => agent.line === nearest) : all;
  }

  /**
   * Return a text with the project's folder left out of its paths.
   * @param {string} text
   */
  relative(text) {
    const project = this.health?.project?.replace(/\W/g, "\\$&");
    if (!project) return text;
    return text.replace(new RegExp(`(?<=^|[\\s'"(])${project}[/\\\\]`, "g"), "");
  }

  /**
   * Call `listener` now and at each change, until the signal fires.
   * @param {AbortSignal | undefined} signal
   * @param {() => unknown} listener
   */
  watch(signal, listener) {
    this.addEventListener("change", listener, { signal });
    listener();
  }

  /** Read the catalog again. Checking it takes longest, so the agents do not wait for that. */
  async refresh() {
    await this.#readAgents();
    this.#readHealth();
    this.#readDiagnostics();
  }

  #readHealth = this.#reader("api/health", (health) => (this.health = health));
  #readAgents = this.#reader("api/agents?all=true", (agents) => {
    this.agents = /** @type {ListedAgent[]} */ (agents).filter((each) => !each.unlisted);
    this.#agentsByPath = Map.groupBy(this.agents ?? [], (each) => each.path);
  });
  #readDiagnostics = this.#reader("api/diagnostics?check=true", (answer) => {
    this.diagnostics = answer.diagnostics;
    this.#byPath = Map.groupBy(this.diagnostics ?? [], (each) => each.path);
  });

  /**
   * @param {string} path
   * @param {(answer: any) => unknown} keep
   */
  #reader(path, keep) {
    return coalesced(async () => {
      const answer = await call(path).catch(() => null);
      if (answer) keep(answer);
      this.#tell(answer !== null);
    });
  }

  /** @param {boolean} connected */
  #tell(connected) {
    this.connected = connected;
    this.dispatchEvent(new Event("change"));
  }

  /** A browser has six connections to a server for all its tabs, so a hidden tab disconnects. */
  async #follow() {
    for (;;) {
      const watching = new AbortController();
      const { signal } = watching;
      document.addEventListener("visibilitychange", () => watching.abort(), { signal });
      if (!document.hidden) {
        try {
          for await (const _ of events("api/changes", { signal })) this.refresh();
        } catch {
          // However the stream ends, the status line says so and we try again.
        }
        if (!signal.aborted) this.#tell(false);
      }
      await sleep(RECONNECT_DELAY, signal);
      watching.abort();
    }
  }
}

export const board = new Board();
