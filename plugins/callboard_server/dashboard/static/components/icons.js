// SVG icons on a grid of 20 by 20.

/** @type {Record<string, string>} */
const PATHS = {
  agents: "M10 3a3 3 0 1 0 0 6a3 3 0 0 0 0-6M4 17c0-7 12-7 12 0",
  select: "M10 3a7 7 0 1 0 0 14a7 7 0 0 0 0-14M10 7.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5",
  chat: "M3 4h14v10H9l-4 3v-3H3z",
  workflows: "M7 3h6v4H7zM2 13h6v4H2zM12 13h6v4h-6zM10 7v3M5 13v-3h10v3",
  runs: "M6 4l10 6l-10 6z",
  usage: "M4 17v-6M10 17V3M16 17V8",
  problems: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  theme: "M10 3a7 7 0 1 0 0 14a7 7 0 0 0 0-14v14M10 7h4M10 10h5M10 13h4",
  leave: "M9 4H4v12h5M8 10h9M14 7l3 3l-3 3",
  close: "M5 5l10 10M15 5L5 15",
  add: "M10 4v12M4 10h12",
  copy: "M7 7h10v10H7zM4 13H3V3h10v1",
};

/** @param {string} name */
export function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(space, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
