package argo

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// rootsFile takes the live documents that no file of the repo has.
const rootsFile = "argocd-roots.yaml"

const trackingAnnotation = "argocd.argoproj.io/tracking-id"

// Resources are those under which an API server has Argo CD's documents.
var Resources = []schema.GroupVersionResource{
	{Group: group, Version: "v1alpha1", Resource: "applications"},
	{Group: group, Version: "v1alpha1", Resource: "applicationsets"},
	{Group: group, Version: "v1alpha1", Resource: "appprojects"},
}

// Live is one of the documents of a running Argo CD.
type Live struct{ *unstructured.Unstructured }

// IsApp reports whether the document is an Application.
func (l Live) IsApp() bool { return l.GetKind() == kindApplication }

// IsProject reports whether the document is an AppProject.
func (l Live) IsProject() bool { return l.GetKind() == kindAppProject }

// Status is what Argo CD last found of an Application.
type Status struct {
	ControllerNamespace string     `json:"controllerNamespace"`
	Resources           []Resource `json:"resources"`
	Sync                struct {
		Status   string `json:"status"`
		Revision string `json:"revision"`
	} `json:"sync"`
}

// Rendered reports whether Resources are what Argo CD wants.
func (s Status) Rendered() bool {
	return s.Sync.Status != "Unknown" && (s.Sync.Status != "" || len(s.Resources) > 0)
}

// Resource is an object that an Application renders or tracks.
type Resource struct {
	manifest.Key `json:",inline"`

	// Status is empty for an object that is skipped, or that only copies the tracking of another.
	Status          string `json:"status"`
	Hook            bool   `json:"hook"`
	RequiresPruning bool   `json:"requiresPruning"`
}

// IsDocument reports whether the object is one of Argo CD's own.
func (r Resource) IsDocument() bool {
	return r.Group == group && slices.Contains([]string{kindApplication, kindApplicationSet, kindAppProject}, r.Kind)
}

// Status returns nothing where Argo CD has written none that can be read.
func (l Live) Status() (status Status) {
	written, _ := l.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &status) != nil {
		return Status{}
	}
	return status
}

// Automated reports whether Argo CD syncs the Application by itself.
func (l Live) Automated() bool {
	automated, _, _ := unstructured.NestedMap(l.Object, "spec", "syncPolicy", "automated")
	return automated != nil && automated["enabled"] != false
}

// Written returns the document as a person would have written it.
func (l Live) Written() map[string]any {
	written := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": l.GetKind(), "spec": l.Object["spec"]}}
	written.SetName(l.GetName())
	written.SetNamespace(l.GetNamespace())
	written.SetLabels(l.GetLabels())
	written.SetFinalizers(l.GetFinalizers())
	annotations := l.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return key == trackingAnnotation || slices.Contains(copyAnnotations, key) })
	if len(annotations) > 0 {
		written.SetAnnotations(annotations)
	}
	return written.Object
}

// limitsNothing knows the project that Argo CD makes for itself.
func (l Live) limitsNothing() bool {
	return l.IsProject() && l.GetName() == "default" && sameContent(l.Object["spec"], map[string]any{
		"sourceRepos":              []any{"*"},
		"destinations":             []any{map[string]any{"server": "*", "namespace": "*"}},
		"clusterResourceWhitelist": []any{map[string]any{"group": "*", "kind": "*"}},
	})
}

func sameContent(a, b any) bool { return diff.Contains(a, b) && diff.Contains(b, a) }

// firstDocuments returns those that no other made.
func firstDocuments(all []Live) []Live {
	byKey, makes := map[string]Live{}, map[string][]string{}
	for _, one := range all {
		key := manifest.KeyOf(one.Unstructured).String()
		byKey[key], makes[key] = one, nil
	}
	link := func(maker, made manifest.Key) {
		if _, live := byKey[maker.String()]; live {
			makes[maker.String()] = append(makes[maker.String()], made.String())
		}
	}
	for _, one := range all {
		key := manifest.KeyOf(one.Unstructured)
		for _, owner := range one.GetOwnerReferences() {
			link(manifest.Key{Group: group, Kind: owner.Kind, Namespace: key.Namespace, Name: owner.Name}, key)
		}
		for _, resource := range one.Status().Resources {
			if resource.IsDocument() && !resource.RequiresPruning {
				link(key, resource.Key)
			}
		}
		// Until Argo CD has listed a parent's objects, the child's mark is all that there is.
		name, _, _ := strings.Cut(one.GetAnnotations()[trackingAnnotation], ":")
		parent := manifest.Key{Group: group, Kind: kindApplication, Namespace: key.Namespace, Name: cmp.Or(name, one.GetLabels()["app.kubernetes.io/instance"])}
		if maker, live := byKey[parent.String()]; live && len(maker.Status().Resources) == 0 {
			link(parent, key)
		}
	}
	var first []Live
	for _, key := range origins(makes, func(key string) bool { return byKey[key].IsApp() && len(byKey[key].GetOwnerReferences()) == 0 }) {
		if !byKey[key].limitsNothing() {
			first = append(first, byKey[key])
		}
	}
	return first
}

// liveRoots returns the files that have the first of the live documents, and writes one for those that no file has.
func (i *Imported) liveRoots(repo filetree.Tree, found *scan, all []Live) ([]string, error) {
	byName := map[string]Live{}
	for _, one := range all {
		byName[one.GetKind()+"/"+one.GetName()] = one
	}
	fileOf := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(found.files)) {
		for _, name := range liveDocumentsIn(repo, file, byName) {
			fileOf[name] = cmp.Or(fileOf[name], file)
		}
	}
	var roots, copied []string
	var exported bytes.Buffer
	for _, one := range firstDocuments(all) {
		name := one.GetKind() + "/" + one.GetName()
		if file := fileOf[name]; file != "" {
			roots = append(roots, literalPattern(file))
			continue
		}
		text, err := yaml.Marshal(one.Written())
		if err != nil {
			return nil, err
		}
		exported.WriteString("---\n" + string(text))
		copied = append(copied, name)
	}
	if len(copied) > 0 {
		i.Files[rootsFile], roots = exported.Bytes(), append(roots, rootsFile)
		i.notef("No file has these as Argo CD does, so they were copied to %s: %s. Look there for secrets before you commit it.", rootsFile, strings.Join(copied, ", "))
	}
	slices.Sort(roots)
	return slices.Compact(roots), nil
}

// liveDocumentsIn names the documents of a file, unless one of them is not live just as it is written.
func liveDocumentsIn(repo filetree.Tree, file string, live map[string]Live) (names []string) {
	content, err := repo.ReadFile(file)
	if err != nil || file == rootsFile {
		return nil
	}
	objects, err := manifest.Parse(file, content)
	if err != nil {
		return nil
	}
	for _, located := range objects {
		written := located.Object
		if !(Resource{Key: manifest.KeyOf(written)}).IsDocument() {
			continue
		}
		name := written.GetKind() + "/" + written.GetName()
		// An empty automated says something, as no other empty field does.
		if twin, isLive := live[name]; !isLive || !sameContent(twin.Object["spec"], written.Object["spec"]) || twin.Automated() != (Live{written}).Automated() {
			return nil
		}
		names = append(names, name)
	}
	return names
}
