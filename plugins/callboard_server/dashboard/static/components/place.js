// Keeps the reader's place on a page, for when Back or Forward returns to it.

/** @type {Map<string, {top: number, key?: string | null}>} By address. */
const places = new Map();

/**
 * Start to note where `main` is scrolled to, and which of its links was followed.
 * @param {HTMLElement} main
 */
export function trackPlaces(main) {
  const note = (/** @type {Event} */ { target }) =>
    places.set(location.hash, {
      top: main.scrollTop,
      key: target instanceof Element ? target.closest("a")?.dataset.key : null,
    });
  main.addEventListener("scroll", note);
  main.addEventListener("click", note);
}

/**
 * Call this as a visit begins. It returns the function to call once the page is drawn.
 * @param {HTMLElement} main
 */
export function placeKeeper(main) {
  const place = history.state?.visited && places.get(location.hash);
  history.replaceState({ ...history.state, visited: true }, "");
  return () => {
    if (!place) return;
    const link = place.key && main.querySelector(`a[data-key="${CSS.escape(place.key)}"]`);
    if (link instanceof HTMLElement) link.focus({ preventScroll: true });
    main.scrollTop = place.top;
  };
}

/**
 * Put the state of a page into its address, without a visit or a new entry in the history.
 * @param {Record<string, string | null>} values An empty one is removed.
 */
export function keepInAddress(values) {
  const [path, search] = location.hash.split("?");
  const query = new URLSearchParams(search);
  for (const [name, value] of Object.entries(values))
    if (value) query.set(name, value);
    else query.delete(name);
  history.replaceState(history.state, "", query.size ? `${path}?${query}` : path);
}
