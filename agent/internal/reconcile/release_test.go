package reconcile

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const everyRelease = `helm.sh/hook: "pre-install,pre-upgrade"`

func inProject(s *appspec.Spec) { s.App.Spec.Project, s.AppSet = "retail", "renamed" }

func permit(namespaces ...string) option {
	return func(s *appspec.Spec) { s.Permit = &v1alpha1.Permit{Namespaces: namespaces} }
}

func (w *world) chartWithValues(template, values string, options ...option) {
	w.setFiles("a", map[string]string{"Chart.yaml": chartFile, "templates/objects.yaml": template, "values.yaml": values}, options...)
}

func (w *world) requireNoWrites(what string) {
	w.t.Helper()
	if writes := matching(w.wire.takeWrites(), "/namespaces/"+w.ns+"/"); len(writes) > 0 {
		w.t.Fatalf("%s wrote %q", what, writes)
	}
}

func TestAChangeThatTheChartCannotSeeIsTheSameRelease(t *testing.T) {
	hook := configMap("hook", "1", everyRelease)
	for name, template := range map[string]string{
		"plain":    configMap("a", "{{ .Values.read }}") + hook,
		"revision": configMap("a", "{{ .Values.read }} {{ .Release.Revision }} {{ .Release.IsInstall }}") + hook,
		// The value that is read shows only through a random one.
		"random": configMap("a", "{{ print .Values.read (randAlphaNum 9) | sha256sum }}") + configMap("hook", "x{{ randAlphaNum 8 }}", everyRelease),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.chartWithValues(template, "{read: one}")
			w.converge()
			w.restart()
			value, hookUID := w.field("cm/a", "data.value"), w.get("cm/hook").GetUID()

			w.chartWithValues(template, "{read: one, unread: 1}")
			w.converge()
			w.requireNoWrites("a value that is not read")
			w.restart()
			w.chartWithValues(template, "{read: one, unread: 1}", inProject)
			if app := appOf(w.converge(), "a"); app.Project != "retail" || app.AppSet != "renamed" {
				t.Errorf("the status is %+v", app)
			}
			w.requireNoWrites("a new project")

			w.chartWithValues(template, "{read: two, unread: 1}", inProject)
			w.converge()
			if now := w.field("cm/a", "data.value"); now == value || w.get("cm/hook").GetUID() == hookUID || name == "revision" && now != "two 2 false" {
				t.Errorf("a real change is no new release, or not the second: the value is %q, and was %q", now, value)
			}
		})
	}
}

func TestARealChangeBesideARandomValueIsANewRelease(t *testing.T) {
	w := newWorld(t)
	for _, setting := range []string{"old", "new"} {
		w.chart("a", configMap("a", "token={{ randAlphaNum 8 }} setting="+setting))
		w.converge()
		if value := w.field("cm/a", "data.value"); !strings.HasSuffix(value, setting) {
			t.Fatalf("the value is %q, want the %s setting", value, setting)
		}
	}
}

