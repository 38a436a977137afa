package api

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestOnlyAForcedSyncOfWhatWasShownPassesAWindow(t *testing.T) {
	r := newOrdersRig(t)
	state := r.commit(map[string]string{
		"src/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: changed}}",
		"hubward.yaml": `{apiVersion: hubward.io/v1alpha1, kind: ControlRepo, spec: {windows: [
			{name: freeze, kind: deny, schedule: "* * * * *", duration: 1h}]}}`,
	}, nil)
	r.seesNothingOfHush("pay")
	app := get[v1alpha1.FleetStatus](r, "pay", "/fleet?apps=true").Clusters[0].Apps[0]
	if app.State != v1alpha1.AppWaiting || app.Gate != "window" || !strings.Contains(app.Message, "freeze") || !state.Cluster("east").Apps[1].Digest.Is(app.Awaits) {
		t.Fatalf("the team sees %+v", app)
	}

	const forced = `"force": true, "awaits": {"ledger": %q}`
	for _, c := range []struct {
		person, more string
		code, forces int
		phrase       string
	}{
		{"pay+", `"force": false`, 200, 0, "--force"},
		{"pay+", `"force": true`, 403, 0, "force"},
		{"clusters/sync=east", `"force": true`, 403, 0, "force"},
		{"projects/force=hush", `"force": true`, 403, 0, "force"},
		{"projects/force=pay", `"force": true, "regenerate": true`, 403, 0, "operate"},
		{"admin", `"regenerate": true`, 409, 0, "--force"},
		{"admin", fmt.Sprintf(forced, "earlier"), 409, 0, "look again"},
		{"pay+", `"force": true, "dryRun": true`, 403, 0, "force"},
		{"projects/force=pay", `"force": true, "dryRun": true`, 200, 0, `"passed":["ledger"]`},
		{"projects/force=pay", fmt.Sprintf(forced, app.Awaits), 200, 1, `"passed":["ledger"]`},
		{"clusters/force=east", `"force": true, "reason": "it cannot wait"`, 200, 1, "token"},
	} {
		answer := r.call(c.person, "POST /clusters/east/sync", `{"apps": ["ledger"], `+c.more+"}")
		record, err := r.server.Hub.Clusters.Get(t.Context(), "east", metav1.GetOptions{})
		authtest.Must(t, err)
		if answer.Code != c.code || !strings.Contains(answer.Body.String(), c.phrase) || len(record.Spec.Forces) != c.forces {
			t.Errorf("{%s} as %q gave %d: %s, and left %+v", c.more, c.person, answer.Code, answer.Body, record.Spec.Forces)
		}
	}
}
