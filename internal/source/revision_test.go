package source_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/source"
)

func TestARangeTakesTheTagThatArgoCDTakes(t *testing.T) {
	const (
		plain    = "0.7.1 0.5.4 0.5.3 0.7.2 0.5.0 2024.03-LTS-RC19"
		mixed    = "v1.2.0 1.9.0 v1.10.0 v1.11.0-rc.1 v2.0.0 latest 1.0.0-01"
		prefixed = "prod/v1.0.0 prod/v1.0.1 prod/v1.1.0 staging/v1.0.0 staging/v2.0.0 v3.0.0"
	)
	for _, test := range []struct{ tags, prefix, revision, want string }{
		{plain, "", "> 0.5.3", "0.7.2"}, {plain, "", ">0.5.0,<0.7.0", "0.5.4"}, {plain, "", "0.7.*", "0.7.2"}, {plain, "", "*", "0.7.2"},
		{plain, "", "= 0.5.3", "0.5.3"}, {plain, "", "99.99", "99.99"}, {plain, "", "2024.03-LTS-RC19", "2024.03-LTS-RC19"}, {plain, "", "0.8.*", ""},
		{mixed, "", "v1.*", "v1.10.0"}, {mixed, "", ">=1.2 <2", "v1.10.0"}, {mixed, "", "1.x", "v1.10.0"}, {mixed, "", "~v1.9", "1.9.0"},
		{mixed, "", "^1.0.0-0", "v1.11.0-rc.1"}, {mixed, "", "1.2 - 1.9", "1.9.0"}, {mixed, "", "v1", "v1"}, {mixed, "", "fix-1.x", "fix-1.x"},
		{"v1.0.0 1.0.0 1.0.0+b", "", "*", "1.0.0"},
		{prefixed, "prod/", "v1.0.*", "prod/v1.0.1"}, {prefixed, "prod/", "*", "prod/v1.1.0"}, {prefixed, "prod/", "v1.x.x", "prod/v1.1.0"},
		{prefixed, "staging/", "> v1.0.0", "staging/v2.0.0"}, {prefixed, "", "*", "v3.0.0"}, {prefixed, "dev/", "*", ""},
		{prefixed, "prod/", "1.0", "prod/1.0"}, {prefixed, "prod/", "main", "main"}, {prefixed, "prod/", "", ""},
		{"prod/20260309-192056-549 prod/20260309-193104-150 prod/1.0.0 prod/latest", "prod/", "*-0", "prod/20260309-193104-150"},
	} {
		tags := strings.Fields(test.tags)
		for range 2 {
			got := source.TagsFirst(test.prefix, test.revision)
			if wanted, isRange := source.ParseTagRange(got); isRange {
				got = wanted.Highest(tags)
			}
			if got != test.want {
				t.Errorf("%q with prefix %q among %v: got %q, want %q", test.revision, test.prefix, tags, got, test.want)
			}
			slices.Reverse(tags)
		}
	}
}
