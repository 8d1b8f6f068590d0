// Which agents a query of the Agents page asks for, and in what order.

import { board } from "../board.js";
import { audience, standing } from "../words.js";

/** @type {Record<string, (agent: Agent) => string[]>} An agent's values for each filter. */
export const FILTERS = {
  audience: (agent) => [audience(agent)],
  status: (agent) => [standing(agent), ...(hasProblems(agent) ? ["with problems"] : [])],
  source: (agent) => [agent.source],
  format: (agent) => [agent.format],
  capability: (agent) => agent.capabilities,
};

/** @typedef {{title: string, size: number}} Group */

/**
 * Return the agents that have every word of the search, and pass every filter.
 * @param {Agent[]} agents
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
 * @param {Agent[]} agents
 * @param {string | null} only
 * @returns {(Group | Agent)[]}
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
 * @param {Agent[]} agents
 */
export function valuesOf(filter, agents) {
  return [...new Set(agents.flatMap(FILTERS[filter]))].sort();
}

/**
 * Order those that can be chosen first; then by priority, a specialist before a polyglot, and id.
 * @param {Agent} a
 * @param {Agent} b
 */
function preference(a, b) {
  const last = (/** @type {(agent: Agent) => boolean} */ test) => Number(test(a)) - Number(test(b));
  return (
    last((each) => standing(each) !== "active") ||
    a.priority - b.priority ||
    last((each) => !each.languages.length) ||
    (a.id < b.id ? -1 : 1)
  );
}

/** @param {Agent} agent */
function hasProblems(agent) {
  return board.diagnosticsOf(agent).some((each) => each.level !== "note");
}

/** @param {Agent} agent */
function searchable({ id, name, description, capabilities, languages, tags }) {
  return [id, name, description, ...capabilities, ...languages, ...tags].join(" ").toLowerCase();
}
