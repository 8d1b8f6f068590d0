// "Apply to workspace": a change is shown as a diff, and made only when the user accepts it.

const { randomUUID } = require("node:crypto");
const { existsSync } = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");
const { confine } = require("./confine");
const { messageOf, unlinked } = require("./errors");
const { fit } = require("./indentation");
const { Place } = require("./place");
const { changedError, replace, replaced, withLineEnds } = require("./writing");

/** @import { Replacement, Span } from "./indentation" */

const SCHEME = "callboard-change";

/**
 * @typedef {object} Change
 * @property {string} folder
 * @property {string} name
 * @property {string | undefined} before Missing for a new file.
 * @property {string} after
 * @property {Replacement} replacement
 * @property {boolean} isOfSelection
 */

/** @implements {vscode.TextDocumentContentProvider} */
class Changes {
  /**
   * By the query that the two sides of their diff share.
   * @type {Map<string, Change>}
   */
  #pending = new Map();
  #place = new Place();
  #subscriptions = vscode.Disposable.from(
    this.#place,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => {
      if (uri.scheme === SCHEME && !diffsOf(uri).length) this.#pending.delete(uri.query);
    }),
  );

  /**
   * Asks where the code goes, and opens the diff. It replaces the selection, or else the file.
   * @param {string} code
   * @param {string} [suggested] The path that the reply gave.
   */
  async propose(code, suggested) {
    const { file } = this.#place;
    const fileFolder = file && vscode.workspace.getWorkspaceFolder(file);
    const folder = (fileFolder ?? (await pickFolder()))?.uri.fsPath;
    if (!folder) return;
    const fileName = fileFolder && path.relative(folder, file.fsPath);
    // A reply that says "util.py" means the src/util.py that the user is in.
    const isMeant = !suggested || (fileName && path.basename(fileName) === suggested);
    const name = await askForName(folder, isMeant ? fileName : suggested);
    if (!name) return;

    const document = await existing(confine(folder, name));
    const selection = document && this.#place.selectionIn(document);
    const replacement = replacementIn(document, selection, code);
    const [before, after] = [
      document?.getText(),
      document ? replaced(document, replacement) : code,
    ];
    const query = randomUUID();
    this.#pending.set(query, {
      folder,
      name,
      before,
      after,
      replacement,
      isOfSelection: !!selection,
    });

    const sides = ["before", "after"].map((authority) =>
      vscode.Uri.from({ scheme: SCHEME, authority, path: `/${path.basename(name)}`, query }),
    );
    const effect = !document
      ? "new file"
      : selection
        ? "selection replaced"
        : "whole file replaced";
    const title = `${name} (${effect})`;
    await vscode.commands.executeCommand("vscode.diff", ...sides, title, { preview: false });
  }

  /** @param {vscode.Uri | undefined} uri A side of the diff. */
  async accept(uri = activeDiff()) {
    const change = uri && this.#pending.get(uri.query);
    if (!change) throw new Error("This change has expired. Apply it from the chat again.");
    // The file may have changed while the user read the diff.
    const file = vscode.Uri.file(confine(change.folder, change.name));
    const document = await existing(file.fsPath);
    await this.#place.visit(async () => {
      if (document?.getText() !== change.before) throw changedError(change.name);
      await (document ? replace(document, change.replacement) : create(file, change));
      await this.discard(uri);
      const editor = await vscode.window.showTextDocument(file, { preview: false });
      // The new code is selected as the old was, so that the next block can take its place.
      const { start, text } = change.replacement;
      const end = change.isOfSelection ? start + text.length : start;
      const [from, to] = [start, end].map((offset) => editor.document.positionAt(offset));
      editor.selection = new vscode.Selection(from, to);
      return editor;
    });
  }

  /** @param {vscode.Uri | undefined} uri A side of the diff. */
  async discard(uri = activeDiff()) {
    if (uri) await vscode.window.tabGroups.close(diffsOf(uri));
  }

  /** @param {vscode.Uri} uri */
  provideTextDocumentContent({ authority, query }) {
    return this.#pending.get(query)?.[authority === "after" ? "after" : "before"] ?? "";
  }

  dispose() {
    this.#subscriptions.dispose();
  }
}

async function pickFolder() {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (!folders.length) throw new Error("Open a folder to apply code to.");
  return folders.length === 1 ? folders[0] : vscode.window.showWorkspaceFolderPick();
}

/**
 * @param {string} folder
 * @param {string | undefined} value
 */
async function askForName(folder, value) {
  const name = await vscode.window.showInputBox({
    title: "Apply to workspace",
    prompt: unlinked(
      `The file to create or change in ${path.basename(folder)}. A diff comes first.`,
    ),
    value,
    ignoreFocusOut: true,
    validateInput(text) {
      try {
        confine(folder, text.trim());
      } catch (error) {
        return unlinked(messageOf(error));
      }
    },
  });
  return name?.trim();
}

/** @param {string} file */
async function existing(file) {
  return existsSync(file) ? vscode.workspace.openTextDocument(file) : undefined;
}

/**
 * @param {vscode.Uri} file
 * @param {Change} change
 */
async function create(file, { name, after }) {
  const edit = new vscode.WorkspaceEdit();
  edit.createFile(file, { contents: Buffer.from(after) });
  if (!(await vscode.workspace.applyEdit(edit))) throw new Error(`Cannot write ${name}.`);
}

/**
 * @param {vscode.TextDocument | undefined} document
 * @param {Span | undefined} selection
 * @param {string} code
 * @returns {Replacement}
 */
function replacementIn(document, selection, code) {
  const before = document?.getText() ?? "";
  const made = selection
    ? fit(before, selection, code)
    : { start: 0, end: before.length, text: code };
  return document ? { ...made, text: withLineEnds(made.text, document) } : made;
}

function activeDiff() {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
}

/** @param {vscode.Uri} uri */
function diffsOf({ query }) {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.filter(
    ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.query === query,
  );
}

exports.Changes = Changes;