func TestANewPolicyLeavesAHookRunningAndANarrowerPermitIsEnforced(t *testing.T) {
	w := newWorld(t)
	template := configMap("a", "1") + job("migrate", "task:1", everyRelease)
	w.chart("a", template)
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started")
	requireSame := w.pin("job/migrate")
	w.chart("a", template, inProject)
	w.commit()
	w.waitApp("a", v1alpha1.SyncWaiting, "started", "retail")
	w.completeJob("migrate")
	w.converge()
	requireSame()

	w.chart("a", template, permit("elsewhere"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "not permitted")
}

// upgrade restarts the agent as another version, on state without what release 1 did not store.
func (w *world) upgrade(renderer func(context.Context, render.Request) (*render.Result, error)) {
	c := w.controller.Load()
	c.withModel(func(cluster *model.Cluster) {
		for _, a := range cluster.Apps {
			before := *a.App
			before.Applied = new(*a.Applied)
			before.Applied.ContentID, before.Applied.Renderer, before.Applied.Generated = digest.Digest{}, "", generated.Record{}
			c.store.PutApp(a.Name, &before)
		}
	})
	w.stop()
	w.version, w.render = "next", renderer
	w.start()
	w.converge()
	wait.For(w.t, "the stored releases to be looked at", func() (err error) {
		w.controller.Load().withModel(func(cluster *model.Cluster) {
			for _, a := range cluster.Apps {
				if a.DueBuild() != 0 || a.Job != nil || a.Pending != nil {
					err = fmt.Errorf("app %s is not yet", a.Name)
				}
			}
		})
		return err
	})
}

// renderFixed is a later version's renderer, which gives ConfigMaps named "fixed-…" one more field.
func renderFixed(ctx context.Context, request render.Request) (*render.Result, error) {
	result, err := render.App(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, object := range result.Objects {
		if err == nil && strings.HasPrefix(object.GetName(), "fixed-") {
			err = unstructured.SetNestedField(object.Object, "yes", "data", "fixed")
		}
	}
	return result, err
}

func TestAnUpgradedAgentKeepsEachReleaseUntilItsContentChanges(t *testing.T) {
	w := newWorld(t)
	gated := func(name string) string {
		return configMap(name, "x{{ randAlphaNum 8 }}") + `{{ if .Capabilities.APIVersions.Has "$ns.test/v1/Toy" }}` + "\n" + configMap(name+"-gated", "1") + "{{ end }}"
	}
	commit := func(options ...option) {
		w.set("plain", configMap("fixed-plain", "1"), options...)
		w.chart("differs", gated("fixed-chart"), options...)
		w.chart("alike", gated("alike"), options...)
		w.converge()
	}
	commit()
	w.upgrade(renderFixed)
	w.waitApp("differs", v1alpha1.SyncApplied, "stored release is kept")
	commit(inProject)
	w.requireNoWrites("an upgrade and a new project")

	w.create("crd/", "admin", toyDefinition("Namespaced", "color"))
	w.waitThere("cm/alike-gated")
	w.restart()
	w.converge()
	w.requireField("cm/fixed-plain", "data.fixed", "")
	w.requireField("cm/fixed-chart", "data.fixed", "")

	w.set("plain", configMap("fixed-plain", "2"))
	w.requestSync("differs")
	w.converge()
	w.requireField("cm/fixed-plain", "data.fixed", "yes")
	w.requireField("cm/fixed-chart", "data.fixed", "yes")
}

func TestASpecWithAnUnknownFieldLeavesItsAppAsItIs(t *testing.T) {
	w := newWorld(t)
	w.setMany("a", "b")
	w.converge()
	w.set("a", configMap("a", "2"))
	known, _ := w.blobs.Load(w.apps["a"])
	later := []byte(strings.Replace(string(known.([]byte)), "{", `{"suspended":true,`, 1))
	w.apps["a"] = digest.Of(later)
	w.blobs.Store(w.apps["a"], later)
	w.remove("b")
	w.commit()
	w.waitApp("a", v1alpha1.SyncFailed, "upgrade the agent")
	w.waitPlan(1, "app a does not render")
	w.edit("cm/a", "data: {value: drifted}")
	w.waitField("cm/a", "data.value", "1")
}

func TestOnlyDeletionsWithinAPermitWaitForARenderThatNeverEnds(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.render = func(ctx context.Context, request render.Request) (*render.Result, error) {
		if request.Spec.App.Metadata.Name == "team" {
			<-ctx.Done()
		}
		return render.App(ctx, request)
	}
	w.start()
	w.set("a", configMap("stays", "1")+configMap("first", "1")+configMap("second", "1"))
	w.converge()

	w.set("team", configMap("team", "1"), into(w.ns+"-team"), permit(w.ns+"-*"))
	w.set("a", configMap("stays", "1")+configMap("second", "1"))
	w.commit()
	w.waitDeleted("cm/first")

	w.set("team", configMap("team", "1"), into(w.ns+"-team"), permit(w.ns+"*"))
	w.set("a", configMap("stays", "1"))
	w.commit()
	w.waitApp("a", v1alpha1.SyncPending, "pruning waits")
	w.get("cm/second")
}

func TestOnlyDeletionsWithinAPermitWaitForItsApp(t *testing.T) {
	w := newWorld(t)
	w.setMany("stays", "first", "second", "third")
	w.set("team", configMap("team", "1"), into(w.ns+"-team"), permit(w.ns+"-*"))
	w.converge()
	w.chart("team", typo, into(w.ns+"-team"), permit(w.ns+"-*"))
	w.remove("first")
	w.commit()
	w.waitDeleted("cm/first")

	w.remove("team", "second")
	w.next.Holds = []event.Hold{{App: "team", Permit: &v1alpha1.Permit{Namespaces: []string{w.ns + "-*"}}}}
	w.commit()
	w.waitDeleted("cm/second")
	w.get("cm/$ns-team/team")

	w.remove("third")
	w.next.Holds = []event.Hold{{App: "team", Permit: &v1alpha1.Permit{Namespaces: []string{w.ns + "*"}}}}
	w.commit()
	w.waitPlan(1, "app team is held")
	w.get("cm/third")
}
