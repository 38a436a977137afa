// @ts-check
// Every change goes through a confirmation, which also shows why the change was refused.

import {Failure} from './api.js';
import {h, render} from './dom.js';
import {button, explain} from './parts.js';

/** @import {Child} from './dom.js' */

const toastMs = 6000;

/**
 * The dialog is built once and never updated, so what is confirmed is what was read.
 * @param {{title: string, body: Child, verb: string, danger?: boolean, act: () => Promise<unknown>, done: string}} question
 */
export function confirm({title, body, verb, danger, act, done}) {
  const trouble = h('div', {class: 'trouble'});
  const cancel = button('Cancel', () => dialog.close());
  const submit = h('button', {type: 'submit', class: danger ? 'danger solid' : 'primary'}, verb);
  const form = h('form', {}, h('h2', {id: 'question'}, title), h('div', {class: 'stack'}, body), trouble, h('div', {class: 'actions'}, cancel, submit));
  const dialog = h('dialog', {'aria-labelledby': 'question'}, form);
  dialog.onclose = () => dialog.remove();
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act();
      dialog.close();
      toast(done);
    } catch (error) {
      submit.disabled = false;
      if (!dialog.open) return toast(`${verb} failed: ${Failure.of(error).message}`);
      render(trouble, explain(Failure.of(error)));
      cancel.focus();
    }
  };
  document.body.append(dialog);
  dialog.showModal();
  // A stray key must neither tick a box nor confirm.
  ([...form.querySelectorAll('input')].find(({type}) => type !== 'checkbox') ?? cancel).focus();
}

/** @param {string} message */
export function toast(message) {
  const note = h('p', {}, message);
  document.getElementById('toasts')?.append(note);
  setTimeout(() => note.remove(), toastMs);
}
