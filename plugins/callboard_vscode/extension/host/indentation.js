// Fits a block of code into the place of a selection.

/** @typedef {{ start: number, end: number }} Span Offsets in a text. */
/** @typedef {Span & { text: string }} Replacement */

/** A line after which the next is indented: it opens a block or a list item, or is unfinished. */
const OPENS = /(?:[:{([,=>\\+|&]|\b(?:do|then|else))\s*(?:(?:#|\/\/).*)?$|^[-*] /;
/** A string that starts within a line. Unlike in a docstring, its indentation is data. */
const STRING = /(?:(?<docstring>^[ \t]*[rR]?)|)(?<quote>"""|'''|```|`)[^]*?\k<quote>/gm;

/**
 * Returns the edit that puts code in place of a selection, indented as the selection is.
 * The white space at both ends of the selection stays, so it does not matter how much was selected.
 * @param {string} text The whole file.
 * @param {Span} selection
 * @param {string} code Its lines end with `\n`, as do those of the result.
 * @returns {Replacement}
 */
function fit(text, selection, code) {
  const selected = text.slice(selection.start, selection.end);
  const skipped = selected.trim() ? selected.search(/\S/) : indentOf(selected).length;
  const start = selection.start + skipped;
  const end = start + selected.trim().length;
  const head = text.slice(text.slice(0, start).lastIndexOf("\n") + 1, start);
  const tail = text.slice(end).split("\n", 1)[0];
  const block = code.replace(/^\s*\n/, "").trimEnd();
  const indented = reindented(block, indentOf(head), stepOf(text));
  return { start, end, text: withoutRepeats(indented, head.trimStart(), tail.trimEnd()) };
}

/**
 * Moves a block so that its first line is at an indentation, which is left off that line.
 * @param {string} block
 * @param {string} base
 * @param {string | undefined} fileStep One level of indentation in the file.
 */
function reindented(block, base, fileStep) {
  const [first, ...rest] = block.split("\n");
  const data = linesOfStrings(block);
  const isCode = (/** @type {string} */ line, /** @type {number} */ at) =>
    Boolean(line.trim()) && !data.has(at + 1);
  const code = rest.filter(isCode);
  const margin = indentOf(first) || (lostItsIndent(first, code, base) ? base : "");
  const blockStep = stepOf([margin + first.trimStart(), ...code].join("\n"));
  const hasTabs = (base || fileStep || blockStep)?.startsWith("\t");
  const tab = (hasTabs ? blockStep : fileStep)?.replace("\t", "").length || 4;
  const width = (/** @type {string} */ line) =>
    indentOf(line).replaceAll("\t", " ".repeat(tab)).length;
  const moved = rest.map((line, at) => {
    if (!isCode(line, at)) return line;
    const deeper = width(line) - width(margin);
    const [kept, columns] = deeper < 0 ? ["", Math.max(width(base) + deeper, 0)] : [base, deeper];
    const spaces = " ".repeat(columns);
    return kept + (hasTabs ? spaces.replaceAll(" ".repeat(tab), "\t") : spaces) + line.trimStart();
  });
  return [first.trimStart(), ...moved].join("\n");
}

/**
 * Code that was copied from after its indentation has it on every line but the first.
 * @param {string} first
 * @param {string[]} rest
 * @param {string} base
 */
function lostItsIndent(first, rest, base) {
  if (!rest.length || !rest.every((line) => line.startsWith(base))) return false;
  const isNested = OPENS.test(first) || /^\s*[.?:+|&]/.test(rest[0]);
  return isNested === indentOf(rest[0]).length > base.length;
}

/**
 * Models often write the whole line when only a part of it is selected.
 * @param {string} code
 * @param {string} head What the line has before the selection.
 * @param {string} tail And after it.
 */
function withoutRepeats(code, head, tail) {
  if (!/\w/.test(head) || !code.startsWith(head)) return code;
  const rest = code.slice(head.length);
  return tail && rest.endsWith(tail) ? rest.slice(0, -tail.length) : rest;
}

/**
 * Returns the numbers, from 0, of the lines that start inside a string.
 * @param {string} code
 */
function linesOfStrings(code) {
  const numbers = [...code.matchAll(STRING)].flatMap(({ 0: string, index, groups }) => {
    if (groups?.docstring !== undefined) return [];
    const first = code.slice(0, index).split("\n").length;
    return Array.from(string.matchAll(/\n/g), (_, at) => first + at);
  });
  return new Set(numbers);
}

/**
 * Returns what the first nested line adds to the indentation of the line that opens it.
 * @param {string} text
 */
function stepOf(text) {
  const lines = text.split("\n").filter((line) => /^\s*[^\s*]/.test(line)); // No ` * comment`.
  for (const [at, line] of lines.slice(1).entries()) {
    const step = indentOf(line).slice(indentOf(lines[at]).length);
    const isAligned = lines[at].trimEnd().endsWith(",");
    if (step && !isAligned) return step.startsWith("\t") ? "\t" : step;
  }
}

/** @param {string} line */
function indentOf(line) {
  return line.slice(0, line.search(/[^ \t]|$/));
}

exports.fit = fit;
