package summary

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// groupsOf groups the failures of app "web", one for each of the clusters c-0, c-1 and so on.
func groupsOf(messages ...string) []v1alpha1.FailureGroup {
	var g grouper
	app := new(App)
	app.Name, app.Verdict.State = "web", v1alpha1.AppFailed
	for i, message := range messages {
		g.add(fmt.Sprint("c-", i), app, message)
	}
	return g.groups()
}

func TestDifferentCausesAreNotGrouped(t *testing.T) {
	for _, pair := range [][2]string{
		{"values/a1.yaml:3: not a map", "values/a2.yaml:3: not a map"},
		{"values/c-0.yaml:3: not a map", "values/c-1.yaml:3: not a map"},
		{"values.yaml:3: not a map", "values.yaml:4: not a map"},
		{"yaml: line 3: did not find a key", "yaml: line 4: did not find a key"},
		{"line 3 is wrong", "line 4 is wrong"},
		{`replicas: "x1" is no number`, `replicas: "x2" is no number`},
		{"spec.replicas: Invalid value: -1: too low", "spec.replicas: Invalid value: -2: too low"},
		{"Invalid value: 70000: too high", "Invalid value: 80000: too high"},
		{`Invalid value: "10.0.0.300"`, `Invalid value: "10.0.0.400"`},
		{"cannot pull shop:v1.2.3", "cannot pull shop:v1.2.4"},
		{"exit code 1 from it", "exit code 137 from it"},
		{"it answered 401 Unauthorized", "it answered 403 Forbidden"},
		{"containers[0].image: Required", "containers[1].image: Required"},
		{"Secret db-1 is missing", "Secret db-2 is missing"},
	} {
		if groups := groupsOf(pair[:]...); len(groups) != 2 || groups[0].Message != pair[0] || groups[1].Message != pair[1] {
			t.Errorf("%q gave %+v", pair, groups)
		}
	}
}

func TestOneCauseIsOneGroupWhoseMessageIsTrueOfAll(t *testing.T) {
	rand.Seed(1)
	for _, c := range [][2]string{
		{"pod web-POD: back-off 5m0s restarting", "pod web-*: back-off 5m0s restarting"},
		{`Pod "agent-END" has failed after Ns`, `Pod "agent-*" has failed after <time>`},
		{`Post "https://IP:443/check?timeout=10s": dial tcp IP:443: refused`, `Post "https://<address>/check?timeout=10s": dial tcp <address>: refused`},
		{"dial tcp [fd00::N]:53: timeout", "dial tcp <address>: timeout"},
		{"0/N nodes are available: N Insufficient cpu. (and N more objects)", "0/<n> nodes are available: <n> Insufficient cpu. (and <n> more objects)"},
		{"Deployment shop/web: Pending termination: N", "Deployment shop/web: Pending termination: <n>"},
		{`set.yaml:7: values/OWN.yaml does not exist for "OWN" (db.OWN.test)`, `set.yaml:7: values/<cluster>.yaml does not exist for "<cluster>" (db.<cluster>.test)`},
		{"deletion held: plan abcdefN waits for hubward approve", "deletion held: plan <id> waits for hubward approve"},
		{"namespace c-7 is terminating", "namespace c-7 is terminating"},
	} {
		messages := make([]string, 1000)
		for i := range messages {
			messages[i] = strings.NewReplacer("POD", rand.String(9+i%2)+"-"+rand.String(5), "END", rand.String(5), "OWN", fmt.Sprint("c-", i),
				"IP", fmt.Sprintf("10.0.%d.%d", i/250, i%250), "N", fmt.Sprint(i)).Replace(c[0])
		}
		if groups := groupsOf(messages...); len(groups) != 1 || groups[0].ClusterCount != len(messages) || groups[0].Message != c[1] {
			t.Errorf("%q gave %d groups, first %+v", c[0], len(groups), groups[:min(len(groups), 2)])
		}
	}
}

func TestTheWorstStateLeadsHoweverFewAreInIt(t *testing.T) {
	var many strings.Builder
	for i := range 12 {
		fmt.Fprintf(&many, "web/a%02d=1 ", i)
	}
	apps := many.String() + "web/z=1"
	f := midRollout(t, both(apps), both(apps))
	reported := f.Roster.Get("prod").Status.Apps
	for i := range reported {
		reported[i].Sync, reported[i].Message = v1alpha1.SyncDrifted, "edited"
	}
	f.Roster.Get("prod").App("z").Sync = v1alpha1.SyncFailed
	status := f.Status(new(Filter), time.Now())
	if got := status.Failures; len(got) != 2 || got[0].State != v1alpha1.AppFailed || got[1].AppCount != 12 || status.Clusters[1].Message != "z: edited" {
		t.Errorf("got %+v, and the message %q", got, status.Clusters[1].Message)
	}
}
