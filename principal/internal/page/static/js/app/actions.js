// @ts-check
// Restart, scale and delete: the same requests that kubectl makes, each after a confirmation.

import {Failure, request, send} from '../api.js';
import {confirm, toast} from '../confirm.js';
import {h} from '../dom.js';
import {button} from '../parts.js';
import {kubeURL} from './kube.js';

/** @import {KubeObject} from '../types.js' */
/** @import {Subject} from './resource.js' */

const restartable = ['Deployment', 'StatefulSet', 'DaemonSet'];
const scalable = ['Deployment', 'StatefulSet'];

/**
 * @param {Subject} subject
 * @param {string} uid That of the object that the person is looking at, so that a namesake is not deleted.
 */
export function actionsFor({cluster, node}, uid) {
  const url = kubeURL(cluster, node);
  const what = `${node.kind} ${node.name}`;
  /**
   * @param {string} subresource
   * @param {object} spec
   */
  const patch = (subresource, spec) =>
    send(`${url}${subresource}?fieldManager=hubward-page`, {method: 'PATCH', type: 'application/merge-patch+json', body: {spec}});

  const restart = () => confirm({
    title: `Restart ${what} on ${cluster}?`, verb: 'Restart', done: `${what} is restarting.`,
    body: h('p', {}, 'Its pods are replaced, as its update strategy says.'),
    act: () => patch('', {template: {metadata: {annotations: {'kubectl.kubernetes.io/restartedAt': new Date().toISOString()}}}}),
  });
  /** @param {KubeObject} current */
  const askScale = (current) => {
    const replicas = h('input', {type: 'number', min: 0, required: true, value: current.spec?.replicas ?? 0});
    confirm({
      title: `Scale ${what} on ${cluster}?`, verb: 'Scale', done: `${what} was scaled.`,
      body: [h('label', {}, 'Replicas', replicas), h('p', {}, 'If the control repo sets the number and the app heals itself, the agent will put it back.')],
      act: () => patch('/scale', {replicas: replicas.valueAsNumber}),
    });
  };
  const scale = () => request(url).then(askScale, (error) => toast(`${what} cannot be read: ${Failure.of(error).message}`));
  const remove = () => confirm({
    title: `Delete ${what} on ${cluster}?`, verb: 'Delete', danger: true, done: `${what} is being deleted.`,
    body: h('p', {}, 'It goes at once, with all that it owns, and no deletion guard applies. ',
      node.wanted ? 'If the app heals itself the agent makes a new one, but any data in this one is lost.' : 'Its controller may make a new one.'),
    act: () => send(url, {method: 'DELETE', body: {preconditions: {uid}, propagationPolicy: 'Background'}}),
  });
  return [
    node.group === 'apps' && restartable.includes(node.kind) && button('Restart…', restart),
    node.group === 'apps' && scalable.includes(node.kind) && button('Scale…', scale),
    button('Delete…', remove, 'danger'),
  ];
}
