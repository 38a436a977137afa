package hubstatus

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// writeEvents tells of what the stored status does not have yet. Their names make a second try harmless.
func (w *writer) writeEvents(ctx context.Context, record *v1alpha1.AppSetState, rollout *v1alpha1.RolloutStatus) error {
	if rollout == nil {
		return nil
	}
	var told int64
	if before := record.Status.Rollout; before != nil && len(before.History) > 0 {
		told = before.History[len(before.History)-1].Serial
	}
	for _, happened := range rollout.History {
		if happened.Serial <= told {
			continue
		}
		kubeEvent := &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%.200s.%x", record.Name, happened.Serial)},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: v1alpha1.APIVersion, Kind: "AppSetState", Namespace: record.Namespace, Name: record.Name, UID: record.UID,
			},
			Type: corev1.EventTypeNormal, Reason: happened.Reason, Message: happened.Message,
			Source: corev1.EventSource{Component: fieldManager}, Count: 1, FirstTimestamp: happened.At, LastTimestamp: happened.At,
		}
		if happened.By != "" {
			kubeEvent.Message += " (by " + happened.By + ")"
		}
		if happened.Reason == "Halted" || happened.Reason == "RolledBack" || happened.Reason == "Refused" {
			kubeEvent.Type = corev1.EventTypeWarning
		}
		_, err := w.Hub.Kube.CoreV1().Events(record.Namespace).Create(ctx, kubeEvent, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}
