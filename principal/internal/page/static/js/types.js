// @ts-check
// What the page reads of the JSON API. The Go types in pkg/api/v1alpha1 are the full story.

/**
 * @typedef {'Failed'|'Degraded'|'Held'|'Suspended'|'Pinned'|'Drifted'|'Manual'|'Removing'|'Unknown'|'Waiting'|'Pending'|'Progressing'|'Healthy'} AppState
 * @typedef {'Connected'|'Disconnected'|'NotJoined'|'Revoked'} Connection
 * @typedef {{id: string, user: string, groups?: string[], expires?: string}} Session
 * @typedef {{severity: 'error'|'warning', file: string, line: number, message: string, appSet?: string, cluster?: string, app?: string,
 *   omitted?: number}} Problem
 * @typedef {{state: AppState, message: string, count: number, apps: string[], appCount: number, clusters: string[], clusterCount: number}} FailureGroup
 * @typedef {{file: string, secret: string, encryptedFor: string, clusters: string[], apps: string[], appCount: number}} MissingKey
 * @typedef {{secret: string, message: string, clusters: string[]}} KeyProblem
 * @typedef {{secrets: {name: string, recipients?: string[], problem?: string}[]}} Keyring
 * @typedef {{group?: string, version?: string, kind: string, namespace?: string, name: string, app?: string, action?: string}} ObjectRef
 * @typedef {{id: string, action: 'Delete'|'Apply', reasons: string[]|null, apps: string[]|null, objects: ObjectRef[]|null, objectCount: number,
 *   approval?: {by?: string, at?: string, unsent?: boolean}, shared?: boolean, readOnly?: boolean}} Plan
 */

/**
 * @typedef {{sync: string, message?: string, health: string, healthMessage?: string, objects?: number, warnings?: string[],
 *   suspension?: string, pin?: string}} AppStatus
 * @typedef {{name: string, appSet?: string, project?: string, state: AppState, message?: string, wanted?: string, commit?: string,
 *   readOnly?: boolean, unopenedFiles?: string[], reported?: AppStatus, awaits?: string, opens?: string, suspension?: Order, pin?: Order,
 *   denied?: string[]}} AppSummary
 * @typedef {{kind?: string, repoURL?: string, targetRevision?: string, path?: string, chart?: string}} Source
 * @typedef {AppSummary & {cluster: string, connection: Connection, runningCommit?: string, namespace?: string, sources?: Source[],
 *   syncPolicy?: {prune?: boolean, selfHeal?: boolean, manual?: boolean, progressTimeout?: string}, dependsOn?: string[],
 *   deniedProxyVerbs?: string[]}} AppDetails
 * @typedef {{value: string, file?: string, line?: number}} WrittenValue
 * @typedef {WrittenValue & {key: string, template?: string, overrode?: WrittenValue[]}} TracedValue
 * @typedef {{app?: string, appSet?: string, root?: string, file: string, line: number}} Parent
 * @typedef {{commit: string, withheld?: string, parents?: Parent[], values: TracedValue[], fields: TracedValue[], keys: TracedValue[], problems: Problem[]}} AppValues
 * @typedef {{repairs?: boolean, replicas?: number, replicasWithheld?: boolean, autoscaled?: boolean, restartedAt?: boolean}} Upkeep
 * @typedef {ObjectRef & {resource: string, health: string, healthMessage?: string, drifted?: boolean, upkeep?: Upkeep}} AppObject
 * @typedef {{uid?: string, live?: string, wanted?: string, diff?: string, uncompared?: string, withheld?: string}} ObjectView
 */

