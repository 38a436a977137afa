package kubeschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hubward/hubward/internal/testkit/testcluster"
)

func TestTheHistoryEndsWithTheLinkedTypes(t *testing.T) {
	t.Parallel()
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/api").Output()
	must(t, err)
	if !strings.HasPrefix(string(linked), fmt.Sprintf("v0.%d.", newest)) {
		t.Errorf("the history ends at 1.%d, and go.mod has %s: run go run ./hack/kubehistory", newest, linked)
	}
	for _, row := range kindRows {
		if row.isIn(newest) && goTypeOf(row.api().WithKind(row.kind)) == nil {
			t.Errorf("%s %s has no Go type", row.api(), row.kind)
		}
	}
}

// published is a schema in an API server's OpenAPI document.
type published struct {
	Ref        string                    `json:"$ref"`
	AllOf      []published               `json:"allOf"`
	Properties map[string]published      `json:"properties"`
	Items      *published                `json:"items"`
	Additional *published                `json:"additionalProperties"`
	Enum       []string                  `json:"enum"`
	Kinds      []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// comparison holds Go types and their history to a server's own schemas.
type comparison struct {
	*testing.T
	release int
	schemas map[string]published
	seen    map[reflect.Type]bool
}

func (c *comparison) compare(at string, goType reflect.Type, theirs published) {
	if len(theirs.AllOf) == 1 {
		theirs = theirs.AllOf[0]
	}
	if theirs.Ref != "" {
		theirs = c.schemas[path.Base(theirs.Ref)]
	}
	goType = pointedTo(goType)
	ours := formOf(goType)
	for _, value := range theirs.Enum {
		if ours.enum != nil && value != "" && !slices.Contains(ours.enum, value) {
			c.Errorf("%s may be %s", at, value)
		}
	}
	switch {
	case theirs.Items != nil:
		c.compare(at+"[]", goType.Elem(), *theirs.Items)
	case theirs.Additional != nil:
		c.compare(at+".*", goType.Elem(), *theirs.Additional)
	case theirs.Properties != nil && !c.seen[goType]:
		c.seen[goType] = true
		c.compareFields(at, ours, theirs)
	}
}

func (c *comparison) compareFields(at string, ours *form, theirs published) {
	keys := slices.Concat(slices.Collect(maps.Keys(ours.fields)), slices.Collect(maps.Keys(ours.changed)), slices.Collect(maps.Keys(theirs.Properties)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		row := ours.changed[key]
		member, served := theirs.Properties[key]
		if known := row.since <= c.release && (ours.fields[key] != nil || row.removed > c.release); known != served {
			c.Errorf("%s.%s: known is %t, and served is %t", at, key, known, served)
		} else if served && ours.fields[key] != nil {
			c.compare(at+"."+key, ours.fields[key], member)
		}
	}
}

func TestEveryKindAndFieldIsAsTheServerHasIt(t *testing.T) {
	t.Parallel()
	checker, discovery := serversChecker(t), testcluster.Client(t).Discovery()
	documents, err := discovery.OpenAPIV3().Paths()
	must(t, err)
	seen, compared := map[reflect.Type]bool{}, 0
	for _, api := range checker.APIs() {
		groupVersion, kind := path.Split(api)
		parsed, _ := schema.ParseGroupVersion(strings.TrimSuffix(groupVersion, "/"))
		if !IsBuiltIn(parsed.WithKind(kind)) {
			continue
		}
		name := "apis/" + parsed.String()
		if parsed.Group == "" {
			name = "api/v1"
		}
		if documents[name] == nil {
			t.Fatalf("the server does not serve %s", api)
		}
		text, err := documents[name].Schema("application/json")
		must(t, err)
		var document struct {
			Components struct{ Schemas map[string]published }
		}
		must(t, json.Unmarshal(text, &document))
		for _, theirs := range document.Components.Schemas {
			if slices.Contains(theirs.Kinds, parsed.WithKind(kind)) {
				compared++
				(&comparison{t, checker.to, document.Components.Schemas, seen}).compare(api, goTypeOf(parsed.WithKind(kind)), theirs)
			}
		}
	}
	if compared < 50 {
		t.Errorf("only %d kinds were compared", compared)
	}
}

func TestChartsSeeEveryKindThatTheServerServes(t *testing.T) {
	t.Parallel()
	apis := serversChecker(t).APIs()
	_, lists, err := testcluster.Client(t).Discovery().ServerGroupsAndResources()
	if len(lists) == 0 {
		t.Fatal(err)
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			isOurs := strings.Contains(list.GroupVersion, "hubward.io") || strings.Contains(list.GroupVersion, "example.test")
			if api := list.GroupVersion + "/" + resource.Kind; !isOurs && !strings.Contains(resource.Name, "/") && !slices.Contains(apis, api) {
				t.Errorf("%s is missing", api)
			}
		}
	}
}
