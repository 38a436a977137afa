package reconcile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func valuesFrom(references ...v1alpha1.ValuesReference) option {
	return func(s *appspec.Spec) { s.App.Spec.Source.Helm = &v1alpha1.Helm{ValuesFrom: references} }
}

// fromSettings gives a chart the key "value" of ConfigMap settings as .Values.word.
var fromSettings = v1alpha1.ValuesReference{Kind: v1alpha1.ValuesConfigMap, Name: "settings", ValuesKey: "value", TargetPath: "word"}

// wordChart shows .Values.word in ConfigMap a, and the revision of the last hook in ConfigMap hook.
var wordChart = configMap("a", "{{ .Values.word }}") + configMap("hook", "{{ .Release.Revision }}", `helm.sh/hook: "pre-install,pre-upgrade"`)

// waitSettled waits until the agent has dealt with all that happened to ConfigMap settings so far, by changing it for a
// second app whose object then shows that.
func (w *world) waitSettled(mark string) {
	w.t.Helper()
	w.edit("cm/settings", "data: {mark: "+mark+"}")
	w.waitField("cm/witness", "data.value", mark)
	w.waitStatus("every app to be applied", w.isConverged)
}

func TestAChangeOfValuesIsANewReleaseOnlyIfTheObjectsDiffer(t *testing.T) {
	w := newWorld(t)
	w.create("cm/settings", "admin", object("v1", "ConfigMap", "settings", "", "data: {value: one, mark: start}"))
	w.chart("a", wordChart, valuesFrom(fromSettings, v1alpha1.ValuesReference{Kind: v1alpha1.ValuesSecret, Name: "over", Optional: true},
		v1alpha1.ValuesReference{Kind: v1alpha1.ValuesConfigMap, Name: "settings", ValuesKey: "unused", TargetPath: "unused", Optional: true}))
	w.chart("witness", configMap("witness", "{{ .Values.mark }}"), valuesFrom(v1alpha1.ValuesReference{Kind: v1alpha1.ValuesConfigMap, Name: "settings", ValuesKey: "mark", TargetPath: "mark"}))
	w.converge()
	w.requireField("cm/a", "data.value", "one")

	w.wire.take()
	w.edit("cm/settings", "{metadata: {labels: {a: b}}, data: {other: key}}")
	w.waitSettled("first")
	if reads := matching(w.wire.take(), "/secrets/over"); len(reads) > 0 {
		t.Errorf("a change to other keys had the app built again: %q", reads)
	}
	w.edit("cm/settings", "data: {unused: word}")
	w.waitSettled("second")
	if writes := w.wire.takeWrites(); len(matching(writes, "/configmaps/a"))+len(matching(writes, "/configmaps/hook")) > 0 {
		t.Errorf("a value that the chart does not use made a release: %q", writes)
	}

	w.edit("cm/settings", "data: {value: two}")
	w.waitField("cm/a", "data.value", "two")
	w.requireField("cm/hook", "data.value", "2")
	w.create("secret/over", "admin", object("v1", "Secret", "over", "", "stringData: {values.yaml: 'word: three'}"))
	w.waitField("cm/a", "data.value", "three")
	w.delete("secret/over")
	w.waitField("cm/a", "data.value", "two")
	w.waitSettled("third")

	w.stop()
	w.start()
	w.converge()
	if requests := matching(w.wire.take(), "/configmaps/"); len(requests) > 0 {
		t.Errorf("a restart alone led to %q", requests)
	}
	w.stop()
	w.edit("cm/settings", "data: {value: four}")
	w.start()
	w.waitStatusBefore("a", v1alpha1.SyncPending, "its values on the cluster have changed")
	w.converge()
	w.requireField("cm/a", "data.value", "four")
	w.requireField("cm/hook", "data.value", "5")
}

// waitStatusBefore is waitApp for an agent that has had no snapshot.
func (w *world) waitStatusBefore(name string, sync v1alpha1.SyncState, phrase string) {
	w.t.Helper()
	sequence := w.next.Sequence
	w.next.Sequence = 0
	w.waitApp(name, sync, phrase)
	w.next.Sequence = sequence
}

