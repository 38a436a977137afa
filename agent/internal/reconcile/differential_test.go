package reconcile

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

var editSeeds = flag.Uint64("edit-seeds", 2, "how many seeds the test of random edits tries")

// After each round of edits, every object must be the same as a dry-run create of its manifest gives. These may differ:
//   - A field that a hand edit set or removed while git lacked it or left it blank, and that git has not set since.
//     With selfHeal, a port that took the place of git's only one is no such field.
//   - What a controller has added, which must also still be there unless a hand edit removed it.
//   - What the API server allocates, and the defaults in serverKept.
func TestRandomEditsInGitAndByHandEndAsAFreshCreateWould(t *testing.T) {
	for seed := range *editSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e := &editing{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 1)), heals: seed%2 == 0}
			e.begin()
			for range 8 {
				e.round()
			}
			e.requireIdle()
		})
	}
}

// serverKept is what the API server allocates, and the defaults that it neither refuses nor clears once they have no
// use. kubectl apply leaves those too.
var serverKept = regexp.MustCompile(`^Service\.spec\.(clusterIPs?|ports\[.*\]\.nodePort)$|^DaemonSet\..*(template\.generation|rollingUpdate\.max\w+)$`)

type editing struct {
	*world
	random   *rand.Rand
	heals    bool
	subjects []*subject
}

// subject is one object under edit. Fields go by the names that flatten gives them.
type subject struct {
	git variant
	// byHand may differ from a fresh create, and theirs must be as a controller left them.
	byHand  map[string]bool
	theirs  map[string]string
	history []string
}

func (e *editing) begin() {
	quiet := rest.CopyConfig(e.cluster)
	quiet.WarningHandlerWithContext = rest.NoWarnings{}
	e.admin = dynamic.NewForConfigOrDie(quiet)
	e.set("definition", robotDefinition())
	e.converge()
	for _, shape := range shapes {
		s := &subject{git: variant{shape: shape}.turned(e.random, 0), byHand: map[string]bool{}, theirs: map[string]string{}}
		e.subjects = append(e.subjects, s)
		if e.random.IntN(2) == 0 {
			old := e.decode(s.git.turned(e.random, 4))
			_, err := e.client(old, e.ns).Create(e.t.Context(), old, metav1.CreateOptions{FieldManager: "helm"})
			must(e.t, err)
			s.note("helm", old.Object)
		}
	}
	e.publish()
	e.settle()
}

func (e *editing) round() {
	for _, s := range e.subjects {
		switch e.random.IntN(8) {
		case 0:
			e.inject(s)
		case 1, 2, 3, 4, 5:
			e.editByHand(s)
		}
	}
	// Without selfHeal, the commit meets the hand edits.
	if e.heals {
		e.settle()
	}
	for _, s := range e.subjects {
		s.git = s.git.turned(e.random, e.random.IntN(5))
	}
	e.publish()
	e.settle()
}

func (s *subject) note(who string, what any) {
	encoded, _ := json.Marshal(what)
	s.history = append(s.history, fmt.Sprintf("%s: %s", who, encoded))
}

func (e *editing) decode(v variant) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	must(e.t, object.UnmarshalJSON(e.toJSON(v.String())))
	return object
}

func (e *editing) client(object *unstructured.Unstructured, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return e.admin.Resource(resource).Namespace(namespace)
}

func (e *editing) publish() {
	var manifests strings.Builder
	for _, s := range e.subjects {
		manifests.WriteString(s.git.String())
		wanted := e.decode(s.git)
		s.note("git", wanted.Object)
		for field, value := range flatten(wanted) {
			s.byHand[field] = s.byHand[field] && isBlank(value)
		}
	}
	if e.heals {
		e.set("a", manifests.String())
	} else {
		e.set("a", manifests.String(), noSelfHeal)
	}
	e.commit()
	e.waitStatus("the commit to be applied", func(status *event.Status) bool { return appOf(status, "a").Applied == e.apps["a"].String() })
}

// editByHand makes the object another variant, in one of kubectl's ways. An edit that is refused has no effect.
func (e *editing) editByHand(s *subject) {
	other := s.git.turned(e.random, 1+e.random.IntN(3))
	other.choices["@version"] = s.git.choices["@version"]
	wanted, from, to := e.decode(s.git), e.toJSON(s.git.String()), e.toJSON(other.String())
	ctx, client := e.t.Context(), e.client(wanted, e.ns)
	before, err := client.Get(ctx, "web", metav1.GetOptions{})
	must(e.t, err)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	must(e.t, err)
	form, options := types.MergePatchType, metav1.PatchOptions{FieldManager: "kubectl-patch"}
	switch typed, _ := scheme.Scheme.New(wanted.GroupVersionKind()); e.random.IntN(8) {
	case 0:
		must(e.t, client.Delete(ctx, "web", metav1.DeleteOptions{}))
		clear(s.byHand)
		clear(s.theirs)
		s.note("delete", nil)
		return
	case 1:
		form, patch, options = types.ApplyPatchType, to, metav1.PatchOptions{FieldManager: "kubectl", Force: new(true)}
	case 2, 3, 4:
		if strategic, err := strategicpatch.CreateTwoWayMergePatch(from, to, typed); err == nil {
			form, patch = types.StrategicMergePatchType, strategic
			options.FieldManager = []string{"kubectl-edit", "kubectl-client-side-apply"}[e.random.IntN(2)]
		}
	}
	if after, err := client.Patch(ctx, "web", form, patch, options); err == nil {
		s.note(options.FieldManager, json.RawMessage(patch))
		s.noteHandEdit(flatten(before), flatten(after), flatten(wanted), e.heals)
	}
}

