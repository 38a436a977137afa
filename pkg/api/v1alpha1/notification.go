package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NotificationType says what kind of receiver a Notification has.
type NotificationType string

// The kinds of receiver.
const (
	NotifySlack        NotificationType = "slack"
	NotifyTeams        NotificationType = "teams"
	NotifyWebhook      NotificationType = "webhook"
	NotifyCommitStatus NotificationType = "commitStatus"
)

// NotificationTypes returns every kind of receiver.
func NotificationTypes() []NotificationType {
	return []NotificationType{NotifySlack, NotifyTeams, NotifyWebhook, NotifyCommitStatus}
}

// NotificationEvent is something that a receiver can be told of.
type NotificationEvent string

// The events.
const (
	// EventFailed: an app does not render, apply or work, a rollout halts, or a repo has a mistake.
	EventFailed NotificationEvent = "failed"
	// EventHalted: a rollout halts, or rolls back by itself.
	EventHalted NotificationEvent = "halted"
	// EventApproval: a wave or a plan waits for a person.
	EventApproval NotificationEvent = "approval"
	// EventHeld: apps are kept as they are, for a mistake or because the control repo is not followed.
	EventHeld      NotificationEvent = "held"
	EventOffline   NotificationEvent = "offline"
	EventDrifted   NotificationEvent = "drifted"
	EventSuspended NotificationEvent = "suspended"
	EventPinned    NotificationEvent = "pinned"
	// EventComplete: a rollout has reached every wave.
	EventComplete NotificationEvent = "complete"
	// EventTest is only ever sent by `hubward notifications test`.
	EventTest NotificationEvent = "test"
)

// DefaultNotificationEvents returns the events that need a person.
func DefaultNotificationEvents() []NotificationEvent {
	return []NotificationEvent{EventFailed, EventHalted, EventApproval, EventHeld, EventOffline}
}

// NotificationEvents returns every event that a Notification can name.
func NotificationEvents() []NotificationEvent {
	return append(DefaultNotificationEvents(), EventDrifted, EventSuspended, EventPinned, EventComplete)
}

// Forge is a kind of git host.
type Forge string

// The kinds of git host. Forgejo counts as Gitea.
const (
	ForgeGitHub Forge = "github"
	ForgeGitLab Forge = "gitlab"
	ForgeGitea  Forge = "gitea"
)

// Forges returns every kind of git host.
func Forges() []Forge { return []Forge{ForgeGitHub, ForgeGitLab, ForgeGitea} }

// Notification is one receiver of messages, or of commit statuses.
type Notification struct {
	Name string           `json:"name"`
	Type NotificationType `json:"type"`
	// SecretRef has the address and the keys. A commitStatus uses each repo's own credentials without it.
	SecretRef *SecretRef `json:"secretRef,omitempty"`
	// Events are not for a commitStatus. Default: failed, halted, approval, held and offline.
	Events []NotificationEvent `json:"events,omitempty"`
	// Clusters matches the keys of a cluster in the cluster map. Default: every cluster.
	Clusters *metav1.LabelSelector `json:"clusters,omitempty"`
	// Forge is for a commitStatus. Default: what the repo's server says of itself.
	Forge Forge `json:"forge,omitempty"`
	// Repos, for a commitStatus, are globs for the repos to mark. One that starts with ! denies. Default: all that have credentials.
	Repos []string `json:"repos,omitempty"`
}

// SecretRef names a Secret in the principal's namespace.
type SecretRef struct {
	Name string `json:"name"`
}

// Notice is what a receiver is told. It is the data of a webhook's CloudEvent.
type Notice struct {
	// Incident is the same for the messages about one cause, and for the one that says that it has Ended.
	Incident string            `json:"incident"`
	Event    NotificationEvent `json:"event"`
	Ended    bool              `json:"ended,omitempty"`
	Title    string            `json:"title"`
	Message  string            `json:"message,omitempty"`
	Commit   *Commit           `json:"commit,omitempty"`
	// Project is set for a Project's receiver.
	Project string `json:"project,omitempty"`
	AppSet  string `json:"appSet,omitempty"`
	// Apps and Clusters have the first few of AppCount and ClusterCount names.
	Apps         []string `json:"apps,omitempty"`
	AppCount     int      `json:"appCount,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	ClusterCount int      `json:"clusterCount,omitempty"`
	// Link leads to the web page.
	Link string `json:"link"`
}

// NotificationTest is the body of a request to send a test message, and the answer once that has been taken.
type NotificationTest struct {
	Name string `json:"name"`
	// Project is empty for a notification of hubward.yaml.
	Project string `json:"project,omitempty"`
}
