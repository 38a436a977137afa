package reconcile

import (
	"testing"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func ofTeam(project string, permit v1alpha1.Permit) option {
	return func(s *appspec.Spec) { s.App.Spec.Project, s.Isolated, s.Permit = project, true, &permit }
}

func TestAProjectsAppTakesNothingOfAnotherProject(t *testing.T) {
	w := newWorld(t)
	everywhere := v1alpha1.Permit{Namespaces: []string{"*"}}
	w.set("platform", configMap("platform", "1"))
	w.set("greedy", configMap("platform", "1")+configMap("greedy", "1"), ofTeam("shop", everywhere))
	w.set("one", configMap("shared", "1"), ofTeam("pay", everywhere))
	w.set("two", configMap("shared", "1"), ofTeam("pay", everywhere))
	w.commit()
	w.waitApp("greedy", v1alpha1.SyncFailed, "also has ConfigMap "+w.ns+"/platform")
	for _, name := range []string{"platform", "one", "two"} {
		w.waitApp(name, v1alpha1.SyncApplied)
	}
	w.requireAbsent("cm/greedy")

	// Under the name of the platform's app, the team would prune what it may not touch.
	w.remove("greedy")
	noConfigMaps := everywhere
	noConfigMaps.NamespacedKinds.Deny = []v1alpha1.KindPattern{{Kind: "ConfigMap"}}
	w.set("platform", deployment("web", "1", "web:1"), ofTeam("shop", noConfigMaps))
	w.commit()
	w.waitApp("platform", v1alpha1.SyncFailed, "which project shop may not touch")
	w.get("cm/platform")
}

func TestAHoldOnAProjectKeepsOnlyItsApps(t *testing.T) {
	w := newWorld(t)
	w.setMany("stays", "goes")
	w.set("team", configMap("team", "1"), ofTeam("pay", v1alpha1.Permit{Namespaces: []string{w.ns}}))
	w.converge()
	w.remove("goes", "team")
	w.next.Holds = []event.Hold{{Project: "pay", OnlyProject: true, Permit: &v1alpha1.Permit{Namespaces: []string{"elsewhere"}}, Reason: "broken"}}
	w.commit()
	w.waitStatus("only the platform's app to go", func(status *event.Status) bool {
		return appOf(status, "goes").Name == "" && appOf(status, "team").Sync == v1alpha1.SyncHeld
	})
	w.get("cm/team")
}
