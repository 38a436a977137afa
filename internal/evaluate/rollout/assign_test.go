package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestNoSlipInAKeyTakesAClusterPastAnApproval(t *testing.T) {
	for _, test := range []struct {
		name string
		// waves are selectors, of which a manual one starts with !!. Each cluster is named for its env.
		waves, clusters []string
		want            string
	}{
		{"first match", []string{"env=canary", "!!env=prod"}, []string{"canary", "prod", "test"}, "canary:0 prod:1 test:2"},
		{"a space", []string{"env=canary", "!!env=prod"}, []string{"prod", "prod "}, "prod:1 prod :1? unmatched 0"},
		{"a capital is no canary", []string{"env=canary", "env=prod"}, []string{"Canary", "prod"}, "Canary:2? prod:1 unmatched 0"},
		{"a capital is not others", []string{"env notin (prod)", "env=prod"}, []string{"Prod", "dev"}, "Prod:1? dev:0"},
		{"a later wave waits anyway", []string{"env=canary", "!!env=prod"}, []string{"canary", "production"}, "canary:0 production:2 unmatched 1"},
		{"all but prod", []string{"env=canary", "env notin (prod)", "!!env=prod"}, []string{"canary", "dev", "production"}, "canary:0 dev:2 production:2 unmatched 2"},
		{"all but prod, which is there", []string{"env notin (prod)", "!!env=prod"}, []string{"dev", "prod"}, "dev:0 prod:1"},
		{"any env takes prod too", []string{"env", "!!env=prod"}, []string{"dev", "prod"}, "dev:0 prod:1 unmatched 1"},
		{"no selector takes prod too", []string{"", "!!env=prod"}, []string{"dev", "prod"}, "dev:0 prod:1 unmatched 1"},
	} {
		var waves []v1alpha1.Wave
		for _, text := range test.waves {
			text, manual := strings.CutPrefix(text, "!!")
			selector, err := metav1.ParseToLabelSelector(text)
			if err != nil {
				t.Fatal(err)
			}
			if waves = append(waves, v1alpha1.Wave{Selector: selector}); manual {
				waves[len(waves)-1].Approval = v1alpha1.WaveApprovalManual
			}
		}
		clusters := map[string]values.Map{}
		for _, env := range test.clusters {
			clusters[env] = values.Map{"env": env}
		}
		assigned := Assign(waves, clusters)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(assigned.Wave)) {
			if got = append(got, fmt.Sprintf("%s:%d", name, assigned.Wave[name])); assigned.NearMisses[name] != "" {
				got[len(got)-1] += "?"
			}
		}
		for _, wave := range assigned.Unmatched {
			got = append(got, fmt.Sprint("unmatched ", wave))
		}
		if text := strings.Join(got, " "); text != test.want {
			t.Errorf("%s: got %q, want %q", test.name, text, test.want)
		}
	}
}
