// Package valuestest draws free-form values for property tests.
package valuestest

import (
	"encoding/json"
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Main runs a package's tests with a fixed seed, which -rapid.seed overrides.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// Map draws a nested map. Its keys are few, so that two maps often clash, and its scalars are the awkward ones.
func Map() *rapid.Generator[map[string]any] { return mapOf(3) }

func mapOf(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "on", "1", "x.y"}), value(depth-1), 0, 4)
}

func value(depth int) *rapid.Generator[any] {
	scalar := rapid.OneOf(
		rapid.SampledFrom([]any{nil, true, false, int64(0), int64(1), json.Number("0.5"), "", "1", "1.10", "0042", "no", "null", "~", "2031-01-02", "{{a}}", "a: b\nc"}),
		rapid.Int64().AsAny(),
		rapid.StringMatching(`[ -~é😀]{0,8}`).AsAny(),
	)
	if depth == 0 {
		return scalar
	}
	return rapid.OneOf(scalar, mapOf(depth).AsAny(), rapid.SliceOfN(value(depth-1), 0, 3).AsAny())
}
