package health

import (
	"cmp"
	"strings"

	"github.com/hubward/hubward/internal/kube/mask"
)

// stockPhrases have nothing of an object but counts: not even a pod's name, which ends in a hash of its template.
var stockPhrases = mask.NewPhrases(
	`it is being deleted`, `its controller has not seen it yet`, `its controller has seen generation \d+, not yet \d+`, noStatus,
	`\d+ of \d+ (?:pods updated|pods available|nodes are available|replicas are ready)`,
	`\d+ pods where \d+ should be, as old ones go only once the new are available`, `it is paused`, `Progress deadline exceeded`,
	`Job (?:Failed|is suspended|not started|in progress: \d+ active, \d+ succeeded, \d+ failed)`,
	`Pod (?:has not started|has not finished|is not ready)`, `it has failed`, `it waits for a node`, `cannot start`, `exit code \d{1,3}\b`,
	`it is of an earlier revision and blocks the rollout`, `it is not bound`, `it has lost its volume`, `its load balancer has no address yet`,
	`not available`, `exceeded quota`, `ReplicaFailure`, `BackoffLimitExceeded`, `DeadlineExceeded`, `CrashLoopBackOff`, `OOMKilled`, `Evicted`,
	`Unschedulable`, `CreateContainer(?:Config)?Error`, `RunContainerError`, `StartError`,
	strings.Join(pullReasons, "|"), strings.Join(hopelessReasons, "|"),
)

// Gist returns what can be said of a verdict on an object whose values are secret, since its status may quote any of them.
// It is the message itself if that says no more.
func (v Verdict) Gist() string {
	if v.Message == "" {
		return ""
	}
	return cmp.Or(strings.Join(stockPhrases.In(v.Message), ", "), "it is "+strings.ToLower(string(v.Health)))
}
