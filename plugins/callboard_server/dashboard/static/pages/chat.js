// Conversations with the external agents.

import { call, request, url } from "../api.js";
import { board } from "../board.js";
import { fill, h, redraw } from "../dom.js";
import { action, confirmed } from "../components/buttons.js";
import { dropdown } from "../components/form.js";
import { icon } from "../components/icons.js";
import { failure, roleNotice } from "../components/notices.js";
import { Thread } from "../components/thread.js";
import { isExternal, moment } from "../format.js";

/** @param {Visit} visit */
export async function chatPage({ name, query, signal }) {
  const conversation = name ? await call(url`api/conversations/${name}`, { signal }) : null;
  const thread = new Thread(conversation, query.get("agent"), signal);
  const scroller = h("div", { class: "scroller from-end" }, thread.element);
  const past = h("div", { class: "scroller" });
  const outcome = h("div");

  async function listConversations() {
    /** @type {{conversations: Conversation[]}} */
    const { conversations } = await call("api/conversations?limit=200", { signal });
    const link = (/** @type {Conversation} */ each) =>
      h(
        "li",
        {},
        h(
          "a",
          { href: url`#/chat/${each.id}`, "aria-current": each.id === thread.id && "true" },
          h("span", { class: "summary" }, each.title),
          h("small", {}, moment(each.updated)),
        ),
      );
    fill(
      past,
      conversations.length
        ? h("ul", {}, conversations.map(link))
        : h("p", { class: "muted" }, "No conversations yet."),
    );
    remove.hidden = !thread.id || !board.may("run");
  }

  const remove = action(
    "Delete this conversation",
    outcome,
    async () => {
      const consequence = "An unfinished reply is stopped. Its runs are kept.";
      if (!(await confirmed("Delete this conversation?", consequence, "Delete"))) return;
      await request(url`api/conversations/${thread.id ?? name}`, { method: "DELETE" });
      location.hash = "#/chat";
    },
    "quiet danger",
  );

  thread.addEventListener("stored", () => {
    scroller.scrollTop = 0;
    history.replaceState(null, "", thread.id ? url`#/chat/${thread.id}` : "#/chat");
    listConversations().catch((error) => fill(outcome, failure(error)));
  });

  await listConversations();
  return h(
    "div",
    { class: "chat" },
    h(
      "nav",
      { class: "conversations", "aria-label": "Conversations" },
      h("h1", {}, "Chat"),
      h("a", { class: "button", href: "#/chat" }, icon("add"), "New conversation"),
      past,
      outcome,
      remove,
    ),
    h(
      "div",
      { class: "talk" },
      scroller,
      board.may("run") ? composer(thread, signal) : roleNotice("run", "Sending a message"),
    ),
  );
}

/**
 * @param {Thread} thread
 * @param {AbortSignal} signal
 */
function composer(thread, signal) {
  const text = h("textarea", {
    rows: 2,
    "aria-label": "Message",
    placeholder: "Enter sends; Shift+Enter starts a new line",
    "data-autofocus": true,
  });
  const picker = h("label", {
    class: "picker",
    onchange: (event) => thread.choose(event.target.value || null),
  });
  const button = h("button", { class: "primary", disabled: thread.isBusy }, "Send");
  const element = h(
    "form",
    { class: "composer" },
    text,
    h("div", { class: "actions" }, picker, button),
  );

  board.watch(signal, () => {
    const offered = (board.agents ?? []).filter(
      (agent) => isExternal(agent) && agent.takes_message,
    );
    const options = new Map([["", "Automatic"]]);
    for (const { id, name, source } of offered) options.set(id, `${name} (${source})`);
    // Whoever will answer is shown, even if it is not on offer.
    if (thread.agent && !options.has(thread.agent)) options.set(thread.agent, thread.agent);
    redraw(picker, [...options], () => [
      "Agent",
      dropdown(options, thread.agent, { "aria-label": "Agent", "data-key": "agent" }),
    ]);
  });
  thread.addEventListener("change", () => (button.disabled = thread.isBusy));
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    const message = text.value.trim();
    if (!message || button.disabled) return;
    text.value = "";
    text.focus();
    if (!(await thread.send(message))) text.value ||= message;
  });
  return element;
}
