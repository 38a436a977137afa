package ignore

import (
	"fmt"
	"testing"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestWhichObjectsARuleMatches(t *testing.T) {
	type rule = v1alpha1.IgnoreDifference
	objects := []manifest.Key{
		{Kind: "Service", Namespace: "shop", Name: "core"},
		{Group: "serving.example.test", Kind: "Service", Namespace: "shop", Name: "custom"},
		{Group: "apps", Kind: "StatefulSet", Namespace: "db", Name: "set"},
	}
	for _, c := range []struct {
		rule rule
		want string
	}{
		{rule{}, "[core custom set]"},
		{rule{Kind: "Service", Name: "*"}, "[core custom]"},
		{rule{Kind: "S*"}, "[]"},
		{rule{Globs: true, Kind: "Service"}, "[core]"},
		{rule{Globs: true, Group: "*", Kind: "*"}, "[core custom set]"},
		{rule{Globs: true, Group: "*.test", Kind: "S?rvice"}, "[custom]"},
		{rule{Globs: true, Group: "{,apps}", Kind: "S*"}, "[core set]"},
		{rule{Globs: true, Group: "*", Kind: "*", Namespace: "shop", Name: "custom"}, "[custom]"},
		{rule{Globs: true, Group: "*", Kind: "*", Name: "*"}, "[]"},
		{rule{Globs: true, Group: "*"}, "[]"},
		{rule{Globs: true, Group: "[", Kind: "*"}, "[]"},
	} {
		c.rule.ManagedFieldsManagers = []string{"any"}
		var matched []string
		for _, object := range objects {
			if !For(&v1alpha1.AppSpec{IgnoreDifferences: []rule{c.rule}}, object).IsEmpty() {
				matched = append(matched, object.Name)
			}
		}
		if got := fmt.Sprint(matched); got != c.want {
			t.Errorf("%+v matches %s, want %s", c.rule, got, c.want)
		}
	}
}

func TestAnObjectWithoutItsMarkedPlaces(t *testing.T) {
	object := map[string]any{"a/b": 1, "list": []any{0, 1, map[string]any{"x": 2, "y": 3}}}
	before := fmt.Sprint(object)
	rest := Mark([]string{"/a~1b", "/list/0", "/list/2/x", "/absent/deep", ""}).Without(object)
	if got := fmt.Sprint(rest); got != "map[list:[1 map[y:3]]]" || fmt.Sprint(object) != before {
		t.Errorf("got %s, and the object is now %v", got, object)
	}
}
