// Keeps what was typed in the editor, and lays it over the agent as it is now.

import { fill, h } from "../dom.js";

/** @typedef {import("./form.js").Field} Field */
/** @typedef {Record<string, {base: string, typed: string}>} Edits By the field's name. */

/** The changes to one agent that are not saved yet. They last as long as the browser's tab. */
export class Draft {
  #key;
  #fields;
  /** @type {Map<Field, string>} What each field holds on the server. */
  #base;

  /**
   * @param {string} name Empty for a new agent.
   * @param {Field[]} fields
   */
  constructor(name, fields) {
    this.#key = `callboard.draft:${location.pathname}:${name}`;
    this.#fields = fields;
    this.#base = new Map(fields.map((field) => [field, field.control.value]));
  }

  changed() {
    return this.#fields.filter((field) => field.control.value !== this.#base.get(field));
  }

  keep() {
    if (this.changed().length) sessionStorage.setItem(this.#key, JSON.stringify(this.#edits()));
    else this.forget();
  }

  forget() {
    sessionStorage.removeItem(this.#key);
  }

  /** Put back what was typed on an earlier visit. Return the fields that clash, or null if nothing was. */
  restore() {
    const kept = sessionStorage.getItem(this.#key);
    const clashes = kept ? this.#apply(JSON.parse(kept)) : [];
    return this.changed().length ? clashes : null;
  }

  /**
   * Take in a newer version of the agent, and return the fields that both sides have changed.
   * @param {Field[]} newer The same fields, filled from that version.
   */
  rebase(newer) {
    const edits = this.#edits();
    this.#fields.forEach((field, index) => {
      field.control.value = newer[index].control.value;
      field.parse = newer[index].parse;
      this.#base.set(field, field.control.value);
    });
    return this.#apply(edits);
  }

  /** @returns {Edits} */
  #edits() {
    return Object.fromEntries(
      this.changed().map((field) => [
        field.name,
        { base: this.#base.get(field) ?? "", typed: field.control.value },
      ]),
    );
  }

  /** @param {Edits} edits */
  #apply(edits) {
    const clashes = this.#fields.filter((field) => {
      const [edit, theirs] = [edits[field.name], field.control.value];
      if (field.control.disabled) return false;
      fill(field.aside);
      if (!edit) return false;
      field.control.value = edit.typed;
      if (theirs === edit.base || theirs === edit.typed) return false;
      this.#offer(field, theirs);
      return true;
    });
    this.keep();
    return clashes;
  }

  /**
   * @param {Field} field
   * @param {string} theirs
   */
  #offer(field, theirs) {
    const onclick = () => {
      field.control.value = theirs;
      field.control.focus();
      fill(field.aside);
      this.keep();
    };
    fill(
      field.aside,
      h(
        "div",
        { class: "notice warning theirs", role: "group", "aria-label": `Their ${field.label}` },
        h("b", {}, "Somebody else changed this to:"),
        h("p", {}, theirs || "(nothing)"),
        h("button", { type: "button", class: "small", onclick }, "Use theirs"),
      ),
    );
  }
}
