package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/bundle"
)

const helmHook = "helm.sh/hook"

// helmsHooks has the names of the hooks that Helm knows, and whether each is a test.
var helmsHooks = map[string]bool{
	"pre-install": false, "post-install": false, "pre-upgrade": false, "post-upgrade": false, "pre-delete": false, "post-delete": false,
	"pre-rollback": false, "post-rollback": false, "test": true, "test-success": true,
}

// print returns a chart's objects as a file for Kustomize. Its own parser reads them, as it differs from Kubernetes' over
// such words as yes.
func (in *inflater) print(wanted *inflatedChart, chart *loadedChart, output map[string]string) ([]byte, error) {
	var printed bundle.Files
	if wanted.IncludeCRDs {
		for _, file := range chart.CRDObjects() {
			printed = append(printed, bundle.File{Name: chart.fileOf(file.File.Data), Data: file.File.Data})
		}
	}
	templates := chart.templateFiles()
	for _, name := range slices.Sorted(maps.Keys(output)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			printed = append(printed, bundle.File{Name: cmp.Or(templates[name], name), Data: []byte(trimDocuments(output[name], true))})
		}
	}
	var text []byte
	for _, file := range printed {
		if in.printed += len(file.Data); in.printed > limit.RenderedBytes {
			return nil, manifest.Problemf(file.Name, 0, "the source's charts render more than the limit of %d MiB", limit.RenderedBytes>>20)
		}
		objects, err := wanted.read(file)
		if err != nil {
			return nil, err
		}
		objects = slices.DeleteFunc(objects, func(object *resource.Resource) bool { return in.leavesOut(wanted, object) })
		if text, err = appendResources(text, objects); err != nil {
			return nil, wanted.problem(err)
		}
	}
	return text, nil
}

// read returns the objects of a file, marked as Helm's so that the kustomization's namespace passes them by.
func (c *inflatedChart) read(file bundle.File) ([]*resource.Resource, error) {
	if err := manifest.CheckAliases(file.Name, file.Data); err != nil {
		return nil, err
	}
	var objects []*resource.Resource
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	for _, document := range separator.Split(string(file.Data), -1) {
		parsed, err := factory.SliceFromBytes([]byte(document))
		for _, object := range parsed {
			err = cmp.Or(err, object.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")))
			if object.GetKind() == "Secret" {
				content, _ := object.Map() // The build reports what does not convert.
				c.secrets.AddDocument(content)
			}
		}
		if err != nil {
			_, placed := manifest.Parse(file.Name, file.Data)
			return nil, cmp.Or(inOutput(placed), manifest.Problemf(file.Name, 0, "kustomize: %s", c.secrets.Text(quotedInput.ReplaceAllString(err.Error(), "$1 …"))))
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// leavesOut reports whether an object is a hook that `helm template` would not print.
func (in *inflater) leavesOut(wanted *inflatedChart, object *resource.Resource) bool {
	names, isHook := object.GetAnnotations(helmHook)[helmHook]
	if !isHook || wanted.SkipHooks {
		return isHook
	}
	for name := range strings.SplitSeq(strings.ToLower(names), ",") {
		isTest, known := helmsHooks[strings.TrimSpace(name)]
		if !known {
			in.warnf("chart %s: %s %s is left out, since Helm knows no hook %q", wanted.Chart, object.GetKind(), object.GetName(), name)
		}
		if !known || isTest && wanted.SkipTests {
			return true
		}
	}
	return false
}

// appendResources writes objects as documents for a build. Kustomize's encoder alters some scalars, such as a folded one with
// an indented line, and the CLI runs it once. So it is run once here, and what it gave is written in a style that it leaves alone.
func appendResources(text []byte, objects []*resource.Resource) ([]byte, error) {
	for _, object := range objects {
		document, err := object.RNode.String()
		if err != nil {
			return nil, err
		}
		encoded, err := kyaml.Parse(document)
		if err != nil {
			return nil, err
		}
		plainStyle(encoded.YNode())
		if document, err = encoded.String(); err != nil {
			return nil, err
		}
		text = append(append(text, "---\n"...), document...)
	}
	return text, nil
}

// plainStyle drops block scalars, braces and comments.
func plainStyle(node *kyaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	node.Style &^= kyaml.FlowStyle
	if node.Style&(kyaml.LiteralStyle|kyaml.FoldedStyle) != 0 || strings.Contains(node.Value, "\n") {
		node.Style = kyaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		plainStyle(child)
	}
}
