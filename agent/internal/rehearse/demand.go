package rehearse

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// A quota judges a workload's pods only once its controller makes them, so no dry run tells. This works it out.

// amounts are thousandths, by the names that a quota has for them.
type amounts map[corev1.ResourceName]float64

// demand is what a change to a workload asks of the quotas.
type demand struct {
	// growth is for all of its pods together, and pod for one new one.
	growth, pod amounts
	// unset has what some container leaves out, and a quota that counts it insists on.
	unset []corev1.ResourceName
	// makesPods says that some are new, surges that one is made before an old one goes, and uncounted that their number is not known.
	makesPods, surges, uncounted bool
}

// demandOf returns nil for an object without pods. Before is nil for a new one.
func demandOf(before, after *unstructured.Unstructured, change v1alpha1.PlannedAction) *demand {
	if !hasPods(after) || before == nil && change != v1alpha1.PlannedCreate {
		return nil
	}
	d := &demand{growth: amounts{}}
	d.pod, d.unset = costOf(after)
	had, has, old := int64(0), podsOf(after), d.pod
	if before != nil {
		had = podsOf(before)
	}
	if change == v1alpha1.PlannedRestart {
		old, _ = costOf(before)
	}
	for name, amount := range d.pod {
		d.growth[name] = float64(has) * amount
	}
	for name, amount := range old {
		d.growth[name] -= float64(had) * amount
	}
	kind := after.GroupVersionKind().GroupKind()
	d.uncounted = kind == daemonSetKind && before == nil
	d.makesPods = change == v1alpha1.PlannedRestart || has > had || d.uncounted
	surge := field(after, "spec", "strategy", "rollingUpdate", "maxSurge")
	d.surges = change == v1alpha1.PlannedRestart && kind == deploymentKind && surge != nil && surge != int64(0) && surge != "0%"
	return d
}

func podsOf(object *unstructured.Unstructured) int64 {
	switch object.GroupVersionKind().GroupKind() {
	case daemonSetKind:
		return number(object, 0, "status", "desiredNumberScheduled")
	case state.JobKind:
		if field(object, "spec", "suspend") == true {
			return 0
		}
		parallel := number(object, 1, "spec", "parallelism")
		return min(parallel, number(object, parallel, "spec", "completions"))
	}
	return number(object, 1, "spec", "replicas")
}

// costOf returns what one of a workload's pods counts for: its containers and sidecars, or its largest init container.
func costOf(workload *unstructured.Unstructured) (cost amounts, unset []corev1.ResourceName) {
	return costOfPod(field(workload, "spec", "template", "spec"))
}

func costOfPod(spec any) (cost amounts, unset []corev1.ResourceName) {
	var pod corev1.PodSpec
	members, _ := spec.(map[string]any)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(members, &pod) // What a custom kind spells otherwise is not counted.
	cost = amounts{corev1.ResourcePods: one, "count/pods": one}
	peak := amounts{}
	for i, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		own := amountsOf(container.Resources)
		for _, name := range []corev1.ResourceName{"cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"} {
			if _, set := own[name]; !set && pod.Resources == nil && !slices.Contains(unset, name) {
				unset = append(unset, name)
			}
		}
		for name, amount := range own {
			if i < len(pod.InitContainers) && container.RestartPolicy == nil {
				peak[name] = max(peak[name], cost[name]+amount)
			} else {
				cost[name] += amount
			}
		}
	}
	for name, amount := range peak {
		cost[name] = max(cost[name], amount)
	}
	if pod.Resources != nil {
		maps.Copy(cost, amountsOf(*pod.Resources))
	}
	return cost, unset
}

// amountsOf takes a limit for the request where there is none, as a pod's defaults do.
func amountsOf(resources corev1.ResourceRequirements) amounts {
	all := amounts{}
	for name, quantity := range resources.Limits {
		amount := float64(quantity.MilliValue())
		all["limits."+name], all["requests."+name], all[name] = amount, amount, amount
	}
	for name, quantity := range resources.Requests {
		amount := float64(quantity.MilliValue())
		all["requests."+name], all[name] = amount, amount
	}
	return all
}

