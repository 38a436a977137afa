// @ts-check
// What in the fleet needs a person. The top bar, the tiles and the views all count the same things.

/** @import {FleetStatus} from './types.js' */

/** @param {FleetStatus} fleet */
export function decisions({rollouts, clusters}) {
  const plans = clusters.flatMap((cluster) => (cluster.plans ?? []).map((plan) => ({cluster, plan})));
  return {
    waves: rollouts.filter(({phase}) => phase === 'AwaitingApproval'),
    plans: plans.filter(({plan}) => !plan.approval),
    approved: plans.filter(({plan}) => plan.approval),
  };
}

/**
 * Returns the rollouts that have halted, and then those that have rolled back by themselves, or whose abort has not brought every cluster back to health.
 * @param {FleetStatus} fleet
 */
export const stuckRollouts = ({rollouts}) => [
  ...rollouts.filter(({phase}) => phase === 'Halted'), ...rollouts.filter(({rollback, notBackCount, unhealthyCount}) => rollback || notBackCount || unhealthyCount),
];

/** @param {FleetStatus} fleet */
export const problemTally = (fleet) => fleet.problemCount + fleet.failures.length + (fleet.warnings?.length ?? 0) + stuckRollouts(fleet).length +
  (fleet.missingKeys?.length ?? 0) + (fleet.keyProblems?.length ?? 0);
