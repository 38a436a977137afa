// @ts-check
// Keeps what a person may be aiming at where it is.

/** A list that is held for hours does not keep more rows than this of things that have gone. */
const mostGone = 200;

let touching = matchMedia('(pointer: coarse)').matches;
for (const type of /** @type {const} */ (['pointerdown', 'pointermove'])) {
  addEventListener(type, ({pointerType}) => { touching = pointerType === 'touch'; }, {capture: true, passive: true});
}

/**
 * A pointer aims at what it is over, moving or not. A finger gives no notice, and so may be aiming at all that is in view.
 * @param {HTMLElement} element
 */
function aimedAt(element) {
  if (!touching) return element.matches(':hover');
  const {top, bottom} = element.getBoundingClientRect();
  return bottom > 1 && top < innerHeight;
}

/**
 * Arranges a list so that no row moves while it is aimed at. Rows change in place, one that has gone leaves its
 * place taken, and one that belongs above others waits below them all.
 * @template {{key: string}} Row
 * @param {HTMLElement} list
 * @param {AbortSignal} signal
 * @param {() => void} redraw
 */
export function steady(list, signal, redraw) {
  /** @type {Row[]} */
  let shown = [];
  /** How many of them are in their own places. */
  let placed = 0;
  const settle = () => {
    [shown, placed] = [[], 0];
    redraw();
  };
  list.addEventListener('pointerleave', ({pointerType}) => pointerType !== 'touch' && settle(), {signal});

  /** @param {Row[]} rows */
  const arrange = (rows) => {
    const latest = new Map(rows.map((row) => [row.key, row]));
    const gone = new Set(shown.filter(({key}) => !latest.has(key)));
    const onlyGrows = placed === shown.length && shown.every(({key}, i) => rows[i]?.key === key);
    if (onlyGrows || gone.size > mostGone || !aimedAt(list)) {
      [shown, placed] = [rows, rows.length];
      return {inPlace: rows, late: [], gone: new Set()};
    }
    const known = new Set(shown.map(({key}) => key));
    shown = [...shown.map((row) => latest.get(row.key) ?? row), ...rows.filter(({key}) => !known.has(key))];
    return {inPlace: shown.slice(0, placed), late: shown.slice(placed), gone};
  };
  return {arrange, settle};
}

/**
 * Makes a change above an element, such as a notice that comes or goes. If the element is aimed at, it stays where it is on the screen.
 * @param {Element|null} element
 * @param {() => void} change
 */
export function holdStill(element, change) {
  if (!(element instanceof HTMLElement) || element.hidden || !aimedAt(element)) return change();
  const {top} = element.getBoundingClientRect();
  const shift = () => element.getBoundingClientRect().top - top;
  change();
  if (Math.abs(shift()) < 1) return;
  // There must be room to scroll into. What scrolling cannot make up for is left as a gap.
  element.style.minHeight = '100dvh';
  element.style.marginTop = '';
  for (const scroller of [element.closest('main'), document.scrollingElement]) scroller?.scrollBy(0, shift());
  element.style.marginTop = `${Math.max(0, -shift())}px`;
  element.onpointerleave = ({pointerType}) => {
    if (pointerType !== 'touch') element.style.marginTop = '';
  };
}