/**
 * @typedef {{name: string, connection: Connection, since?: string, keys?: Record<string, string>, commit?: string, runningCommit?: string,
 *   agentVersion?: string, agentProtocol?: number, kubernetesVersion?: string, message?: string, plans?: Plan[], retained?: ObjectRef[],
 *   retainedCount?: number, keyring?: Keyring, apps?: AppSummary[], suspension?: Order, obeys?: string[], denied?: string[]}} Cluster
 * @typedef {{name: string, phase: string, clusters: number, released: number, healthy: number, failed: number, offline: number,
 *   offlineClusters?: string[], soakUntil?: string}} Wave
 * @typedef {{wave: string, name: string, bound: string, outcome: 'Passed'|'Waiting'|'Failed', cluster?: string, value?: string, message?: string}} Check
 * @typedef {{cluster: string, message: string}} ClusterFailure
 * @typedef {{appSet: string, id: string, phase: string, state?: string, wave?: string, message?: string, commit?: string, completedCommit?: string,
 *   startedAt?: string, waves?: Wave[], failures?: ClusterFailure[], notBack?: ClusterFailure[], notBackCount?: number,
 *   unhealthy?: ClusterFailure[], unhealthyCount?: number, readOnly?: boolean, checks?: Check[],
 *   rollback?: {commit: string, wave: string, cause?: string},
 *   history?: {serial: number, at: string, message: string, by?: string}[]}} Rollout
 * @typedef {{commit: string, clusterCounts: {total: number, connected: number}, appStates: Partial<Record<AppState, number>>,
 *   problems: Problem[], problemCount: number, failures: FailureGroup[], warnings?: FailureGroup[], missingKeys?: MissingKey[], keyProblems?: KeyProblem[],
 *   orders?: OrderStatus[], rollouts: Rollout[], clusters: Cluster[]}} FleetStatus
 * @typedef {{appSet?: string, project?: string}} Owner
 * @typedef {Owner & {name: string, perCluster?: boolean, others?: (Owner & {rows: number[]})[], warned?: number[]}} Column
 * @typedef {FleetStatus & {columns: Column[], rows: string[], legend: Record<string, AppState>, projects?: string[], byProject?: boolean,
 *   waves: {appSet: string, names: string[], of: number[]}[]}} FleetGrid
 */

/**
 * @typedef {{id: string, kind: 'Suspension'|'Pin', app?: string, by: string, at: string, reason?: string, until?: string}} Order
 * @typedef {Order & {selector?: string, all?: boolean, commit?: string, clusters: string[], clusterCount: number, unconfirmed?: string[],
 *   unconfirmedCount?: number, message?: string, readOnly?: boolean}} OrderStatus
 * @typedef {{app?: string, clusters?: string[], selector?: string, all?: boolean, order?: string, for?: string, to?: string, state?: string}} OrderCall
 * @typedef {{object: ObjectRef, action: 'Create'|'Update'|'Delete'|'RunHook', diff?: string, withheld?: string}} ObjectChange
 * @typedef {{app?: string, clusters: string[], refusal?: string, needless?: boolean, unknown?: string, notes?: string[], from?: Revision, to?: Revision,
 *   changes?: ObjectChange[], changeCount?: number}} Effect
 * @typedef {{state: string, effects: Effect[]}} OrderAnswer
 * @typedef {{sha: string, author?: string, subject?: string}} Commit
 * @typedef {{id?: string, at?: string, commit?: Commit, cause?: string, outcome?: string, message?: string, current?: boolean}} Revision
 * @typedef {{at: string, kind: 'Change'|'Action'|'Write'|'Repair'|'Event', by?: string, reason?: string, message: string, commit?: Commit,
 *   apps?: string[], appCount?: number, clusters?: string[], clusterCount?: number}} HistoryEntry
 * @typedef {{entries: HistoryEntry[], incomplete?: boolean, unknown?: string}} Timeline
 * @typedef {{revisions: Revision[], entries: HistoryEntry[], unknown?: string}} AppHistory
 */

/**
 * The fields of Kubernetes objects that the page reads, of whatever kind.
 * @typedef {{name: string, restartCount: number, ready: boolean,
 *   state?: {waiting?: {reason?: string}, terminated?: {reason?: string, exitCode: number}}}} ContainerStatus
 * @typedef {{
 *   metadata: {name: string, namespace?: string, uid: string, resourceVersion: string, creationTimestamp: string, deletionTimestamp?: string,
 *     annotations?: Record<string, string>, ownerReferences?: {apiVersion: string, kind: string, name: string, controller?: boolean}[]},
 *   spec?: {replicas?: number, paused?: boolean, updateStrategy?: {type?: string}, containers?: {name: string}[], initContainers?: {name: string}[]},
 *   status?: {phase?: string, reason?: string, replicas?: number, readyReplicas?: number, numberReady?: number,
 *     desiredNumberScheduled?: number, conditions?: {type: string, status: string}[],
 *     containerStatuses?: ContainerStatus[], initContainerStatuses?: ContainerStatus[]},
 * }} KubeObject
 * @typedef {KubeObject & {spec: {scaleTargetRef: {kind: string, name: string}, minReplicas?: number, maxReplicas: number}}} Autoscaler
 * @typedef {KubeObject & {type?: string, reason?: string, message?: string, count?: number, lastTimestamp?: string, eventTime?: string}} KubeEvent
 */

export {};