func TestMissingValuesHoldTheAppUntilTheyAppear(t *testing.T) {
	w := newWorld(t)
	later := testcluster.UniqueName(t)
	w.chart("a", wordChart, into(later), valuesFrom(fromSettings))
	w.commit()
	w.waitApp("a", v1alpha1.SyncHeld, "ConfigMap "+later+"/settings", "key value", "does not exist", v1alpha1.HeldForValues)
	w.set("settings", configMap("settings", "one"), into(later), noSelfHeal)
	w.converge()
	own, settings := "cm/"+later+"/a", "cm/"+later+"/settings"
	w.requireField(own, "data.value", "one")

	w.edit(settings, "data: {value: null}")
	w.waitApp("a", v1alpha1.SyncHeld, "ConfigMap "+later+"/settings has no key value")
	w.delete(own)
	w.waitField(own, "data.value", "one")
	w.edit(settings, "data: {value: one}")
	w.waitApp("a", v1alpha1.SyncApplied, "Healthy")
	w.requireField("cm/"+later+"/hook", "data.value", "1")
}

func TestNewValuesOfAManualAppWaitForAPerson(t *testing.T) {
	w := newWorld(t)
	w.create("cm/settings", "admin", configMap("settings", "one"))
	w.chart("a", wordChart, valuesFrom(fromSettings), manual)
	w.requestSync("a")
	w.converge()

	w.edit("cm/settings", "data: {value: two}")
	outdated := w.waitPlan(1, "a change to its values on the cluster")
	w.edit("cm/settings", "data: {value: one}")
	w.waitApp("a", v1alpha1.SyncApplied)

	w.edit("cm/settings", "data: {value: three}")
	plan := w.waitPlan(1)
	w.approve(outdated)
	w.commit()
	w.waitApp("a", v1alpha1.SyncManual, plan.ID)
	w.requireField("cm/a", "data.value", "one")
	w.approve(plan)
	w.converge()
	w.requireField("cm/a", "data.value", "three")
}

func TestValuesThatMayNotBeReadOrDoNotRenderFailTheApp(t *testing.T) {
	const marker = "MARKER-value"
	w := newWorld(t)
	secret := v1alpha1.ValuesReference{Kind: v1alpha1.ValuesSecret, Name: "db", Optional: true}
	for _, namespace := range []string{w.ns, w.agentNS} {
		w.create("secret/"+namespace+"/db", "admin", object("v1", "Secret", "db", "", "stringData: {values.yaml: 'word: "+marker+"'}"))
	}
	w.chart("unpermitted", configMap("unpermitted", "1"), valuesFrom(secret), func(s *appspec.Spec) {
		s.Permit = &v1alpha1.Permit{Namespaces: []string{w.ns}, NamespacedKinds: v1alpha1.KindFilter{Deny: []v1alpha1.KindPattern{{Kind: "Secret"}}}}
	})
	w.chart("agents", configMap("agents", "1"), valuesFrom(secret), into(w.agentNS))
	w.chart("failing", `{{ if ne .Values.word "mended" }}{{ fail (print "no " .Values.word) }}{{ end }}`+"\n"+configMap("failing", "1"), valuesFrom(secret))
	w.commit()
	w.waitApp("unpermitted", v1alpha1.SyncFailed, "valuesFrom", "Secret "+w.ns+"/db", "not permitted")
	w.waitApp("agents", v1alpha1.SyncFailed, "valuesFrom", "only the Secrets that apps have put there")
	w.waitApp("failing", v1alpha1.SyncFailed, "templates/objects.yaml")
	if told := fmt.Sprint(w.Status(), w.logText()); strings.Contains(told, marker) {
		t.Errorf("a value is in %s", told)
	}
	w.edit("secret/db", "stringData: {values.yaml: 'word: mended'}")
	w.waitApp("failing", v1alpha1.SyncApplied)
}
