package values

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

func TestANearMissIsASpellingThatDecidesASelector(t *testing.T) {
	in := func(key string, wanted ...string) Requirement {
		return Requirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: wanted}
	}
	prod := Selector{in("env", "prod")}
	notProd := Selector{{Key: "env", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"prod"}}}
	for _, test := range []struct {
		selector Selector
		keys     Map
		want     string
		nearly   bool
	}{
		{prod, Map{"env": "prod"}, "", true},
		{prod, Map{"env": "test"}, "", false},
		{prod, Map{"env": "prod-2"}, "", false},
		{prod, Map{"env": "prod "}, `env: "prod "`, true},
		{prod, Map{"env": "Prod"}, `env: "Prod"`, true},
		{prod, Map{"env": "prod,"}, `env: "prod,"`, true},
		{prod, Map{"env": "“prod”"}, `env: "\u201cprod\u201d"`, true},
		{prod, Map{"env": "ｐｒｏｄ"}, `env: "\uff50`, true},
		{prod, Map{"env": "pr\u200bod"}, `env: "pr\u200bod"`, true},
		{prod, Map{"Env": "prod"}, `"Env": "prod"`, true},
		{prod, Map{"Env": "test"}, "", false},
		{notProd, Map{"env": "PROD"}, `env: "PROD"`, false},
		{Selector{in("env", "prod", "Prod")}, Map{"env": "Prod"}, "", true},
		{Selector{in("site.city", "Zürich")}, Map{"Site": Map{"city": "Zu\u0308rich"}}, `"Site.city"`, true},
		{Selector{in("gpu", "true")}, Map{"gpu": "yes"}, `gpu: "yes"`, true},
		{Selector{in("ring", "3")}, Map{"ring": "3.0"}, `ring: "3.0"`, true},
		{Selector{in("version", "1.3")}, Map{"version": "1.30"}, "", false},
		{Selector{in("env", "prod"), in("region", "eu")}, Map{"env": "Prod", "region": "us"}, "", false},
		{Selector{{Key: "token", Operator: metav1.LabelSelectorOpExists}}, Map{"Token": "secret"}, `the key "Token" differs`, true},
	} {
		miss := test.selector.NearMiss(test.keys)
		if nearly := test.selector.NearlyMatches(test.keys); !strings.HasPrefix(miss, test.want) || (miss == "") != (test.want == "") || nearly != test.nearly {
			t.Errorf("%v on %v: %q and %v, want %q and %v", test.selector, test.keys, miss, nearly, test.want, test.nearly)
		}
	}
}

func TestNamesFindWhatComparingWithEachWould(t *testing.T) {
	name := rapid.StringMatching(`[abc]{2,10}`)
	rapid.Check(t, func(t *rapid.T) {
		names, written := rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "names"), name.Draw(t, "written")
		var want []string
		for edits := 0; want == nil && (edits <= 1 || edits == 2 && len(written) >= longName); edits++ {
			for _, one := range slices.Sorted(slices.Values(names)) {
				if editDistance(one, written) == edits {
					want = append(want, one)
				}
				if WithinOneEdit(one, written) != (editDistance(one, written) <= 1) {
					t.Fatalf("WithinOneEdit is wrong for %q and %q", one, written)
				}
			}
		}
		if got := NewNames(slices.Values(names)).Meant(written); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkMeant(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		fleet := make([]string, size)
		for i := range fleet {
			fleet[i] = fmt.Sprintf("store-%06d", i)
		}
		names := NewNames(slices.Values(fleet))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				names.Meant("stroe-000123")
				names.Meant("retired-000123")
			}
		})
	}
}
