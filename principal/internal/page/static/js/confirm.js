// @ts-check
// Every change goes through a confirmation, which also shows why the change was refused.

import {Failure} from './api.js';
import {h, render} from './dom.js';
import {markFocus} from './focus.js';
import {button, explain, notice} from './parts.js';
import {sentence} from './text.js';

/** @import {Child} from './dom.js' */

const reasonLetters = 200;
const toastMs = 6000;
const toastMsPerLetter = 60;

/**
 * Shows a dialog, unless one is open.
 * @param {string} title
 * @param {Child} body
 * @param {HTMLButtonElement} [submit]
 */
function open(title, body, submit) {
  if (document.querySelector('dialog[open]')) return undefined;
  const trouble = h('div', {class: 'trouble'});
  const cancel = button(submit ? 'Cancel' : 'Close', () => dialog.close());
  const form = h('form', {}, h('h2', {id: 'question'}, title), h('div', {class: 'stack'}, body), trouble, h('div', {class: 'actions'}, cancel, submit));
  const dialog = h('dialog', {'aria-labelledby': 'question'}, form);
  // The button that opened it may have gone by then.
  const restoreFocus = markFocus();
  dialog.onclose = () => {
    dialog.remove();
    restoreFocus();
  };
  document.body.append(dialog);
  dialog.showModal();
  // A stray key must neither tick a box nor confirm.
  const field = [...form.querySelectorAll('input')].find(({type}) => type === 'number');
  (field ?? cancel).focus({preventScroll: true});
  field?.select();
  return {dialog, form, trouble, cancel};
}

/**
 * No news changes the dialog, so what is confirmed is what was read. Act must name that state in its
 * request, and returns the words of a toast. They claim no more than the answer did.
 * @param {{title: string, body: Child, verb: string, danger?: boolean, recorded?: boolean, act: (reason?: string) => Promise<string>}} question
 *   One that is recorded asks for a reason, for the history.
 * @returns {{allow: (allowed: boolean) => void}|undefined} For a body that has yet to load what it asks about.
 */
export function confirm({title, body, verb, danger, recorded, act}) {
  const reason = h('input', {type: 'text', name: 'reason', maxlength: reasonLetters, autocomplete: 'off'});
  const submit = h('button', {type: 'submit', class: danger ? 'danger solid' : 'primary'}, verb);
  const opened = open(title, [body, recorded && h('label', {class: 'reason'}, 'Reason', reason)], submit);
  if (!opened) return undefined;
  const {dialog, form, trouble, cancel} = opened;
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      toast(await act(reason.value || undefined));
      dialog.close();
    } catch (error) {
      const failure = Failure.of(error);
      if (!dialog.open) return toast(`${verb} failed: ${failure.message}`);
      if (failure.code === 409) {
        render(trouble, notice('warn', 'This does not fit what is there now', sentence(failure.message), 'Nothing was done.'));
        render(cancel, 'Close');
      } else {
        render(trouble, explain(failure));
        submit.disabled = false;
      }
      cancel.focus();
    }
  };
  return {allow: (allowed) => { submit.disabled = !allowed; }};
}

/**
 * Says why something is not on offer.
 * @param {string} title
 * @param {Child} reason
 */
export function refuse(title, reason) {
  open(title, reason);
}

/** @param {string} message */
export function toast(message) {
  const note = h('p', {}, message);
  document.getElementById('toasts')?.append(note);
  setTimeout(() => note.remove(), Math.max(toastMs, message.length * toastMsPerLetter));
}