func (s *subject) noteHandEdit(before, after, git map[string]string, heals bool) {
	ports := func(fields map[string]string) []string {
		return slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(field string) bool {
			return !strings.HasSuffix(field, "].port") && !strings.HasSuffix(field, "].containerPort")
		})
	}
	replacesPort := heals && len(ports(git)) == 1 && len(ports(before)) == 1 && len(ports(after)) == 1 && after[ports(git)[0]] == ""
	for _, field := range differing(before, after) {
		delete(s.theirs, field)
		if isBlank(git[field]) && (!replacesPort || !strings.Contains(field, ".ports[")) {
			s.byHand[field] = true
		}
	}
}

func isBlank(value string) bool { return value == "" || value == fmt.Sprint(nil) }

// inject adds what a controller would.
func (e *editing) inject(s *subject) {
	wanted := e.decode(s.git)
	form, patch := types.MergePatchType, "{metadata: {annotations: {injected: x}}}"
	if strings.HasPrefix(wanted.GetAPIVersion(), "apps/") {
		form, patch = types.StrategicMergePatchType, "{spec: {template: {spec: {containers: [{name: injected, image: 'proxy:1', volumeMounts: [{name: v, mountPath: /v}]}]}}}}"
	}
	after, err := e.client(wanted, e.ns).Patch(e.t.Context(), "web", form, e.toJSON(patch), metav1.PatchOptions{FieldManager: "injector"})
	must(e.t, err)
	s.note("injector", patch)
	for field, value := range flatten(after) {
		if strings.Contains(field, "injected") {
			s.theirs[field] = value
		}
	}
}

func (e *editing) settle() {
	e.t.Helper()
	for _, s := range e.subjects {
		wanted := e.decode(s.git)
		fresh, err := e.client(wanted, e.agentNS).Create(e.t.Context(), wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		must(e.t, err)
		wait.For(e.t, "the "+wanted.GetKind()+" to be as a fresh one", func() error {
			live, err := e.client(wanted, e.ns).Get(e.t.Context(), "web", metav1.GetOptions{})
			if err == nil {
				err = s.compare(live, fresh)
			}
			if err == nil {
				return nil
			}
			status := e.Status()
			if !e.heals && status.Sequence == e.next.Sequence && appOf(status, "a").Sync == v1alpha1.SyncDrifted {
				e.requestSync("a")
				e.commit()
			}
			return fmt.Errorf("%w\nafter\n%s\nthe status is %+v", err, strings.Join(s.history, "\n"), appOf(status, "a"))
		})
	}
}

func (s *subject) compare(live, fresh *unstructured.Unstructured) error {
	got, want := flatten(live), flatten(fresh)
	maps.Copy(want, s.theirs)
	var errs []error
	for _, field := range differing(got, want) {
		if !s.byHand[field] && !serverKept.MatchString(field) {
			errs = append(errs, fmt.Errorf("%s is %q, want %q", field, got[field], want[field]))
		}
	}
	// A variable can refer only to those before it.
	if order := variables(fresh); !slices.Equal(order, slices.DeleteFunc(variables(live), func(name string) bool { return !slices.Contains(order, name) })) {
		errs = append(errs, fmt.Errorf("the variables are %v, want %v", variables(live), order))
	}
	return errors.Join(errs...)
}

func (e *editing) requireIdle() {
	// An edit that has only changed who manages a field may be waiting for its repair.
	for range 2 {
		e.restart()
		e.requestSync("a")
		e.converge()
	}
	if writes := slices.DeleteFunc(e.wire.takeWrites(), func(line string) bool { return strings.Contains(line, e.agentNS) }); len(writes) > 0 {
		e.t.Errorf("with nothing to do, it wrote %q", writes)
	}
}

func differing(a, b map[string]string) []string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(field string) bool { return a[field] == b[field] })
}

func variables(object *unstructured.Unstructured) (names []string) {
	containers, _, _ := unstructured.NestedSlice(object.Object, "spec", "template", "spec", "containers")
	for _, container := range containers {
		env, _ := container.(map[string]any)["env"].([]any)
		for _, variable := range env {
			names = append(names, fmt.Sprint(variable.(map[string]any)["name"]))
		}
	}
	return names
}

// flatten gives each value of an object's content and annotations by its path, in which items go by their keys.
func flatten(object *unstructured.Unstructured) map[string]string {
	content, fields := maps.Clone(object.Object), map[string]string{}
	content["metadata"], _, _ = unstructured.NestedFieldNoCopy(content, "metadata", "annotations")
	delete(content, "status")
	flattenInto(fields, object.GetKind(), content)
	return fields
}

func flattenInto(fields map[string]string, path string, value any) {
	items, _ := value.([]any)
	members, isMap := value.(map[string]any)
	switch {
	case len(items) > 0 && keyOf(items[0]) != "":
		groups := map[string][]any{}
		for _, item := range items {
			groups[keyOf(item)] = append(groups[keyOf(item)], item)
		}
		for key, group := range groups {
			if at := path + "[" + key + "]"; len(group) == 1 {
				flattenInto(fields, at, group[0])
			} else {
				fields[at] = fmt.Sprint(group)
			}
		}
	case isMap && !strings.HasSuffix(path, ".emptyDir"):
		for name, member := range members {
			flattenInto(fields, path+"."+name, member)
		}
	case value != nil || strings.Contains(path, ".values."):
		fields[path] = fmt.Sprint(value)
	}
}

func keyOf(item any) string {
	members, _ := item.(map[string]any)
	if port := cmp.Or(members["containerPort"], members["port"]); port != nil {
		return fmt.Sprint(port, "/", cmp.Or(members["protocol"], "TCP"))
	}
	key, _ := cmp.Or(members["mountPath"], members["name"], members["ip"], members["id"]).(string)
	return key
}
