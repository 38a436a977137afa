package hubstatus

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/summary"
)

const (
	// annotationLabels is the digest of the labels that were copied from the cluster map.
	annotationLabels = "hubward.io/map-labels"
	versionBytes     = 64
)

// writeCluster makes the first write that a Cluster object needs. Seeing it come back prompts the next.
func (w *writer) writeCluster(ctx context.Context, name string) error {
	view := w.view()
	record, recorded := w.Caches.Clusters.Get(name)
	if view.State.Cluster(name) != nil {
		labels := validLabels(view.Keys(name))
		// Marshalling a map of strings cannot fail, and sorts the keys.
		encoded, _ := json.Marshal(labels)
		if mark := digest.Of(encoded).Short(); !recorded || record.Annotations[annotationLabels] != mark {
			return w.applyLabels(ctx, name, labels, mark)
		}
	}
	if !recorded {
		return nil
	}

	cluster := view.Cluster(name, nil)
	if !cluster.Listed && record.Annotations[annotationLabels] != "" && equality.Semantic.DeepEqual(record.Spec, v1alpha1.ClusterSpec{}) {
		// It was made for a name in the map, which left before any agent joined under it.
		return w.write(ctx, func() error {
			return w.Hub.Clusters.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(record.ResourceVersion))
		})
	}

	next := record.DeepCopy()
	if !cluster.Listed && record.Annotations[annotationLabels] != "" {
		dropSecretLabels(next.Labels)
	}
	w.tendRequests(view.State, next, time.Now())
	if len(next.Spec.Approvals) > 0 {
		w.review[name] = true
	}
	if !equality.Semantic.DeepEqual(next.Spec, record.Spec) || len(next.Labels) < len(record.Labels) {
		return w.write(ctx, func() error {
			_, err := w.Hub.Clusters.Update(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
			return err
		})
	}

	if w.Roster.Get(name) == nil && w.Roster.Reconnecting(name, time.Now()) {
		// After a restart the whole fleet is about to come back, and need not be written twice.
		w.review[name] = true
		return nil
	}
	if next.Status = clusterStatus(cluster, record.Status); equality.Semantic.DeepEqual(next.Status, record.Status) {
		return nil
	}
	return w.write(ctx, func() error {
		_, err := w.Hub.Clusters.UpdateStatus(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
}

// dropSecretLabels is for a cluster that left the map while an earlier release still copied every key.
func dropSecretLabels(labels map[string]string) {
	keys := map[string]any{}
	for key, value := range labels {
		keys[key] = value
	}
	shown := mask.Document(keys)
	maps.DeleteFunc(labels, func(key, value string) bool { return shown[key] != value })
}

// validLabels has no masked key, since a label's value cannot have the placeholder in it.
func validLabels(keys map[string]string) map[string]string {
	labels := map[string]string{}
	for key, value := range keys {
		if len(validation.IsQualifiedName(key)) == 0 && len(validation.IsValidLabelValue(value)) == 0 {
			labels[key] = value
		}
	}
	return labels
}

// applyLabels creates the object if need be. Applying drops the labels that the map has lost, and no others.
func (w *writer) applyLabels(ctx context.Context, name string, labels map[string]string, mark string) error {
	patch, err := json.Marshal(&v1alpha1.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: map[string]string{annotationLabels: mark}},
	})
	if err != nil {
		return err
	}
	return w.write(ctx, func() error {
		_, err := w.Hub.Clusters.Patch(ctx, name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
		return err
	})
}

func clusterStatus(cluster *summary.Cluster, before v1alpha1.ClusterStatus) v1alpha1.ClusterStatus {
	status := v1alpha1.ClusterStatus{
		Connection: cluster.Connection, Since: before.Since,
		Commit: cluster.Commit, RunningCommit: cluster.RunningCommit, ShortCommit: digest.ShortCommit(cluster.RunningCommit),
		AgentVersion:      limit.Clip(cluster.AgentVersion, versionBytes),
		KubernetesVersion: limit.Clip(cluster.KubernetesVersion, versionBytes),
		Apps:              cluster.Counts, Plans: len(cluster.Plans) - cluster.ApprovedPlans(), ApprovedPlans: cluster.ApprovedPlans(),
		Suspension: cluster.Suspension, Message: limit.Clip(cluster.Message, limit.MessageBytes),
	}
	if status.Connection != before.Connection {
		status.Since = new(metav1.NewTime(time.Now().Truncate(time.Second)))
	}
	if !cluster.Heard && cluster.Connection != v1alpha1.ConnectionNotJoined && cluster.Commit != "" {
		// The last counts say more than zeros would, but nobody vouches for the health.
		status.Apps, status.Failures = before.Apps, before.Failures
		status.Apps.Healthy = 0
		status.Plans = max(before.Plans+before.ApprovedPlans-status.ApprovedPlans, 0)
		return status
	}
	for i := range cluster.All {
		if app := &cluster.All[i]; app.Verdict.NeedsAttention() && len(status.Failures) < listedFailures {
			status.Failures = append(status.Failures, v1alpha1.AppFailure{App: app.Name, Message: limit.Clip(app.Verdict.Message, limit.MessageBytes)})
		}
	}
	return status
}
