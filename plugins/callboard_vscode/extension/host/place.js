// The file and the selection that the user was last in. VS Code forgets both when a diff covers them.

const vscode = require("vscode");

/** @import { Span } from "./indentation" */

class Place {
  /** @type {{ editor: vscode.TextEditor, selected?: Span & { within: string } } | undefined} */
  #last;
  #subscriptions = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor((editor) => this.#note(editor)),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
      const isByUser = kind !== undefined && textEditor === vscode.window.activeTextEditor;
      if (isByUser || textEditor === this.#last?.editor) this.#note(textEditor);
    }),
  );

  constructor() {
    this.#note(vscode.window.activeTextEditor);
  }

  /** The file, for as long as it has a tab. */
  get file() {
    const uri = this.#last?.editor.document.uri;
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const isOpen = tabs.some(({ input }) => String(fileOf(input)) === String(uri));
    return isOpen ? uri : undefined;
  }

  /**
   * Returns what is selected in a document, wherever edits have moved it since.
   * @param {vscode.TextDocument} document
   * @returns {Span | undefined}
   */
  selectionIn(document) {
    if (!this.#last || String(this.file) !== String(document.uri)) return undefined;
    if (vscode.window.visibleTextEditors.includes(this.#last.editor)) this.#note(this.#last.editor);
    const { selected } = this.#last;
    if (!selected) return undefined;
    const { within, start, end } = selected;
    const found = relocate(within, start, end, document.getText());
    if (found < 0) throw new Error("The selected code has changed. Select it again.");
    return { start: found, end: found + end - start };
  }

  /**
   * Shows another file without losing a selection, which the reply's next block may be meant for.
   * @param {() => Promise<vscode.TextEditor>} show
   */
  async visit(show) {
    const left = this.file && this.#last;
    const editor = await show();
    const isElsewhere = String(left?.editor.document.uri) !== String(editor.document.uri);
    if (left?.selected && isElsewhere) this.#last = left;
    else this.#note(editor);
  }

  dispose() {
    this.#subscriptions.dispose();
  }

  /** @param {vscode.TextEditor | undefined} editor */
  #note(editor) {
    if (editor?.document.uri.scheme !== "file") return;
    const { document, selection } = editor;
    const [start, end] = [document.offsetAt(selection.start), document.offsetAt(selection.end)];
    const selected = start < end ? { start, end, within: document.getText() } : undefined;
    this.#last = { editor, selected };
  }
}

/** @param {unknown} input What a tab shows. */
function fileOf(input) {
  if (input instanceof vscode.TabInputTextDiff) return input.modified;
  return input instanceof vscode.TabInputText ? input.uri : undefined;
}

/**
 * Returns where a part of a text starts after the text was edited, or -1 if that is not certain.
 * @param {string} before
 * @param {number} start
 * @param {number} end
 * @param {string} after
 */
function relocate(before, start, end, after) {
  if (after.startsWith(before.slice(0, end))) return start;
  if (after.endsWith(before.slice(start))) return start + after.length - before.length;
  const part = before.slice(start, end);
  return after.indexOf(part) === after.lastIndexOf(part) ? after.indexOf(part) : -1;
}

exports.Place = Place;
