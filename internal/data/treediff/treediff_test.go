package treediff_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hubward/hubward/internal/data/treediff"
)

func randomValue(random *rand.Rand, depth int) any {
	switch shape := random.IntN(4); {
	case depth == 0 || shape == 0:
		return []any{nil, "a", "b", 1.0, true}[random.IntN(5)]
	case shape == 1:
		list := []any{}
		for range random.IntN(3) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	}
	fields := map[string]any{}
	for range random.IntN(3) {
		fields[[]string{"name", "port", "kind", "metadata"}[random.IntN(4)]] = randomValue(random, depth-1)
	}
	return fields
}

func TestTreesThatDifferDoSoAtEachOfTheirPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		a, b := treediff.Tree{"s": randomValue(random, 3)}, treediff.Tree{}
		if random.IntN(8) > 0 {
			b["s"] = randomValue(random, 3)
		}
		paths := treediff.Between(a, b, 100)
		if (len(paths) == 0) != reflect.DeepEqual(a, b) || len(treediff.Between(a, a, 100)) > 0 {
			t.Fatalf("%v and %v differ in %q", a, b, paths)
		}
		for one := range slices.Chunk(paths, 1) {
			if treediff.Fingerprint(a, one) == treediff.Fingerprint(b, one) {
				t.Fatalf("%v and %v are the same at %q", a, b, []string(one[0]))
			}
		}
	}
}

func TestPastTheLimitTheLargestSectionsAreTakenWhole(t *testing.T) {
	b := treediff.Tree{"large": map[string]any{"a": 1, "b": 1, "c": 1}, "small": map[string]any{"ports": []any{map[string]any{"port": 80}}}}
	for most, want := range map[int]string{4: "[large: a large: b large: c small: ports[]]", 3: "[large small: ports[]]", 1: "[large]"} {
		if got := fmt.Sprint(treediff.Between(nil, b, most)); got != want {
			t.Errorf("with a limit of %d: %s, not %s", most, got, want)
		}
	}
}
