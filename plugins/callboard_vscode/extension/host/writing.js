// Replaces a part of a file, and leaves every other byte of it as it is.

const { readFile, writeFile } = require("node:fs/promises");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");
const { unlinked } = require("./errors");

/** @import { Replacement } from "./indentation" */

const RELOAD_MS = 5_000;
const REOPEN = "Run 'Change File Encoding' and reopen it in its own encoding";

/**
 * Makes the replacement, and saves the file unless the user has unsaved edits in it.
 * @param {vscode.TextDocument} document
 * @param {Replacement} replacement
 */
async function replace(document, replacement) {
  const { uri, encoding, isDirty } = document;
  // The replacement's offsets are in this text. VS Code may reload the document at any `await`.
  const before = document.getText();
  const name = path.basename(uri.fsPath);
  const bytes = await readFile(uri.fsPath);
  const stored = await decode(bytes, encoding);
  const isMisread = !bytes.equals(await encode(stored, encoding));
  const misread = `${name} is open as ${encoding}, which is not its encoding.`;
  if (isMisread && /\P{ASCII}/u.test(replacement.text)) {
    throw new Error(`${misread} ${REOPEN}, then apply the code again.`);
  }
  if ((await decode(await encode(replacement.text, encoding), encoding)) !== replacement.text) {
    throw new Error(`The code has characters that ${name} cannot hold in ${encoding}.`);
  }

  if (isDirty) {
    await edit(document, before, replacement);
    const warning = `${misread} Saving it will damage the characters that are shown as \uFFFD.`;
    if (isMisread) vscode.window.showWarningMessage(unlinked(warning));
  } else if (withLineEnds(stored, document) !== before) {
    throw changedError(name);
  } else if (isMisread || stored !== before) {
    // VS Code would save U+FFFD for each byte that it cannot read, and make all line ends alike.
    await overwrite(document, await spliced(bytes, document, replacement));
  } else {
    await edit(document, before, replacement);
    // An ordinary save may format or trim the whole file.
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }
}

/** @param {string} name */
function changedError(name) {
  return new Error(`${name} has changed since this diff. Apply it from the chat again.`);
}

/**
 * Returns the text that a document would have after a replacement.
 * @param {vscode.TextDocument} document
 * @param {Replacement} replacement
 */
function replaced(document, { start, end, text }) {
  return document.getText().slice(0, start) + text + document.getText().slice(end);
}

/**
 * @param {string} text
 * @param {vscode.TextDocument} document
 */
function withLineEnds(text, { eol }) {
  return text.replace(/\r\n?|\n/g, eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
}

/**
 * Makes an edit that Undo takes back, and leaves its editor active.
 * @param {vscode.TextDocument} document
 * @param {string} before The text that the replacement was made for.
 * @param {Replacement} replacement
 */
async function edit(document, before, { start, end, text }) {
  const editor = await vscode.window.showTextDocument(document, { preview: false });
  if (document.getText() !== before) throw changedError(path.basename(document.fileName));
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  if (!(await editor.edit((builder) => builder.replace(range, text)))) {
    throw new Error(`Cannot write ${path.basename(document.fileName)}.`);
  }
}

/**
 * @param {Buffer} bytes
 * @param {vscode.TextDocument} document
 * @param {Replacement} replacement
 */
async function spliced(bytes, document, replacement) {
  const { encoding } = document;
  const read = async (/** @type {Buffer} */ part) =>
    withLineEnds(await decode(part, encoding), document);

  /** @param {number} offset In the text. A binary search finds the same place in the bytes. */
  async function locate(offset) {
    let [low, high] = [0, bytes.length];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((await read(bytes.subarray(0, middle))).length <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  const result = Buffer.concat([
    bytes.subarray(0, await locate(replacement.start)),
    await encode(replacement.text, encoding === "utf8bom" ? "utf8" : encoding),
    bytes.subarray(await locate(replacement.end)),
  ]);
  if ((await read(result)) === replaced(document, replacement)) return result;
  const name = path.basename(document.fileName);
  throw new Error(`Saving ${name} would change it outside the selection. Copy the code instead.`);
}

/**
 * Writes a document's file, and waits until VS Code has read it again.
 * @param {vscode.TextDocument} document
 * @param {Buffer} bytes
 */
async function overwrite(document, bytes) {
  const { version } = document;
  await writeFile(document.fileName, bytes);
  await vscode.window.showTextDocument(document, { preview: false });
  for (let waited = 0; document.version === version && waited < RELOAD_MS; waited += 50) {
    await sleep(50);
  }
}

/**
 * @param {Uint8Array} bytes
 * @param {string} encoding
 */
function decode(bytes, encoding) {
  return vscode.workspace.decode(bytes, { encoding });
}

/**
 * @param {string} text
 * @param {string} encoding
 */
function encode(text, encoding) {
  return vscode.workspace.encode(text, { encoding });
}

exports.changedError = changedError;
exports.replace = replace;
exports.replaced = replaced;
exports.withLineEnds = withLineEnds;
