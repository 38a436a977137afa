package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/testkit/wait"
)

const kiteFields = `size: {type: integer}, color: {type: string}, locked: {type: boolean}, tails: {type: array, items: {type: string}},
  line: {type: object, properties: {length: {type: integer}}}, owner: {type: string, nullable: true, default: nobody},
  values: {type: object, x-kubernetes-preserve-unknown-fields: true},
  env: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}`

// defineKites serves the versions given, of which v1 is stored and has one more field.
func (o *tracked) defineKites(versions ...string) {
	var defined []string
	for _, version := range versions {
		more := map[string]string{"v1": ", mode: {type: string, default: calm}"}[version]
		defined = append(defined, fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s},
  x-kubernetes-validations: [{rule: "!has(self.locked) || self.size == oldSelf.size", message: it is locked}]}}}}}`, version, version == "v1", kiteFields+more))
	}
	o.createClusterWide(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kites.$ns.test},
  spec: {group: $ns.test, scope: Namespaced, names: {kind: Kite, plural: kites}, versions: [` + strings.Join(defined, ", ") + "]}}")
	wait.For(o.t, "those versions to be served", func() error {
		for _, version := range []string{"v1beta1", "v1"} {
			_, err := o.admin.Resource(o.request(o.kite(version, "")).Resource).List(o.t.Context(), metav1.ListOptions{})
			if (err == nil) != slices.Contains(versions, version) {
				return fmt.Errorf("a list of %s gives %q", version, fmt.Sprint(err))
			}
		}
		return nil
	})
}

func (o *tracked) kite(version, spec string) string {
	return fmt.Sprintf("{apiVersion: %s.test/%s, kind: Kite, metadata: {name: web}, spec: {%s}}", o.namespace, version, spec)
}

func TestABlankInACustomResourceStaysOnlyWhereItIsAValue(t *testing.T) {
	t.Parallel()
	o := track(t)
	o.defineKites("v1")
	const kept = "owner: null, values: {a: null, env: [{name: A}, {name: A}]}"
	for _, spec := range []string{"tails: null, mode: null", "tails: [a], line: {length: 1}", "line: {}", "line: {length: null}, tails: null"} {
		o.commit(o.kite("v1", spec+", "+kept))
		o.wantFresh(o.kite("v1", spec+", "+kept))
	}
	o.commit(o.kite("v1", "misplaced: null, "+kept))
	o.wantFresh(o.kite("v1", kept))
	o.wantRefusal(o.kite("v1", "env: [{name: A}, {name: A}]"), "Duplicate value")
}

func TestACustomResourceMovesToANewVersion(t *testing.T) {
	for _, served := range [][]string{{"v1beta1", "v1"}, {"v1"}} {
		t.Run(fmt.Sprint(served), func(t *testing.T) {
			t.Parallel()
			o := track(t)
			o.defineKites("v1beta1", "v1")
			o.commit(o.kite("v1beta1", "size: 1, color: red, tails: [a]"))
			o.edit("operator", "{op: add, path: /spec/line, value: {length: 9}}")
			o.defineKites(served...)
			o.wantField(o.commit(o.kite("v1", "size: 2, tails: [a]")), "spec", "map[line:map[length:9] mode:calm owner:nobody size:2 tails:[a]]")
			o.wantField(o.commit(o.kite("v1", "size: 3")), "spec", "map[line:map[length:9] mode:calm owner:nobody size:3]")
			if fmt.Sprint(o.methods) != "[PATCH]" {
				t.Errorf("the next change took %s", o.methods)
			}
		})
	}
}

func TestOthersKeepTheirFieldsWhenAMoveMeetsAHandEdit(t *testing.T) {
	t.Parallel()
	o := track(t)
	o.defineKites("v1beta1", "v1")
	o.commit(o.kite("v1beta1", "size: 1, color: red"))
	o.edit("operator", "{op: add, path: /spec/line, value: {length: 9}}")
	o.edit("kubectl-edit", "{op: replace, path: /spec/color, value: blue}")
	live := o.commit(o.kite("v1", "size: 1"))
	o.wantField(live, "spec", "map[line:map[length:9] mode:calm owner:nobody size:1]")
	if !slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "operator" }) {
		t.Errorf("the managers are %v", live.GetManagedFields())
	}
}

func TestARewriteLiftsNoLock(t *testing.T) {
	t.Parallel()
	o := track(t)
	o.defineKites("v1")
	o.commit(o.kite("v1", "size: 1"))
	o.edit("kubectl-edit", "{op: add, path: /spec/locked, value: true}")
	o.wantRefusal(o.kite("v1", "size: 2"), "it is locked")
}
