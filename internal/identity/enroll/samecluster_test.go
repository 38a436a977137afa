package enroll

import (
	"strings"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestWhoCountsAsTheClusterThatHoldsAName(t *testing.T) {
	for name, c := range map[string]struct {
		recorded    string
		from        site
		certificate bool
		refusal     string
	}{
		"the same cluster":               {"one", site{"one", true}, false, ""},
		"another":                        {"one", site{"two", true}, false, "another cluster"},
		"a copy with the certificate":    {"one", site{"two", true}, true, "another cluster"},
		"an agent that may not look":     {"one", site{"", true}, true, "kube-system"},
		"an agent of level 1":            {"one", site{}, false, "too old"},
		"no record":                      {"", site{"one", true}, false, "no record"},
		"nothing on either side":         {"", site{"", true}, false, "no record"},
		"no record, but the certificate": {"", site{"one", true}, true, ""},
	} {
		err := checkSameCluster("east", v1alpha1.AgentIdentity{ClusterUID: c.recorded}, c.from, c.certificate)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}
