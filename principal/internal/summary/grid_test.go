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
	if row := encodeRow([]cell{{app: western, letter: 'F'}, {app: westDNS, letter: 'h'}}); row != "h3F" {
		t.Errorf("west's row is %q, want h3F", row)
	}
}

func TestAColumnNamesTheRowsOfOtherAppSetsAndThoseWithWarnings(t *testing.T) {
	dns, all := &appName{}, []v1alpha1.GridColumn{{Name: "dns", AppSet: "edge"}}
	noteExceptions(all, [][]cell{
		{{app: dns, owner: owner{appSet: "edge"}}},
		{{app: dns, owner: owner{appSet: "core"}, warned: true}},
		{{app: dns, owner: owner{appSet: "edge", project: "net"}}},
		{{app: dns, owner: owner{appSet: "core"}}},
	})
	want := v1alpha1.GridColumn{Name: "dns", AppSet: "edge", Warned: []int{1}, Others: []v1alpha1.GridOwner{
		{AppSet: "core", Rows: []int{1, 3}}, {AppSet: "edge", Project: "net", Rows: []int{2}},
	}}
	if !reflect.DeepEqual(all[0], want) {
		t.Errorf("the column is %+v, want %+v", all[0], want)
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
