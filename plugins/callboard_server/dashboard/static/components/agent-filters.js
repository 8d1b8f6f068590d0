// Filters and sorts the agents on the Agents page.

import { board } from "../board.js";
import { audience, standing } from "../format.js";

/** What each right lets an agent do. */
export const RIGHT_WORDS = {
  read: "read files",
  write: "write files",
  exec: "run commands",
  net: "use the network",
};
const RIGHTS = /** @type {Agent["rights"]} */ (Object.keys(RIGHT_WORDS));

/** @type {Record<string, (agent: ListedAgent) => string[]>} An agent's values for each filter. */
export const FILTERS = {
  audience: (agent) => [audience(agent)],
  status: (agent) => [standing(agent), ...(hasProblems(agent) ? ["with problems"] : [])],
  source: (agent) => [agent.source],
  format: (agent) => [agent.format],
  capability: (agent) => agent.capabilities,
  rights: (agent) =>
    RIGHTS.map(
      (right) => `${agent.rights.includes(right) ? "can" : "cannot"} ${RIGHT_WORDS[right]}`,
    ),
};

/** @typedef {{title: string, size: number}} Group */

/**
 * Return the agents that have every word of the search, and pass every filter.
 * @param {ListedAgent[]} agents
 * @param {URLSearchParams} query
 */
export function matching(agents, query) {
  const words = (query.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = [...query].filter(([name]) => Object.hasOwn(FILTERS, name));
  const has = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  const found = agents.filter(
    (agent) =>
      wanted.every(([name, value]) => FILTERS[name](agent).includes(value)) &&
      has(searchable(agent)),
  );
  const { named = [], described = [] } = Object.groupBy(found, (agent) =>
    has(agent.name.toLowerCase()) ? "named" : "described",
  );
  return [...named, ...described];
}

/**
 * Return each capability's heading followed by its agents, in the order that selection prefers.
 * @param {ListedAgent[]} agents
 * @param {string | null} only
 * @returns {(Group | ListedAgent)[]}
 */
export function byCapability(agents, only) {
  const ranked = agents.toSorted(preference);
  const titles = only ? [only] : valuesOf("capability", agents);
  const groups = titles.map((title) => ({
    title,
    members: ranked.filter((agent) => agent.capabilities.includes(title)),
  }));
  groups.push({
    title: "No capability",
    members: ranked.filter((agent) => !agent.capabilities.length),
  });
  return groups.flatMap(({ title, members }) =>
    members.length ? [{ title, size: members.length }, ...members] : [],
  );
}

/**
 * @param {string} filter
 * @param {ListedAgent[]} agents
 */
export function valuesOf(filter, agents) {
  return [...new Set(agents.flatMap(FILTERS[filter]))].sort();
}

/**
 * Order those that can be chosen first; then by priority, a specialist before a polyglot, and id.
 * @param {ListedAgent} a
 * @param {ListedAgent} b
 */
function preference(a, b) {
  const last = (/** @type {(agent: ListedAgent) => boolean} */ test) =>
    Number(test(a)) - Number(test(b));
  return (
    last((each) => standing(each) !== "active") ||
    a.priority - b.priority ||
    last((each) => !each.languages.length) ||
    (a.id < b.id ? -1 : 1)
  );
}

/** @param {ListedAgent} agent */
function hasProblems(agent) {
  return board.diagnosticsOf(agent).some((each) => each.level !== "note");
}

/** @param {ListedAgent} agent */
function searchable({ id, name, description, capabilities, languages, tags }) {
  return [id, name, description, ...capabilities, ...languages, ...tags].join(" ").toLowerCase();
}
