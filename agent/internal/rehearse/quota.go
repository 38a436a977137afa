package rehearse

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// fewNamespaces is how many are asked for their quotas one by one, rather than the whole cluster.
const fewNamespaces = 4

// podOwners are the built-in kinds whose deletion takes pods away.
var podOwners = []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Pod"}

// checkQuotas judges all that the change adds to each namespace together. The passes have ended.
func (r *rehearsal) checkQuotas(ctx context.Context) {
	budgets := r.accounts()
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
			err = r.complete(ctx, namespace, b)
		}
		if len(b.quotas) > 0 || err != nil {
			b.spend(err)
		}
	}
}

// account is a namespace's budget, and the writes that draw on it.
type account struct {
	budget
	writes []*outcome
	// veiled are the apps whose real writes ask for other amounts than the blind ones.
	veiled map[*app]bool
}

// accounts returns one for each namespace that would get more of anything.
func (r *rehearsal) accounts() map[string]*account {
	all := map[string]*account{}
	for _, a := range r.apps {
		for key, o := range a.outcomes {
			if all[key.Namespace] == nil {
				requoted := slices.Contains(r.altered.quotas, key.Namespace)
				all[key.Namespace] = &account{
					budget: budget{growth: amounts{}, requoted: requoted, unsettled: requoted, pruned: map[schema.GroupKind]bool{}}, veiled: map[*app]bool{},
				}
			}
			switch b := all[key.Namespace]; {
			case o.change == v1alpha1.PlannedPrune:
				b.pruned[key.GroupKind()], b.unsettled = true, b.unsettled || slices.Contains(podOwners, key.Kind) || o.ref.IsCustom()
			case key.action != plan.Apply:
			case a.unlike.demand:
				b.veiled[a] = true
			case o.change != "" && !o.isRefused():
				b.writes, b.discreet = append(b.writes, o), b.discreet || r.original(a.name).IsSensitive()
			}
		}
	}
	maps.DeleteFunc(all, func(namespace string, b *account) bool {
		return namespace == "" || len(b.veiled) == 0 && !slices.ContainsFunc(b.writes, func(o *outcome) bool { return o.makesPods() || o.usage.grows() })
	})
	return all
}

func (o *outcome) makesPods() bool { return o.demand != nil && o.demand.makesPods }

// complete reads what else decides how much the writes ask for.
func (r *rehearsal) complete(ctx context.Context, namespace string, b *account) error {
	list := func(resource string) (*metav1.PartialObjectMetadataList, error) {
		return r.Cluster.Own.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
	}
	if slices.ContainsFunc(b.writes, (*outcome).makesPods) {
		ranges, err := list("limitranges")
		b.hasDefaults = err != nil || len(ranges.Items) > 0
	}
	if !slices.ContainsFunc(b.writes, func(o *outcome) bool { return len(o.usage.claims) > 0 }) {
		return nil
	}
	claims, err := list("persistentvolumeclaims")
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for i := range claims.Items {
		present[claims.Items[i].Name] = true
	}
	for _, o := range b.writes {
		if o.ref.Is(claimKind) {
			present[o.ref.Name] = true
		}
	}
	for _, o := range b.writes {
		o.usage.claim(present)
	}
	return nil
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

// addUp counts an object once, however many apps have it.
func (b *account) addUp() {
	counted := map[manifest.Key]bool{}
	for _, o := range b.writes {
		if counted[o.ref.Key()] {
			continue
		}
		counted[o.ref.Key()] = true
		if b.growth.add(o.usage.growth); o.demand != nil {
			b.growth.add(o.demand.growth)
		}
	}
}

func (sum amounts) add(more amounts) {
	for name, amount := range more {
		sum[name] += amount
	}
}

// sharesALimit reports whether another write adds to something that this one does. If not, its dry run has told all.
func (b *account) sharesALimit(o *outcome) bool {
	for name, amount := range o.usage.growth {
		if amount > 0 && b.growth[name] > amount {
			return true
		}
	}
	return false
}

// spend gives the writes their verdicts. Unread is why the quotas are not known, if they are not.
func (b *account) spend(unread error) {
	for a := range b.veiled {
		a.find(nil, &verdict{
			cause: v1alpha1.CauseSecrets, message: "whether it fits the quotas depends on what it reads from the cluster, which is not shown for unmerged content",
		})
	}
	b.addUp()
	for _, o := range b.writes {
		switch {
		case o.verdict != nil:
		case unread == nil:
			o.verdict = b.judgeWrite(o)
		case o.makesPods() || b.sharesALimit(o):
			cause, _ := classify(unread)
			o.verdict = &verdict{cause: cause, message: "whether the change fits the quotas is not known: " + unread.Error()}
		}
	}
}

// judgeWrite returns the graver of the verdicts on an object and on its pods.
func (b *budget) judgeWrite(o *outcome) *verdict {
	own := b.judgeObject(o.ref.Key().GroupKind(), o.usage)
	if !o.makesPods() {
		return own
	} else if pods := b.judge(o.demand); own == nil || pods != nil && pods.refuses {
		return pods
	}
	return own
}