// budget is a namespace's quotas, and what the whole change asks of them.
type budget struct {
	quotas []corev1.ResourceQuota
	growth amounts
	// hasDefaults says that a LimitRange may fill in what containers leave out.
	hasDefaults bool
	// unsettled says that the change alters a quota, or prunes something that may make room for pods.
	unsettled bool
	// requoted says that it alters a quota, and pruned which kinds it prunes.
	requoted bool
	pruned   map[schema.GroupKind]bool
	// discreet leaves the numbers out.
	discreet bool
}

// judge returns the first reason why a workload's pods would be refused, or else may be.
func (b *budget) judge(d *demand) *verdict {
	return b.first(func(quota *corev1.ResourceQuota, name corev1.ResourceName) *verdict {
		return b.judgeOne(d, quota, name)
	})
}

// first returns the first refusal by any limit of any quota, or else the first other verdict.
func (b *budget) first(judge func(*corev1.ResourceQuota, corev1.ResourceName) *verdict) (found *verdict) {
	for i := range b.quotas {
		quota := &b.quotas[i]
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			if v := judge(quota, name); v != nil && v.refuses {
				return v
			} else if found == nil {
				found = v
			}
		}
	}
	return found
}

func (b *budget) judgeOne(d *demand, quota *corev1.ResourceQuota, name corev1.ResourceName) *verdict {
	unknown := func(why string) *verdict {
		return &verdict{cause: v1alpha1.CauseQuota, message: fmt.Sprintf("whether its pods fit %s of quota %s is not known: %s", name, quota.Name, why)}
	}
	room, counted := roomIn(quota, name)
	unset := slices.Contains(d.unset, name)
	over := d.growth[name] > 0 && b.growth[name] > room
	switch {
	case !d.makesPods || !unset && d.pod[name] == 0:
		return nil
	case !unset && !over && !d.uncounted && counted:
		if d.surges && b.growth[name]+d.pod[name] > room {
			return &verdict{cause: v1alpha1.CauseQuota, warns: true, message: fmt.Sprintf("quota %s has no %s to spare for the extra pod of a rolling update, which may stall", quota.Name, name)}
		}
		return nil
	case b.unsettled:
		return unknown("the change also alters a quota there, or prunes what may make room")
	case isScoped(quota):
		return unknown("it counts only some pods")
	case unset && b.hasDefaults:
		return unknown("a LimitRange may fill in what its containers leave out")
	case unset:
		return &verdict{cause: v1alpha1.CauseQuota, refuses: true, message: fmt.Sprintf("its pods would be refused: quota %s has each container set %s", quota.Name, name)}
	case !counted:
		return unknown("the cluster has not counted what is used")
	case !over:
		return unknown("their number depends on the nodes")
	}
	return &verdict{cause: v1alpha1.CauseQuota, refuses: true, message: "the API server would take it, but its pods would exceed " + b.excess(quota, name)}
}

func isScoped(quota *corev1.ResourceQuota) bool {
	return len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil
}

func roomIn(quota *corev1.ResourceQuota, name corev1.ResourceName) (room float64, counted bool) {
	hard := quota.Spec.Hard[name]
	used, counted := quota.Status.Used[name]
	return thousandths(hard) - thousandths(used), counted
}

// thousandths is exact for fractions, and does not overflow for petabytes.
func thousandths(quantity resource.Quantity) float64 {
	if quantity.Value() > resource.MaxMilliValue {
		return float64(quantity.Value()) * one
	}
	return float64(quantity.MilliValue())
}

// excess names a limit, and says by how much the change is over it.
func (b *budget) excess(quota *corev1.ResourceQuota, name corev1.ResourceName) string {
	text := fmt.Sprintf("quota %s for %s", quota.Name, name)
	if b.discreet {
		return text
	}
	hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
	needed := resource.NewQuantity(int64(b.growth[name]/one), hard.Format)
	if strings.HasSuffix(string(name), "cpu") {
		needed = resource.NewMilliQuantity(int64(b.growth[name]), resource.DecimalSI)
	}
	return fmt.Sprintf("%s: the change needs %s more, and %s of %s is used now", text, needed, &used, &hard)
}
