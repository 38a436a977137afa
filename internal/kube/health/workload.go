package health

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// podCounts are how far a workload has got.
type podCounts struct {
	// wanted is how many pods it should have, and due how many of them its controller brings to the present revision.
	wanted, due                 int64
	present, updated, available int64
}

func replicaCounts(workload *unstructured.Unstructured) podCounts {
	wanted, given, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	if !given {
		wanted = 1
	}
	return podCounts{
		wanted: wanted, due: wanted, present: countAt(workload, "status", "replicas"),
		updated: countAt(workload, "status", "updatedReplicas"), available: countAt(workload, "status", "availableReplicas"),
	}
}

// judge is the verdict on a workload with these counts.
func (c podCounts) judge(workload *unstructured.Unstructured) Verdict {
	var lack string
	switch {
	case countAt(workload, "status", "observedGeneration") == 0 && (workload.GetGeneration() > 0 || c.present == 0):
		lack = "its controller has not seen it yet"
	case c.updated < c.due:
		lack = fmt.Sprintf("%d of %d pods updated", c.updated, c.due)
	case c.available < c.wanted:
		lack = fmt.Sprintf("%d of %d pods available", c.available, c.wanted)
	case c.present > c.wanted:
		lack = fmt.Sprintf("%d pods where %d should be, as old ones go only once the new are available", c.present, c.wanted)
	default:
		return healthy
	}
	return waitingf("%s", lack+creationFailure(workload))
}

// creationFailure says why pods cannot be made, as when a quota is used up, as the end of a sentence.
func creationFailure(workload *unstructured.Unstructured) string {
	if failure := condition(workload, "ReplicaFailure"); failure["status"] == "True" {
		return withCause("; ReplicaFailure", failure["message"])
	}
	return ""
}

func ofDeployment(deployment *unstructured.Unstructured) Verdict {
	counts, failure := replicaCounts(deployment), creationFailure(deployment)
	// Recreate keeps the condition of the revision before until that one's pods have gone.
	outdated := stringAt(deployment, "spec", "strategy", "type") == "Recreate" && counts.updated == 0 && counts.present > 0 && failure == ""
	if condition(deployment, "Progressing")["reason"] == "ProgressDeadlineExceeded" && !outdated {
		return verdict(v1alpha1.HealthDegraded, "Progress deadline exceeded"+failure)
	}
	judged := counts.judge(deployment)
	if paused, _, _ := unstructured.NestedBool(deployment.Object, "spec", "paused"); paused && judged.Health != v1alpha1.HealthHealthy {
		judged = waitingf("it is paused, with %s", judged.Message)
		judged.Paused = true
	}
	return judged
}

func ofStatefulSet(set *unstructured.Unstructured) Verdict {
	counts := replicaCounts(set)
	if countAt(set, "spec", "minReadySeconds") == 0 {
		counts.available = countAt(set, "status", "readyReplicas")
	}
	if counts.due -= countAt(set, "spec", "updateStrategy", "rollingUpdate", "partition"); updatesOnDelete(set) {
		counts.due = 0
	}
	return counts.judge(set)
}

func ofDaemonSet(set *unstructured.Unstructured) Verdict {
	wanted := countAt(set, "status", "desiredNumberScheduled")
	counts := podCounts{
		wanted: wanted, due: wanted, present: min(wanted, countAt(set, "status", "currentNumberScheduled")),
		updated: countAt(set, "status", "updatedNumberScheduled"), available: countAt(set, "status", "numberAvailable"),
	}
	if updatesOnDelete(set) {
		counts.due = 0
	}
	return counts.judge(set)
}

// updatesOnDelete reports whether replacing the pods is left to someone else.
func updatesOnDelete(set *unstructured.Unstructured) bool {
	return stringAt(set, "spec", "updateStrategy", "type") == "OnDelete"
}

func ofReplicaSet(set *unstructured.Unstructured) Verdict {
	counts := replicaCounts(set)
	counts.due = 0
	return counts.judge(set)
}

func ofJob(job *unstructured.Unstructured) Verdict {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	switch failed := condition(job, "Failed"); {
	case failed["status"] == "True":
		return verdict(v1alpha1.HealthDegraded, withCause("Job Failed", failed["reason"], failed["message"]))
	case condition(job, "Complete")["status"] == "True":
		return healthy
	case suspended || condition(job, "Suspended")["status"] == "True":
		return Verdict{Health: v1alpha1.HealthProgressing, Message: "Job is suspended", Paused: true}
	case stringAt(job, "status", "startTime") == "":
		return waitingf("Job not started")
	}
	return waitingf("Job in progress: %d active, %d succeeded, %d failed",
		countAt(job, "status", "active"), countAt(job, "status", "succeeded"), countAt(job, "status", "failed"))
}
