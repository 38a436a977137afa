// @ts-check
// Keeps the keyboard's place when the element that had it moves or goes.

const landmarks = 'section, ul, nav, [role=grid], dialog, header, main';

/**
 * Notes where the focus is. If it has been lost by the time of the call that this returns, it goes back there, or
 * to the nearest part of the page around it that is left. It never goes to another button, which a stray key would press.
 */
export function markFocus() {
  const focused = document.activeElement;
  /** @type {HTMLElement[]} */
  const places = [];
  for (let place = focused; place instanceof HTMLElement && place !== document.body; place = place.parentElement?.closest(landmarks) ?? null) {
    places.push(place);
  }
  return () => {
    if (places.length === 0 || document.activeElement !== document.body) return;
    const place = places.find((each) => each.checkVisibility());
    if (place && place !== focused && !place.hasAttribute('tabindex')) place.tabIndex = -1;
    place?.focus({preventScroll: true});
  };
}
