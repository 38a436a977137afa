// @ts-check
// Builds and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node|string|number|false|null|undefined} Leaf */
/** @typedef {Leaf|Child[]} Child */
/** @typedef {Record<string, string|number|boolean|undefined|((event: Event) => unknown)>} Attributes */

const handlers = /** @type {const} */ (['onclick', 'onchange']);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] False and undefined leave one out.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Reflect.set(element, name, value);
    else if (value !== undefined && value !== false) setAttribute(element, name, value === true ? '' : String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * Gives an element new content by changing only what differs, so that live updates keep focus, selection and scrolling.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, ...children) {
  patchChildren(parent, nodesOf(children));
}

/**
 * @param {Child[]} children
 * @param {Node[]} nodes
 */
function nodesOf(children, nodes = []) {
  for (const child of children) {
    if (Array.isArray(child)) nodesOf(child, nodes);
    else if (child instanceof Node) nodes.push(child);
    else if (child || child === 0) nodes.push(document.createTextNode(String(child)));
  }
  return nodes;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content security policy forbids the attribute, and allows the object model.
  if (name === 'style') element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, i) => {
    const old = present[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) patchElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} wanted
 */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) {
    // It is the person who opens a <details>.
    if (name !== 'open' && !wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of wanted.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  for (const name of handlers) {
    if (old[name] !== wanted[name]) Reflect.set(old, name, wanted[name]);
  }
  const chosen = wanted instanceof HTMLSelectElement && wanted.value;
  patchChildren(old, [...wanted.childNodes]);
  if (old instanceof HTMLSelectElement && chosen !== false && old.value !== chosen) old.value = chosen;
}
