// Formats numbers, times and an agent's traits for display.

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** @param {number} seconds Since the epoch. */
export function moment(seconds) {
  return new Date(seconds * 1000).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
}

/** @param {Handoff["usage"] | null} usage */
export function tokens(usage) {
  const { input_tokens: read = 0, output_tokens: written = 0 } = usage ?? {};
  return read || written
    ? `${read.toLocaleString("en")} in, ${written.toLocaleString("en")} out`
    : "";
}

/** @param {Pick<Handoff, "cost" | "models">} work A run, a step or a handoff. */
export function dollars({ cost, models = [] }) {
  return cost === null || (cost !== undefined && models.length > 0) ? price(cost) : "";
}

/** @param {number | null} cost In US dollars. */
export function price(cost) {
  if (cost === null) return "unknown";
  if (cost > 0 && cost < 0.0001) return "<$0.0001";
  return `$${cost.toFixed(cost > 0 && cost < 1 ? 4 : 2)}`;
}

/** @param {string} key Of a wait. */
export function stepOf(key) {
  return key.split("~")[0];
}

/** @param {string} text */
export function firstLine(text) {
  return text.split("\n", 1)[0];
}

/**
 * Return the start of a text, or of any other value as JSON.
 * @param {unknown} value
 */
export function excerpt(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}

/** @param {ListedAgent} agent */
export function band({ band: word }) {
  return word[0].toUpperCase() + word.slice(1);
}

/**
 * Return who sees an agent. With neither audience tag, or with both, everybody does.
 * @param {Agent} agent
 */
export function audience(agent) {
  const [external, internal] = ["external", "internal"].map((name) =>
    agent.tags.some((tag) => tag.toLowerCase() === name),
  );
  return external === internal ? "everyone" : external ? "external" : "internal";
}

/** @param {string} tag */
export function isAudience(tag) {
  return /^(external|internal)$/i.test(tag);
}

/** @param {Agent} agent */
export function standing(agent) {
  return agent.shadowed_by ? "shadowed" : agent.status;
}

/** @param {Agent} agent */
export function isExternal(agent) {
  return standing(agent) === "active" && audience(agent) !== "internal";
}
