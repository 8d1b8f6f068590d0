// The page that describes one agent.

import { button, element } from "./dom.mjs";

const host = acquireVsCodeApi();
let shown = "";

/** @param {ToDetails} details */
function draw(details) {
  if ("error" in details) return element("p", { className: "error", role: "alert" }, details.error);
  const { agent, chats, opens } = details;
  const facts = {
    Capabilities: agent.capabilities.join(", ") || "none declared",
    Languages: agent.languages.join(", ") || "any",
    Priority: `${agent.priority} (${agent.band})`,
    Provider: agent.provider ?? "the server's default",
    Model: agent.model ?? "the server's default",
    Rights: agent.rights.join(", ") || "none",
    Tools: agent.tools ? agent.tools.join(", ") || "none" : "unrestricted",
    "Denied tools": agent.denied_tools.join(", "),
    Tags: agent.tags.join(", "),
    Source: `${agent.source} (${agent.format === "python" ? "coded" : agent.format})`,
    File: agent.path,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd", {}, value)] : [],
  );
  return element(
    "main",
    {},
    element("h1", {}, agent.name),
    element("p", { className: "remark" }, agent.id),
    agent.description && element("p", {}, agent.description),
    element(
      "div",
      { className: "controls" },
      chats && button("Chat with this agent", () => host.postMessage({ type: "chat" }), "primary"),
      opens && button("Open file", () => host.postMessage({ type: "open" })),
    ),
    element("dl", {}, ...rows),
    agent.instructions && element("h2", {}, "Instructions"),
    agent.instructions && element("pre", {}, agent.instructions),
  );
}

window.onmessage = (/** @type {MessageEvent<ToDetails>} */ { data }) => {
  // Drawing the same again would take away the user's selection and focus.
  if (JSON.stringify(data) === shown) return;
  shown = JSON.stringify(data);
  document.body.replaceChildren(draw(data));
};
host.postMessage({ type: "ready" });
