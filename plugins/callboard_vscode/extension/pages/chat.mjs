// The page of the Chat view.

import { button, element } from "./dom.mjs";
import { drawTurn } from "./turn.mjs";

const host = acquireVsCodeApi();
/** @param {FromChat} message */
const tell = (message) => host.postMessage(message);

const log = element("main", { role: "log", ariaLabel: "Conversation" });
const obstacle = element("p", { className: "remark", role: "status" });
const trouble = element("p", { className: "error", role: "alert", hidden: true });
const input = element("textarea", { ariaLabel: "Message", placeholder: "Type a message", rows: 2 });
const picker = element("select", { ariaLabel: "Agent" });
const send = button("Send", submit, "primary");
const stop = button("Stop", () => tell({ type: "stop" }), "primary");

/** @type {Map<string, string>} */
let names = new Map();
/** @type {Turn["state"][]} */
let states = [];

function submit() {
  if (send.disabled) return;
  tell({ type: "send", text: input.value.trim() });
  input.value = "";
  input.focus();
  states.push("sending");
  updateButtons();
}

function updateButtons() {
  const busy = states.includes("sending") || states.includes("running");
  send.disabled = busy || Boolean(obstacle.textContent) || !input.value.trim();
  send.hidden = busy;
  stop.hidden = !send.hidden;
}

/** @param {ToChat & { type: "roster" }} roster */
function showRoster({ agents, chosen, obstacle: text }) {
  const listed = new Map(agents.map(({ id, name }) => [id, name]));
  // Replacing the options would close the list while the user has it open.
  if (!picker.length || String([...listed]) !== String([...names])) {
    const options = agents.map(({ id, name }) => new Option(`${name} (${id.split(":")[0]})`, id));
    picker.replaceChildren(new Option("Automatic", ""), ...options);
  }
  names = listed;
  picker.value = names.has(chosen) ? chosen : "";
  if (obstacle.textContent !== text) obstacle.textContent = text;
}

/** @param {ToChat & { type: "turns" }} update */
function showTurns({ from, turns, trouble: text }) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  const grows = from + turns.length > log.children.length;
  const drawn = turns.map((turn, index) =>
    drawTurn(turn, names.get(turn.agent ?? "") ?? turn.agent, index === turns.length - 1, tell),
  );
  for (const stale of [...log.children].slice(from)) stale.remove();
  log.append(...drawn);
  states = [...states.slice(0, from), ...turns.map(({ state }) => state)];
  if (trouble.textContent !== text) Object.assign(trouble, { textContent: text, hidden: !text });
  if (atEnd || grows) log.scrollTop = log.scrollHeight;
}

input.oninput = updateButtons;
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  submit();
};
picker.onchange = () => tell({ type: "choose", agent: picker.value });
window.onmessage = (/** @type {MessageEvent<ToChat>} */ { data }) => {
  if (data.type === "roster") showRoster(data);
  if (data.type === "turns") showTurns(data);
  if (data.type === "unsent") input.value ||= data.text;
  if (data.type === "focus") input.focus();
  updateButtons();
};

const controls = element("div", { className: "controls" }, picker, send, stop);
document.body.append(log, element("footer", {}, trouble, obstacle, input, controls));
updateButtons();
tell({ type: "ready" });
