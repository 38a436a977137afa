package argo

import (
	"slices"
	"testing"
)

func TestOriginsReachAllAndNoneReachesAnother(t *testing.T) {
	type graph = map[string][]string
	for _, c := range []struct {
		name  string
		makes graph
		want  []string
	}{
		{"a chain", graph{"z": {"m"}, "m": {"a"}, "a": nil}, []string{"z"}},
		{"two makers of one", graph{"a": {"c"}, "b": {"c"}, "c": nil}, []string{"a", "b"}},
		{"one that makes itself", graph{"z": {"a", "z"}, "a": nil}, []string{"z"}},
		{"a ring gives its preferred node", graph{"a": {"root"}, "root": {"a", "b"}, "b": nil}, []string{"root"}},
		{"a ring that another leads to", graph{"a": {"root"}, "root": {"a"}, "z": {"a"}}, []string{"z"}},
		{"what is made and is not there", graph{"a": {"gone"}}, []string{"a"}},
	} {
		if got := origins(c.makes, func(node string) bool { return node == "root" }); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
