package rehearse

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// fewNamespaces is how many are asked for their quotas one by one, rather than the whole cluster.
const fewNamespaces = 4

// podOwners are the built-in kinds whose deletion takes pods away.
var podOwners = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"}

// checkQuotas judges the pods that the changed workloads would have. The passes have ended.
func (r *rehearsal) checkQuotas(ctx context.Context) {
	budgets := r.budgets()
	var all []corev1.ResourceQuota
	listed := false
	if len(budgets) > fewNamespaces {
		var err error
		all, err = r.listQuotas(ctx, metav1.NamespaceAll)
		listed = err == nil
	}
	for namespace, b := range budgets {
		var err error
		if b.quotas = slices.DeleteFunc(slices.Clone(all), func(quota corev1.ResourceQuota) bool { return quota.Namespace != namespace }); !listed {
			b.quotas, err = r.listQuotas(ctx, namespace)
		}
		if len(b.quotas) > 0 {
			ranges, err := r.Cluster.Own.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("limitranges")).Namespace(namespace).List(ctx, metav1.ListOptions{})
			b.hasDefaults = err != nil || len(ranges.Items) > 0
		}
		if len(b.quotas) > 0 || err != nil {
			r.spend(namespace, b, err)
		}
	}
}

// budgets returns one for each namespace that would get new pods.
func (r *rehearsal) budgets() map[string]*budget {
	all, wanted := map[string]*budget{}, map[string]*budget{}
	for _, a := range r.apps {
		for _, o := range a.outcomes {
			namespace := o.ref.Namespace
			if all[namespace] == nil {
				all[namespace] = &budget{growth: amounts{}, unsettled: slices.Contains(r.altered.quotas, namespace)}
			}
			b := all[namespace]
			b.unsettled = b.unsettled || o.change == v1alpha1.PlannedPrune && (slices.Contains(podOwners, o.ref.Kind) || o.ref.IsCustom())
			if o.demand != nil && o.demand.makesPods || a.unlike.demand && namespace != "" {
				wanted[namespace] = b
			}
			if o.demand == nil || a.unlike.demand {
				continue
			}
			b.discreet = b.discreet || r.original(a.name).IsSensitive()
			for name, amount := range o.demand.growth {
				b.growth[name] += amount
			}
		}
	}
	return wanted
}

// listQuotas reads with the agent's own rights, as its other safeguards do.
func (r *rehearsal) listQuotas(ctx context.Context, namespace string) ([]corev1.ResourceQuota, error) {
	list, err := r.Cluster.Own.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("resourcequotas")).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var quotas corev1.ResourceQuotaList
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &quotas)
	return quotas.Items, err
}

// spend gives the namespace's workloads their verdicts. Unread is why its quotas are not known, if they are not.
func (r *rehearsal) spend(namespace string, b *budget, unread error) {
	for _, a := range r.apps {
		for key, o := range a.outcomes {
			switch {
			case key.Namespace != namespace || key.action != plan.Apply:
			case a.unlike.demand:
				a.NotChecked = append(a.NotChecked, v1alpha1.Finding{
					Cause: v1alpha1.CauseSecrets, Message: "whether its pods fit the quotas depends on what it reads from the cluster, which is not shown for unmerged content",
				})
			case o.demand == nil || !o.demand.makesPods || o.verdict != nil:
			case unread != nil:
				cause, _ := classify(unread)
				o.verdict = &verdict{cause: cause, message: "whether its pods fit the quotas is not known: " + unread.Error()}
			default:
				o.verdict = b.judge(o.demand)
			}
		}
	}
}
