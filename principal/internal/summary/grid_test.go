package summary

import (
	"reflect"
	"testing"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestAppsNamedAfterTheirClustersShareAColumn(t *testing.T) {
	names := map[string]*appName{}
	add := func(name, cluster string, count int) *appName {
		names[name] = &appName{GridColumn: v1alpha1.GridColumn{Name: name}, cluster: cluster, count: count}
		return names[name]
	}
	add("east-dns", "east", 1)
	westDNS := add("west-dns", "west", 1)
	add("east-only", "east", 1)
	add("east-gateway", "east", 2)
	add("eastern", "east", 1)
	western := add("western", "west", 1)

	want := []v1alpha1.GridColumn{{Name: "*-dns", PerCluster: true}, {Name: "east-gateway"}, {Name: "east-only"}, {Name: "eastern"}, {Name: "western"}}
	if got := columns(names); !reflect.DeepEqual(got, want) {
		t.Errorf("the columns are %v, want %v", got, want)
	}
	if row := encodeRow([]cell{{western, 'F'}, {westDNS, 'h'}}); row != "h3F" {
		t.Errorf("west's row is %q, want h3F", row)
	}
}

func TestEveryStateHasALetterOfItsOwn(t *testing.T) {
	taken := map[byte]bool{0: true}
	for _, state := range v1alpha1.AppStates() {
		if taken[letters[state]] {
			t.Errorf("%s has the letter %q", state, letters[state])
		}
		taken[letters[state]] = true
	}
}
