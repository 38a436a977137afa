package controlrepo

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMistakeInACheckIsRefusedAtItsLine(t *testing.T) {
	const rollout = `rollout:
    onFailure: rollback
    waves:
      - name: a
        checks:
          - name: errors
            prometheus:
              service: monitoring/prometheus:9090
              query: sum(errors)
            min: 1e-3
            max: 0.5`
	another := "\n          - {name: errors, prometheus: {service: 'a/b:1', query: up}, min: 0}"
	for _, test := range []struct{ old, replacement, want string }{
		{"", "", "<nil>"},
		{"rollback", "revert", `a.yaml:8: onFailure must be halt or rollback, not "revert"`},
		{" rollback", "", "a.yaml:8: onFailure is blank"},
		{"checks:" + strings.SplitN(rollout, "checks:", 2)[1], "checks:", `a.yaml:11: rollout wave "a": checks is blank`},
		{"name: errors", "name: ''", `a.yaml:12: rollout wave "a", check "": it needs a name`},
		{":9090", "", `a.yaml:14: rollout wave "a", check "errors": prometheus.service: "monitoring/prometheus" is not NAMESPACE/NAME:PORT`},
		{":9090", ":09090", "is not NAMESPACE/NAME:PORT"},
		{"monitoring/", "http://", "is not NAMESPACE/NAME:PORT"},
		{"sum(errors)", "' '", `a.yaml:15: rollout wave "a", check "errors": it needs prometheus.query`},
		{"sum(errors)", `errors{cluster="{{cluster}}"}`, "takes no templates"},
		{"sum(errors)", strings.Repeat("x", 5000), "over the limit of 4096 bytes"},
		{"1e-3", "2", `a.yaml:16: rollout wave "a", check "errors": min is above max`},
		{"0.5", "5%", "a.yaml:17: spec.rollout.waves[0].checks[0].max: must be a number"},
		{"0.5", "NaN", "must be a number"},
		{" 0.5", "", `a.yaml:17: rollout wave "a", check "errors": max is blank`},
		{"\n            min: 1e-3\n            max: 0.5", "", `a.yaml:12: rollout wave "a", check "errors": it needs max, min or both`},
		{"0.5", "0.5" + another, `a.yaml:18: rollout wave "a", check "errors": duplicate name`},
		{"0.5", "0.5" + strings.Repeat(another, 10), "its checks are over the limit of 10"},
	} {
		_, found, err := newLoader().load(files{"clusters.yaml": "{}", "appsets/a.yaml": setOf(strings.Replace(rollout, test.old, test.replacement, 1))})
		if err != nil || len(found.Sets) != 1 {
			t.Fatalf("%.40q: %v, %v", test.replacement, err, found.Unreadable)
		}
		if got := fmt.Sprint(found.Sets[0].Err); !strings.Contains(got, test.want) {
			t.Errorf("%.40q gives %s, want %s", test.replacement, got, test.want)
		}
	}
}
