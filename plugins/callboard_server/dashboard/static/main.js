// The entry point: the frame around every page, and the router.

import { problemOf, authEvents, token } from "./api.js";
import { board } from "./board.js";
import { fill, h } from "./dom.js";
import { agentsPage } from "./pages/agents.js";
import { chatPage } from "./pages/chat.js";
import { editorPage } from "./pages/editor.js";
import { problemsPage } from "./pages/problems.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { selectPage } from "./pages/select.js";
import { signInPage } from "./pages/sign-in.js";
import { usagePage } from "./pages/usage.js";
import { workflowPage } from "./pages/workflow.js";
import { workflowsPage } from "./pages/workflows.js";
import { icon } from "./components/icons.js";
import { empty, failure, loading } from "./components/notices.js";
import { placeKeeper, trackPlaces } from "./components/place.js";
import { statusLine } from "./components/status-line.js";
import { applyTheme, themeButton } from "./components/theme.js";

/** @type {Record<string, {title: string, under?: string, open: (visit: Visit) => Child | Promise<Child>}>} */
const PAGES = {
  agents: { title: "Agents", open: agentsPage },
  editor: { title: "Editor", under: "agents", open: editorPage },
  select: { title: "Who gets this task?", open: selectPage },
  chat: { title: "Chat", open: chatPage },
  workflows: {
    title: "Workflows",
    open: (visit) => (visit.name ? workflowPage : workflowsPage)(visit),
  },
  runs: { title: "Runs", open: (visit) => (visit.name ? runPage : runsPage)(visit) },
  usage: { title: "Usage", open: usagePage },
  problems: { title: "Problems", open: problemsPage },
};

const main = h("main", { tabindex: -1 });
const nav = h("nav", { "aria-label": "Pages" });
let visiting = new AbortController();

async function visit() {
  visiting.abort();
  const { signal } = (visiting = new AbortController());
  const [, key = "agents", name = "", query] =
    location.hash.match(/^#\/([^/?]+)\/?([^?]*)(.*)/) ?? [];
  const page = Object.hasOwn(PAGES, key) ? PAGES[key] : null;
  document.title = `${page?.title ?? "Not found"} · Callboard`;
  fill(nav, links(page?.under ?? key));
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const restorePlace = placeKeeper(main);
  fill(main, loading());
  let content;
  try {
    content = page
      ? await page.open({
          name: decodeURIComponent(name),
          query: new URLSearchParams(query),
          signal,
        })
      : empty("There is no such page", h("a", { href: "#/agents" }, "Go to the agents"));
  } catch (error) {
    content = h("div", { class: "page" }, failure(error, visit));
  }
  if (signal.aborted) return;
  fill(main, content);
  /** @type {HTMLElement} */ (main.querySelector("[data-autofocus]:enabled") ?? main).focus();
  restorePlace();
}

/** @param {string} current */
function links(current) {
  return Object.entries(PAGES).map(
    ([key, { title, under }]) =>
      !under &&
      h("a", { href: `#/${key}`, "aria-current": key === current && "page" }, icon(key), title),
  );
}

function frame() {
  const signOut = () => {
    token.forget();
    location.reload();
  };
  return [
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "header",
      { class: "sidebar" },
      h(
        "a",
        { class: "brand", href: "#/agents" },
        h("img", { src: "static/icon.svg", alt: "" }),
        "Callboard",
      ),
      nav,
      themeButton(),
      token.get() && h("button", { class: "quiet", onclick: signOut }, icon("leave"), "Sign out"),
    ),
    main,
    statusLine(),
  ];
}

async function start() {
  try {
    await board.open();
  } catch (error) {
    const page = problemOf(error).status === 401 ? signInPage(start) : failure(error, start);
    fill(document.body, h("main", { class: "lobby" }, page));
    return document.querySelector("input")?.focus();
  }
  // A token was revoked, or the first one made. Starting afresh leaves nothing of the old view.
  authEvents.addEventListener("unauthenticated", () => location.reload(), { once: true });
  addEventListener("hashchange", visit);
  // The browser fires no event for a link to the current address.
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (link && link.href === location.href && !event.defaultPrevented) visit();
  });
  trackPlaces(main);
  fill(document.body, frame());
  visit();
}

applyTheme();
start();
