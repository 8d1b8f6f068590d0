// Builds elements. A string only ever becomes a text node, so no text is read as HTML.

/**
 * Return an element. An attribute `onname` is a listener; one that is false or null is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  element.append(...nodes(children));
  return element;
}

/** @type {Element | null} The link or button that is held down. Replacing it would lose the click. */
let pressed = null;
/** @type {Map<Element, Child[]>} The fills that wait for it to be released. */
const postponed = new Map();

addEventListener("pointerdown", ({ target, button, ctrlKey }) => {
  const isClick = button === 0 && !ctrlKey; // A context menu would swallow the release.
  pressed = isClick && target instanceof Element ? target.closest("a, button, summary") : null;
});
for (const release of ["pointerup", "pointercancel", "blur"])
  addEventListener(release, () => {
    pressed = null;
    // After the click, which follows the release.
    setTimeout(() => postponed.forEach((children, element) => fill(element, children)));
  });

/**
 * Replace an element's children. Focus moves to the new child with the same `data-key`.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  if (element !== pressed && element.contains(pressed))
    return void postponed.set(element, children);
  postponed.delete(element);
  const focused = document.activeElement;
  const key = element.contains(focused) && focused?.getAttribute("data-key");
  element.replaceChildren(...nodes(children));
  const heir = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Fill an element unless it already shows this data, so that typing and selections survive.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child} build
 */
export function redraw(element, data, build) {
  const text = JSON.stringify([data]);
  if (drawn.get(element) === text) return;
  drawn.set(element, text);
  fill(element, build());
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child === false || child == null || child === "" ? [] : [`${child}`];
}
