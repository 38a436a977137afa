package jq

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func example(t *testing.T) (object map[string]any) {
	t.Helper()
	err := yaml.Unmarshal([]byte(`
kind: Kite
metadata: {annotations: {a.test/x: "1", a.test/y: "2", b: "3"}}
data: {config: '{"auth":1,"size":2}', plain: '{"size":2}'}
list: [{name: web, port: 80, env: [{name: A}]}, {name: side-1, port: 81}, {name: side-2}]`), &object)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

var named = map[string]string{
	`.list[].port`:                             "/list/0/port /list/1/port /list/2/port",
	`.list[]?.env[]?.name`:                     "/list/0/env/0/name",
	`.list[] | select(.name == "web") | .port`: "/list/0/port",
	`.list[] | select(.port > 80 and .port - 1 == 40 * 2).name`:      "/list/1/name",
	`.list[] | select(.name | test("^SIDE-\\d$"; "i"))`:              "/list/1 /list/2",
	`.list[] | select(.name | contains("-2") or startswith("w"))`:    "/list/0 /list/2",
	`.list[] | select(.name | IN("web", "x")) | (.name, .port)`:      "/list/0/name /list/0/port",
	`.list[] | select(.name | sub("-\\d"; "") == "side") | .name`:    "/list/1/name /list/2/name",
	`.list[] | select("\(.name):\(.port)" == "web:80") | .env`:       "/list/0/env",
	`.list[] | select([.name] - ["web"] | length == 0) | .env`:       "/list/0/env",
	`.list[] | select(any(.env[]?; .name == "A")) | .port`:           "/list/0/port",
	`.list[-1], .list[7], .list[:1][].port`:                          "/list/0/port /list/2",
	`.list[1:]`:                                                      "/list/1 /list/2",
	`.list[1:][1].name`:                                              "/list/2/name",
	`.. | .port? | numbers`:                                          "/list/0/port /list/1/port",
	`first(.list[]).name, getpath(["data", "plain"])`:                "/data/plain /list/0/name",
	`.metadata.annotations | .[keys[] | select(startswith("a."))]`:   "/metadata/annotations/a.test~1x /metadata/annotations/a.test~1y",
	`.kind as $k | if $k == "Kite" then .data else empty end`:        "/data",
	`select((.metadata.labels // {}) | has("x") | not) | .spec.size`: "/spec/size",
	// One failure, as on the second item here, undoes the whole expression.
	`.list[].env[].name`:                   "",
	`.absent[]`:                            "",
	`.metadata.annotations | to_entries[]`: "",
}

func TestWhatAnExpressionNames(t *testing.T) {
	for expression, want := range named {
		found, err := Find([]string{expression}, example(t))
		slices.Sort(found)
		if got := strings.Trim(fmt.Sprint(found), "[]"); got != want || err != nil {
			t.Errorf("%s names %q, want %q: %v", expression, got, want, err)
		}
	}
}

// Argo CD runs del(EXPRESSION) in gojq as it comes.
func TestMeteringChangesNoAnswer(t *testing.T) {
	deleted := func(expression string, metered bool) string {
		query, err := gojq.Parse("del(" + expression + ")")
		if err == nil && metered {
			err = instrument(query)
		}
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		code, err := gojq.Compile(query, newMeter().functions()...)
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		output, _ := code.Run(asInput(example(t))).Next()
		encoded, _ := json.Marshal(output)
		return string(encoded)
	}
	for expression := range named {
		if got, want := deleted(expression, true), deleted(expression, false); got != want {
			t.Errorf("%s leaves %s, and in Argo CD %s", expression, got, want)
		}
	}
}

func TestAFilterAfterTheBracketNamesWhatItChanges(t *testing.T) {
	found, err := Find([]string{`.nothing) | .data[] |= (fromjson | del(.auth) | tojson`, `.absent[]`, `.`}, example(t))
	if fmt.Sprint(found) != "[/data/config]" || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestWhatIsRefusedOnReading(t *testing.T) {
	for expression, want := range map[string]string{
		`.a[] | select(.name == "x)`:          "unterminated string",
		``:                                    "missing query",
		`.a[] | selct(.b)`:                    "selct is not supported",
		`.a[] | select(.b; .c)`:               "select/2",
		`.[$x]`:                               "$x",
		`.[env.HOME]`:                         "env is not supported",
		`.[$ENV.HOME]`:                        "$ENV is not supported",
		`.[input]`:                            "input is not supported",
		`import "a" as a; .a`:                 "modules",
		`def f: f; f`:                         "def is not supported",
		`until(true==false; [.] + [1])`:       "until is not supported",
		`recurse(.)`:                          "recurse is not supported",
		`select(.a | test(.b))`:               "plain string",
		`select(.a | test("("))`:              "is invalid",
		`select(.a | test("(abc){900}"))`:     "limit of 500 instructions",
		".a" + strings.Repeat(" | .a", 1_000): "limit of 4096 bytes",
	} {
		if err := Check(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gave %v, want %q", expression, err, want)
		}
	}
}

func TestCostlyExpressionsEndAtALimitInLittleMemory(t *testing.T) {
	for _, costly := range []string{
		`[range(1e12)]`,
		`"x" * 2e9`,
		`reduce range(40) as $i ("x"; . + .)`,
		`reduce range(40) as $i ("x"; "\(.)\(.)")`,
		`reduce range(60) as $i (1; [., .]) | tojson`,
		`reduce range(60) as $i (1; {a: ., b: .}) | . == .`,
		`reduce range(40) as $i (99; . * .)`,
		`reduce range(60) as $i ("\""; tojson)`,
		`null | .[500000000] = 1`,
		`null | getpath([500000000]) |= 1`,
		`("x" * 100000) as $s | [range(20000) | ""] | join($s)`,
		`"x" * 500000 | [match(""; "g")]`,
		`try [range(1e12)] catch 1`,
		`[range(50000)] as $l | $l[range(1e9) | 0:]`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Find([]string{"select(" + costly + ") | .kind"}, example(t))
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), "the limit of") || allocated > 100 {
			t.Errorf("%s allocated %d MiB, and gave %v", costly, allocated, err)
		}
	}
}

func TestALargeObjectIsWithinTheLimits(t *testing.T) {
	items := make([]any, 5_000)
	for i := range items {
		items[i] = map[string]any{"name": fmt.Sprint("item-", i), "text": strings.Repeat("x", 200)}
	}
	found, err := Find([]string{`.items[] | select(.name | endswith("0")) | .text`, `.. | .name? | strings`}, map[string]any{"items": items})
	if len(found) != 5_500 || err != nil {
		t.Errorf("found %d fields: %v", len(found), err)
	}
}
