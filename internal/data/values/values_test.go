package values

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/hubward/hubward/internal/testkit/valuestest"
)

func TestMain(m *testing.M) { valuestest.Main(m) }

func TestMergeLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, over := Merge(nil, valuestest.Map().Draw(t, "base")), valuestest.Map().Draw(t, "over")
		written := JSON([]any{base, over})
		merged := Merge(base, over)
		for law, holds := range map[string]bool{
			"an empty map changes nothing":      reflect.DeepEqual(Merge(base, Map{}), base),
			"merging twice is merging once":     reflect.DeepEqual(Merge(merged, over), merged),
			"Overlay differs only by its nulls": reflect.DeepEqual(Merge(nil, Overlay(base, over)), merged),
			"neither argument changes":          JSON([]any{base, over}) == written,
		} {
			if !holds {
				t.Fatalf("broken: %s", law)
			}
		}
		for key, value := range over {
			got, present := merged[key]
			if _, isMap := value.(Map); !isMap && (present != (value != nil) || !reflect.DeepEqual(got, value)) {
				t.Fatalf("%q was overridden with %v, and is %v", key, value, got)
			}
		}
	})
}

func TestHashesAreEqualExactlyWhenValuesAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := valuestest.Map().Draw(t, "a")
		b := Overlay(a, valuestest.Map().Draw(t, "change"))
		if (HashOf(a) == HashOf(b)) != reflect.DeepEqual(a, b) {
			t.Fatalf("%v and %v", a, b)
		}
	})
}

func TestOnlyANumberThatPrintsBackIsANumber(t *testing.T) {
	for text, want := range map[string]any{"0": int64(0), "-7": int64(-7), "1.5": json.Number("1.5"), "1.0": json.Number("1.0"), "true": true, "~": nil} {
		if got := Plain(text); got != want {
			t.Errorf("%s is %#v", text, got)
		}
	}
	for text := range strings.FieldsSeq("1.10 1.00 01.0 1.2.0 9007199254740993.0 0042 -0 +1 12e3 0x1F 1_000 .5 1. 10000000000000000000 0.10000000000000000001 no on 2031-01-02 12:30 -.inf") {
		if got := Plain(text); got != text {
			t.Errorf("%s is %#v", text, got)
		}
	}
}

func TestLookupFindsKeysWithDotsOfTheirOwn(t *testing.T) {
	keys := Map{"labels": Map{"example.test/team": "pay", "example": "other"}, "zones": []any{"x", "y"}, "gone": nil}
	for path, want := range map[string]any{"labels.example.test/team": "pay", "zones.1": "y", "zones.2": nil, "gone": nil, "gone.below": nil} {
		if got, exists := Lookup(keys, path); got != want || exists != (want != nil) {
			t.Errorf("%s is %v", path, got)
		}
	}
}

func TestNamesAreCheckedAsKubernetesDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a1A._-]{0,5}`).Draw(t, "name")
		if (CheckName(name) == nil) != (validation.IsDNS1123Subdomain(name) == nil) || (CheckNamespace(name) == nil) != (validation.IsDNS1123Label(name) == nil) {
			t.Fatal("the checks disagree")
		}
	})
}

func TestASwapOfLettersIsALikelySlip(t *testing.T) {
	if nearest, likely := Nearest("taem", slices.Values([]string{"cluster", "team", "tier"})); nearest != "team" || !likely {
		t.Errorf("got %q, %v", nearest, likely)
	}
}
