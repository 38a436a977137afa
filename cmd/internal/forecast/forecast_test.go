package forecast

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hubward/hubward/cmd/internal/preview"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type files = map[string]string

func appSet(name, generator, more string) string {
	return fmt.Sprintf(`{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: %[1]s}, spec: {generators: [%[2]s],
		template: {metadata: {name: %[1]s}, spec: {destination: {namespace: %[1]s}, source: {path: %[1]s}}}%[3]s}}`, name, generator, more)
}

const (
	everywhere = "{clusters: {}}"
	byPlugin   = "{plugin: {configMapRef: {name: inventory}}}"
)

var newWeb = files{"web/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: newer}}\n"}

// evaluated has the apps web and db on east and west, with some files changed. An empty one is removed.
func evaluated(t *testing.T, changes ...files) *evaluate.Result {
	t.Helper()
	repo := files{
		"clusters.yaml":    "east: {env: test, password: tell-nobody}\nwest: {env: prod}\n",
		"appsets/web.yaml": appSet("web", everywhere, ""), "web/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}\n",
		"appsets/db.yaml": appSet("db", everywhere, ""), "db/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}\n",
	}
	for _, some := range changes {
		maps.Copy(repo, some)
	}
	maps.DeleteFunc(repo, func(_, content string) bool { return content == "" })
	control := filetree.Files(repo)
	result, err := evaluate.New().Evaluate(t.Context(), control, noPlugins{bundletest.Control(control)}, evaluate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

type noPlugins struct{ source.Inputs }

func (noPlugins) Plugin(context.Context, source.PluginCall) ([]byte, error) {
	return nil, errors.New("no such plugin")
}

func running(result *evaluate.Result) *v1alpha1.PlanBase {
	base := &v1alpha1.PlanBase{AnyCluster: true}
	for _, name := range slices.Sorted(maps.Keys(result.Clusters)) {
		cluster := v1alpha1.PlanBaseCluster{Name: name}
		for _, app := range result.Clusters[name].Apps {
			cluster.Apps = append(cluster.Apps, v1alpha1.PlanBaseApp{
				Name: app.Name, AppSet: app.AppSet, Project: app.Project, Namespace: app.Namespace, Wanted: app.Digest.String(), Running: app.Digest.String(),
			})
		}
		base.Clusters = append(base.Clusters, cluster)
	}
	return base
}

// sent describes an upload, and answers it as a fleet would in which nothing happens.
func sent(t *testing.T, c *Candidate) (string, Answers) {
	t.Helper()
	body, _, err := c.Upload()
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	answers := Answers{Plans: map[string]v1alpha1.ClusterPlan{}, Now: time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC)}
	for line := range strings.Lines(string(body)) {
		var entry v1alpha1.PlanEntry
		switch err := json.Unmarshal([]byte(line), &entry); {
		case err != nil:
			t.Fatal(err)
		case entry.Bundle != nil:
			words = append(words, "bundle")
		case entry.App != "":
			words = append(words, map[bool]string{true: "-"}[entry.Remove]+entry.Cluster+"/"+entry.App)
			answers.Plans[entry.Cluster] = v1alpha1.ClusterPlan{Apps: append(answers.Plans[entry.Cluster].Apps, v1alpha1.AppPlan{App: entry.App})}
		}
	}
	return strings.Join(words, " "), answers
}

func concluded(c *Candidate, answers Answers) *Report {
	report := c.Report(answers)
	report.Conclude(0)
	return report
}

func text(report *Report) string {
	lines := []string{report.Summary}
	for _, section := range report.Sections() {
		lines = append(append(lines, section.Title), section.Lines...)
	}
	return strings.Join(lines, "\n")
}

func TestOnlyWhatIsKnownToChangeIsSent(t *testing.T) {
	same, pluginDB, noDB := evaluated(t), files{"appsets/db.yaml": appSet("db", byPlugin, "")}, files{"appsets/db.yaml": ""}
	onlyEast := running(same)
	onlyEast.AnyCluster, onlyEast.Clusters = false, onlyEast.Clusters[:1]
	for name, c := range map[string]struct {
		sides   Sides
		sent    string
		verdict Verdict
		says    string
	}{
		"nothing":                {Sides{Head: same}, "", Unchanged, "No app changes"},
		"an app":                 {Sides{Head: evaluated(t, newWeb)}, "bundle east/web west/web", Accepted, "2 of 2 clusters accept this."},
		"a selection":            {Sides{Head: evaluated(t, newWeb, noDB), Selection: preview.Selection{Clusters: []string{"west"}, Apps: []string{"db"}}}, "-west/db", Accepted, "1 of 1 cluster accepts"},
		"a plugin":               {Sides{Head: evaluated(t, pluginDB, newWeb)}, "bundle east/web west/web", Incomplete, "db: it cannot be evaluated here"},
		"a plugin on both sides": {Sides{Base: evaluated(t, pluginDB), Head: evaluated(t, pluginDB)}, "", Unchecked, "2 of 2 clusters are not checked"},
		"a plugin's set goes":    {Sides{Base: evaluated(t, pluginDB), Head: evaluated(t, noDB)}, "-east/db -west/db", Accepted, "accept"},
		"a new plugin":           {Sides{Head: evaluated(t, files{"appsets/new.yaml": appSet("new", byPlugin, "")})}, "", Unchecked, "on any cluster"},
		"a move to a plugin":     {Sides{Head: evaluated(t, files{"appsets/db.yaml": strings.Replace(appSet("db", byPlugin, ""), "name: db", "name: other", 1)})}, "", Unchecked, "unless it has moved"},
		"a broken map":           {Sides{Head: evaluated(t, files{"clusters.yaml": "["})}, "", Unchecked, "db, web: it cannot be evaluated here"},
		"a base that is behind":  {Sides{Base: evaluated(t, files{"web/b.yaml": newWeb["web/a.yaml"]}), Head: evaluated(t, newWeb)}, "bundle east/web west/web", Accepted, "merge or rebase"},
		"a grant for a cluster":  {Sides{Fleet: onlyEast, Head: evaluated(t, newWeb)}, "bundle east/web", Incomplete, "you may not plan on this cluster"},
		"a manual wave": {Sides{Head: evaluated(t, newWeb, files{"appsets/web.yaml": appSet("web", everywhere, ", rollout: {waves: [{name: first, selector: {matchLabels: {env: test}}, approval: manual}]}")})},
			"bundle east/web west/web", Accepted, "on 2 clusters: east, west\n  web: the manual wave first of AppSet web"},
		"a closed window": {Sides{Head: evaluated(t, newWeb, files{"hubward.yaml": `{apiVersion: hubward.io/v1alpha1, kind: ControlRepo,
			spec: {windows: [{name: weekend, kind: deny, schedule: "0 16 * * 5", duration: 64h, timeZone: UTC, clusters: {matchLabels: {env: prod}}}]}}`})},
			"bundle east/web west/web", Accepted, "one cluster would wait for a window"},
	} {
		if c.sides.Fleet == nil {
			c.sides.Fleet = running(same)
		}
		candidate := Find(c.sides)
		got, answers := sent(t, candidate)
		if report := concluded(candidate, answers); got != c.sent || report.Verdict != c.verdict || !strings.Contains(text(report), c.says) {
			t.Errorf("%s: sent %q, and the verdict is %s:\n%s", name, got, report.Verdict, text(report))
		}
	}
}

func TestAnswersAreGroupedAndSilenceIsNotChecked(t *testing.T) {
	three := files{"clusters.yaml": "east: {password: tell-nobody}\nwest: {}\nnorth: {}\n"}
	candidate := Find(Sides{Fleet: running(evaluated(t, three)), Head: evaluated(t, three, newWeb)})
	_, answers := sent(t, candidate)
	for i, cluster := range []string{"east", "west"} {
		object := func(kind, name string) v1alpha1.ObjectRef {
			return v1alpha1.ObjectRef{Kind: kind, Namespace: "west", Name: name}
		}
		answers.Plans[cluster].Apps[0].Refusals = []v1alpha1.Finding{{
			Object: new(object("Service", "web")), Cause: v1alpha1.CauseAdmission, Message: fmt.Sprintf("10.0.0.%d says\nno to %s\x1b", i, cluster),
		}}
		answers.Plans[cluster].Apps[0].Changes = []v1alpha1.PlannedChange{{Object: object("Deployment", "web"), Action: v1alpha1.PlannedRestart}}
	}
	east := &answers.Plans["east"].Apps[0]
	east.Changes = append(east.Changes, v1alpha1.PlannedChange{Object: v1alpha1.ObjectRef{Kind: "PersistentVolume", Name: "tell-nobody"}, Action: v1alpha1.PlannedLeave})
	delete(answers.Plans, "north")
	want := `2 of 3 clusters refuse this; 2 Deployments restart; one volume would be left behind; 1 of 3 clusters is not checked.
Refused
on 2 clusters: east, west
  web: Service west/web: <address> says no to <cluster>` + "\uFFFD" + `
Restarted
on 2 clusters: east, west
  web: Deployment west/web
Left behind
on 1 cluster: east
  web: PersistentVolume ***
Not checked
on 1 cluster: north
  web: the hub's answer ended before this cluster's`
	if diff := cmp.Diff(want, text(concluded(candidate, answers))); diff != "" {
		t.Error(diff)
	}
}
