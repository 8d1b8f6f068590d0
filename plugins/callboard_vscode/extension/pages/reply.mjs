// Reads a reply as blocks: the part of Markdown that models write, or a coded agent's JSON.

import { pathOf, savedAs } from "./filenames.mjs";

/**
 * @typedef {{ kind: "code", code: string, language: string, path?: string }} Code
 * @typedef {{ kind: "heading" | "paragraph" | "table", text: string }} Prose
 * @typedef {{ kind: "item", text: string, marker: string, nested: boolean }} Item
 * @typedef {Code | Prose | Item} Block
 */

const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w#+-]*)(.*)$/;
const HEADING = /^#{1,6} +(.*)$/;
const ITEM = /^( *)([-*+]|\d+[.)]) +(.*)$/;

/**
 * @param {string} reply
 * @returns {Block[]}
 */
export function blocksOf(reply) {
  return fromJson(reply) ?? fromMarkdown(reply);
}

/**
 * An object whose `files` maps paths to texts is shown as those files, after its `summary`.
 * @param {string} reply
 * @returns {Block[] | undefined}
 */
function fromJson(reply) {
  let value;
  try {
    value = JSON.parse(reply);
  } catch {
    return undefined;
  }
  if (!(value instanceof Object)) return undefined;
  const files = value.files?.constructor === Object ? Object.entries(value.files) : [];
  if (!files.length || files.some(([, text]) => typeof text !== "string")) {
    return [codeBlock(reply, "json", undefined)];
  }
  const summary = typeof value.summary === "string" ? fromMarkdown(value.summary) : [];
  return [...summary, ...files.map(([path, text]) => codeBlock(text, "", path))];
}

/** @param {string} text */
function fromMarkdown(text) {
  const lines = text.split(/\r?\n/);
  /** @type {Block[]} */
  const blocks = [];
  let above = "";
  for (let at = 0; at < lines.length; at++) {
    const [line, last] = [lines[at], lines[at - 1]?.trim() ? blocks.at(-1) : undefined];
    const [fence, heading, item] = [FENCE, HEADING, ITEM].map((pattern) => pattern.exec(line));
    if (!line.trim()) continue;
    if (fence) {
      const [, indent, marks, language, rest] = fence;
      const closing = new RegExp(`^ {0,${indent.length + 3}}${marks}+\\s*$`);
      const margin = new RegExp(`^ {0,${indent.length}}`);
      const code = [];
      // A fence that is still streaming has no end yet.
      while (++at < lines.length && !closing.test(lines[at]))
        code.push(lines[at].replace(margin, ""));
      const path = pathOf(language, language + rest, code[0] ?? "", above);
      blocks.push(codeBlock(code.join("\n"), language, path));
    } else if (heading) {
      blocks.push({ kind: "heading", text: heading[1] });
    } else if (item) {
      const marker = /\d/.test(item[2]) ? item[2] : "•";
      blocks.push({ kind: "item", text: item[3], marker, nested: item[1].length > 1 });
    } else {
      const kind = line.startsWith("|") ? "table" : "paragraph";
      const continues = last?.kind === kind || (last?.kind === "item" && kind === "paragraph");
      if (continues && "text" in last) last.text += `\n${line.trim()}`;
      else blocks.push({ kind, text: line.trim() });
    }
    above = fence ? "" : line.trim();
  }
  return blocks.map(withPathBelow);
}

/**
 * Gives a block the path that the sentence after it gives, unless the next block has taken that.
 * @param {Block} block
 * @param {number} at
 * @param {Block[]} blocks
 */
function withPathBelow(block, at, blocks) {
  const [below, next] = blocks.slice(at + 1, at + 3);
  if (block.kind !== "code" || block.path || !below || below.kind === "code") return block;
  const path = savedAs(block.language, below.text);
  return next?.kind === "code" && next.path === path ? block : { ...block, path };
}

/**
 * @param {string} text
 * @param {string} language
 * @param {string | undefined} path
 * @returns {Code}
 */
function codeBlock(text, language, path) {
  const code = text.replaceAll("\r\n", "\n");
  return { kind: "code", code: code.endsWith("\n") ? code : `${code}\n`, language, path };
}
