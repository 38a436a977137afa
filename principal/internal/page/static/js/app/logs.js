// @ts-check
// Follows the log of one of a pod's containers.

import {Failure, linesOf, send} from '../api.js';
import {h, render} from '../dom.js';
import {button, explain} from '../parts.js';
import {slot} from '../router.js';
import {kubeURL} from './kube.js';

/** @import {Subject} from './resource.js' */

const tailLines = '1000';
const keptLines = 5000;
const lineLength = 10_000;
/** Within this many pixels of the end, the log keeps scrolling by itself. */
const stickiness = 24;
const terminalColours = /\x1b\[[\d;]*[A-Za-z]/g;

/**
 * @param {HTMLElement} log
 * @param {string[]} lines
 */
function append(log, lines) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < stickiness;
  log.append(...lines.slice(-keptLines).map((line) => h('div', {}, `${line.slice(0, lineLength).replace(terminalColours, '')}${line.length > lineLength ? '…' : ''}\n`)));
  for (let extra = log.childElementCount - keptLines; extra > 0; extra--) log.firstChild?.remove();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Subject} subject
 */
export function showLogs(root, signal, {cluster, node}) {
  const {containers = [], initContainers = []} = node.live?.spec ?? {};
  const usual = node.live?.metadata.annotations?.['kubectl.kubernetes.io/default-container'];
  const stream = slot(signal);
  let streams = 0;
  const restart = () => stream(String(streams++), follow);
  const container = h('select', {onchange: restart}, [...containers, ...initContainers].map(({name}) => h('option', {selected: name === usual}, name)));
  const [previous, timestamps] = [h('input', {type: 'checkbox', onchange: restart}), h('input', {type: 'checkbox', onchange: restart})];
  const [standing, trouble] = [h('span', {class: 'dim', role: 'status'}), h('div', {class: 'trouble'})];
  const log = h('pre', {class: 'code log', role: 'log', tabindex: 0, 'aria-label': 'Log', 'aria-live': 'off'});
  root.append(h('div', {class: 'choosers'},
    h('label', {}, 'Container', container), h('label', {}, previous, 'Previous run'), h('label', {}, timestamps, 'Times'), standing), trouble, log);

  /** @param {AbortSignal} running */
  async function follow(running) {
    const query = new URLSearchParams({
      container: container.value, follow: 'true', tailLines, previous: String(previous.checked), timestamps: String(timestamps.checked),
    });
    log.replaceChildren();
    render(trouble);
    render(standing, 'Connecting…');
    try {
      const response = await send(`${kubeURL(cluster, node)}/log?${query}`, {signal: running});
      render(standing, h('span', {class: 'pulse live'}, 'Following'));
      for await (const lines of linesOf(response)) append(log, lines);
    } catch (error) {
      if (running.aborted) return;
      render(trouble, explain(Failure.of(error)));
    }
    render(standing, 'The log has ended. ', button('Follow again', restart));
  }
  restart();
}
