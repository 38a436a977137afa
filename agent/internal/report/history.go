package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// History returns an app's past or, for no name, the hand edits that were undone in any app.
func History(c *model.Cluster, name string) *resourceproxy.HistoryReply {
	reply := new(resourceproxy.HistoryReply)
	if history := c.HistoryOf(name); history != nil {
		reply.Revisions, reply.Repairs = revisions(c.Apps[name], history.Revisions), repairs(name, history.Repairs)
	} else if name == "" {
		for _, a := range c.Apps {
			reply.Repairs = append(reply.Repairs, repairs(a.Name, a.Repairs())...)
		}
		slices.SortStableFunc(reply.Repairs, func(a, b v1alpha1.HistoryEntry) int { return b.At.Compare(a.At.Time) })
		reply.Repairs = reply.Repairs[:min(len(reply.Repairs), limit.HistoryEntries)]
	}
	return reply
}

// revisions takes a nil app for one that has gone.
func revisions(a *model.App, stored []state.Revision) (all []v1alpha1.Revision) {
	for _, one := range slices.Backward(stored[max(0, len(stored)-limit.HistoryRevisions):]) {
		revision := v1alpha1.Revision{
			ID: one.ID.String(), Digest: one.Digest.String(), At: metav1.NewTime(one.At), Commit: one.Commit, Cause: one.Cause, Change: one.Change,
			Outcome: one.Outcome, Message: one.Message, Project: one.Project,
			Current: a != nil && len(all) == 0 && !one.Removal, Kept: a != nil && a.Keeps(one.Ref()),
		}
		if one.Outcome == v1alpha1.OutcomePending && len(all) > 0 {
			revision.Outcome = v1alpha1.OutcomeSuperseded
		}
		if one.Removal && one.Outcome != v1alpha1.OutcomeRemoved {
			revision.Cause = strings.TrimSuffix("the app's removal; "+one.Cause, "; ")
		}
		all = append(all, revision)
	}
	return all
}

func repairs(app string, stored []state.Repair) (all []v1alpha1.HistoryEntry) {
	for _, one := range slices.Backward(stored) {
		message := "undid an edit of " + one.Object
		if one.Deleted {
			message = "undid the deletion of " + one.Object
		}
		if len(one.Fields) > 0 {
			message += ": " + strings.Join(one.Fields, ", ")
		}
		if one.MoreFields {
			message += " and more"
		}
		if one.Others {
			message += ", and changes to other objects"
		}
		if one.Count > 1 {
			message += fmt.Sprintf(" (%d times)", one.Count)
		}
		all = append(all, v1alpha1.HistoryEntry{
			At: metav1.NewTime(one.At), Kind: v1alpha1.EntryRepair, By: one.By, Message: message, Apps: []string{app}, Projects: []string{one.Project},
		})
	}
	return all
}

// random is a character of the names that Kubernetes makes.
const random = `[bcdfghjklmnpqrstvwxz2456789]`

// podMakers say how each kind of workload names its pods.
var podMakers = []struct {
	group, kind string
	name        *regexp.Regexp
}{
	{"apps", "Deployment", regexp.MustCompile(`^(.+)-` + random + `{6,10}-` + random + `{5}$`)},
	{"apps", "StatefulSet", regexp.MustCompile(`^(.+)-\d+$`)},
	{"apps", "DaemonSet", regexp.MustCompile(`^(.+)-` + random + `{5}$`)},
	{"batch", "Job", regexp.MustCompile(`^(.+)-` + random + `{5}$`)},
	{"batch", "CronJob", regexp.MustCompile(`^(.+)-\d{8,}-` + random + `{5}$`)},
}

// Owner returns the app that has an object, or the workload that a pod is named after.
func Owner(c *model.Cluster, object manifest.Key) resourceproxy.Owner {
	candidates := []manifest.Key{object}
	for _, maker := range podMakers {
		if match := maker.name.FindStringSubmatch(object.Name); match != nil && object.Group == "" && object.Kind == "Pod" {
			candidates = append(candidates, manifest.Key{Group: maker.group, Kind: maker.kind, Namespace: object.Namespace, Name: match[1]})
		}
	}
	for _, key := range candidates {
		if claims := c.Claims.On(key); len(claims) > 0 {
			a := c.Apps[claims[0].App]
			return resourceproxy.Owner{App: a.Name, Namespace: a.Public(object.Namespace), Name: a.Public(object.Name)}
		}
	}
	return resourceproxy.Owner{}
}
