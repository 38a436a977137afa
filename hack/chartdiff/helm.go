package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/hubward/hubward/internal/testkit/devtool"
)

// rendering is a chart's objects, or why there are none.
type rendering struct {
	objects []*unstructured.Unstructured
	refusal error
	// invalid is a reason for which Helm's objects cannot be installed.
	invalid string
}

// helm runs helm template on a chart with one file of values, or none, and remembers each run.
type helm struct {
	chart
	file string
	args []string
	runs map[string][]rendering
}

// run returns a version's nth run.
func (h *helm) run(ctx context.Context, tool devtool.Tool, nth int) (rendering, error) {
	if h.runs == nil {
		h.runs = map[string][]rendering{}
	}
	for len(h.runs[tool.Version]) <= nth {
		program, err := tool.Path(ctx)
		if err != nil {
			return rendering{}, err
		}
		args := append([]string{"template", releaseName, h.path(""), "--namespace", namespace, "--kube-version", kubeVersion, "--include-crds"}, h.args...)
		if h.file != "" {
			args = append(args, "--values", h.path(h.file))
		}
		output, err := exec.CommandContext(ctx, program, args...).Output()
		var made rendering
		if exit, refused := errors.AsType[*exec.ExitError](err); refused && exit.Exited() {
			_, cause, _ := strings.Cut(string(exit.Stderr), "Error: ")
			made.refusal = errors.New(cmp.Or(cause, string(exit.Stderr)))
		} else if err != nil {
			return rendering{}, err
		} else if err := made.read(output); err != nil {
			made.invalid = err.Error()
		}
		h.runs[tool.Version] = append(h.runs[tool.Version], made)
	}
	return h.runs[tool.Version][nth], nil
}

// read decodes Helm's output as kubectl would, and so with none of the code that is under test.
func (r *rendering) read(output []byte) error {
	decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(output))
	for {
		var raw runtime.RawExtension
		var fields map[string]any
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if len(raw.Raw) == 0 {
			continue
		} else if err := utiljson.Unmarshal(raw.Raw, &fields); err != nil {
			return err
		}
		r.add(fields)
	}
}

func (r *rendering) add(fields map[string]any) {
	object := &unstructured.Unstructured{Object: fields}
	if items, has := fields["items"]; has && strings.HasSuffix(object.GetKind(), "List") {
		list, _ := items.([]any)
		for _, item := range list {
			members, _ := item.(map[string]any)
			r.add(members)
		}
		return
	}
	if len(fields) == 0 {
		return
	}
	if r.invalid = cmp.Or(r.invalid, flaw(object)); neverRuns(object) {
		return
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	at := slices.IndexFunc(r.objects, func(other *unstructured.Unstructured) bool {
		return object.GetName() != "" && nameOf(other) == nameOf(object)
	})
	if at < 0 {
		r.objects = append(r.objects, object)
	} else if !reflect.DeepEqual(r.objects[at], object) {
		r.invalid = cmp.Or(r.invalid, nameOf(object)+" is defined twice")
	}
}

// flaw returns why no API server would take an object, as far as its metadata shows.
func flaw(object *unstructured.Unstructured) string {
	if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName()+object.GetGenerateName() == "" {
		return fmt.Sprintf("%q lacks an apiVersion, a kind or a name", nameOf(object))
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return fmt.Sprintf("%s: %v", nameOf(object), err)
		}
	}
	return ""
}

func hooksOf(object *unstructured.Unstructured) []string {
	hooks, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", "helm.sh/hook")
	return strings.Fields(strings.ReplaceAll(hooks, ",", " "))
}

// neverRuns finds the hooks of helm test, which no release makes.
func neverRuns(object *unstructured.Unstructured) bool {
	hooks := hooksOf(object)
	return len(hooks) > 0 && !slices.ContainsFunc(hooks, func(hook string) bool {
		return !strings.HasPrefix(hook, "test")
	})
}
