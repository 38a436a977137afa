// @ts-check
// Builds and updates elements. A string only ever becomes a text node or an attribute's value, never markup.

import {markFocus} from './focus.js';

/** @typedef {Node|string|number|false|null|undefined} Leaf */
/** @typedef {Leaf|Child[]} Child */
/** @typedef {Record<string, string|number|boolean|undefined|((event: Event) => unknown)>} Attributes */

const handlers = /** @type {const} */ (['onclick', 'onchange']);

/** @type {WeakMap<Node, string>} */
const keys = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] False and undefined leave one out. The key is no attribute: it says which thing
 *   the element stands for, so that render never turns it into another. A link's address is its key, unless it has one.
 * @param {Child[]} children
 */
export function h(tag, {key, ...attributes} = {}, ...children) {
  const element = document.createElement(tag);
  keys.set(element, `${tag} ${key ?? attributes.href ?? ''}`);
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
  const restoreFocus = markFocus();
  patchChildren(parent, nodesOf(children));
  restoreFocus();
}

/**
 * Puts a new part of the page in the place of another.
 * @param {Element} parent
 * @param {Node} content
 */
export function replace(parent, content) {
  const restoreFocus = markFocus();
  parent.replaceChildren(content);
  restoreFocus();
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

/** @param {Node} node */
const keyOf = (node) => keys.get(node) ?? node.nodeName;

/**
 * Pairs nodes by their keys, and those with the same key in their order.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const nodes = wanted.map((node) => {
    const old = spare.get(keyOf(node))?.pop();
    if (old instanceof HTMLElement && node instanceof HTMLElement) patchElement(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old ?? node;
  });
  for (const unwanted of spare.values()) unwanted.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} wanted
 */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) {
    // It is the person who opens a <details>, and markFocus that lets a section have the focus.
    if (name !== 'open' && name !== 'tabindex' && !wanted.hasAttribute(name)) old.removeAttribute(name);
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
