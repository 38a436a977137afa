// @ts-check
// Keeps a list's rows where they are while someone is aiming at one.

/** A pointer that has been still for this long is no longer aiming. */
const restMs = 1000;

/**
 * Returns a function from the rows that there are to those to show. While the pointer moves over the list, rows
 * change in place, and none comes or goes. Redraw is called once they may.
 * @template {{key: string}} Row
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 * @returns {(rows: Row[]) => Row[]}
 */
export function steady(list, signal, redraw) {
  /** @type {Row[]} */
  let shown = [];
  let timer = 0;
  const aim = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (!signal.aborted) redraw();
    }, restMs);
  };
  list.addEventListener('pointermove', aim, {signal});
  list.addEventListener('pointerdown', aim, {signal});
  return (rows) => {
    if (!timer) return (shown = rows);
    const latest = new Map(rows.map((row) => [row.key, row]));
    return (shown = shown.map((row) => latest.get(row.key) ?? row));
  };
}
