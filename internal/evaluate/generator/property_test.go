package generator

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/data/values"
)

// drawGenerator draws a tree of generators. Hardly any two of their rows are alike, but for their key named env.
func drawGenerator(t *rapid.T, depth int) string {
	leaves := []string{
		clusters, clusters, list("{env: prod, k: a}, {env: dev, k: b}"), list("{env: dev, m: {x: 1}}"), plugin("[{env: prod, k: p}]"),
		"{git: {repoURL: other, directories: [{path: apps/cart/<env>}]}}", `{clusters: {values: {v: "{{env}}"}}}`,
	}
	var text string
	switch kind := rapid.IntRange(0, min(depth, 1)*2).Draw(t, "kind"); kind {
	case 0:
		text = rapid.SampledFrom(leaves).Draw(t, "leaf")
	case 1:
		text = matrix(drawGenerator(t, depth-1), drawGenerator(t, depth-1))
	default:
		text = merge("env", drawGenerator(t, depth-1), drawGenerator(t, depth-1))
	}
	selector := rapid.SampledFrom([]string{"", "", "", "env: prod", "cluster: east", "k: p"}).Draw(t, "selector")
	return strings.TrimSuffix(text, "}") + ", selector: {matchLabels: {" + selector + "}}}"
}

func drawDialect(t *rapid.T) *Dialect {
	return rapid.SampledFrom([]func() *Dialect{Native, allOrNothingDialect}).Draw(t, "dialect")()
}

func TestAFailureIsNeverEmptiness(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, dialect := drawGenerator(t, 3), drawDialect(t)
		whole := (&world{}).rows(t, dialect, text)
		for _, failing := range []string{"east", "west", "p", "other"} {
			partial := (&world{failing: failing}).rows(t, dialect, text)
			for _, row := range whole {
				if keys, err := row.Keys(); err == nil && !slices.ContainsFunc(partial, func(other *Row) bool { return standsFor(other, keys) }) {
					t.Fatalf("with %s failing, nothing stands for %s among %q, from %s", failing, values.JSON(keys), show(partial), text)
				}
			}
		}
	})
}

// standsFor reports whether a row has exactly these keys, or has failed and is certain of nothing that contradicts them.
func standsFor(row *Row, keys values.Map) bool {
	own, err := row.Keys()
	for key, value := range own {
		if values.JSON(value) != values.JSON(keys[key]) {
			return false
		}
	}
	return err != nil || len(own) == len(keys)
}

func TestRowsAreTheSameEveryTimeAndEqualHashesMeanEqualRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, dialect := drawGenerator(t, 3), drawDialect(t)
		byHash := map[values.Hash]string{}
		for _, failing := range []string{"", "east", "p"} {
			first, second := (&world{failing: failing}).rows(t, dialect, text), (&world{failing: failing}).rows(t, dialect, text)
			shown := show(first)
			if !slices.Equal(shown, show(second)) {
				t.Fatalf("%s gives %q, and then %q", text, shown, show(second))
			}
			for i, row := range first {
				if earlier, seen := byHash[row.Hash]; seen && earlier != shown[i] || row.Hash != second[i].Hash {
					t.Fatalf("in %s, the hash of %s is that of %s, or changes", text, shown[i], earlier)
				}
				byHash[row.Hash] = shown[i]
			}
		}
	})
}
