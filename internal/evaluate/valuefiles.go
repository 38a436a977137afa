package evaluate

import (
	"cmp"
	"regexp"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/controlrepo"
	"github.com/hubward/hubward/internal/render/bundle"
)

var placeholder = regexp.MustCompile(`(?s)\{\{.*?\}\}|\$\{?ARGOCD_APP_[A-Z_]+\}?`)

// valueFilesOf returns the value files and layers of the sets' apps. It goes by the documents and not by their rows, so
// that the answer is the same whichever clusters are evaluated, and covers the file of a cluster that has yet to be added.
func valueFilesOf(sets []*controlrepo.AppSet) (files []bundle.ValueFile) {
	var visit func(value any)
	visit = func(value any) {
		switch typed := value.(type) {
		case []any:
			for _, item := range typed {
				visit(item)
			}
		case values.Map:
			files = append(files, valueFilesOfSource(typed)...)
			for _, member := range typed {
				visit(member)
			}
		}
	}
	for _, set := range sets {
		if set.Node != nil {
			visit(set.Node.Value)
			files = append(files, layerFiles(set.Node.Get("spec", "layers"))...)
		}
	}
	return files
}

func withWildcards(value any) string {
	text, _ := value.(string)
	return placeholder.ReplaceAllString(text, bundle.Wildcard)
}

func layerFiles(layers *document.Node) (files []bundle.ValueFile) {
	if !layers.IsList() {
		return nil
	}
	for _, layer := range layers.Items {
		files = append(files, bundle.ValueFile{Name: "/" + withWildcards(cmp.Or(layer.Get("path").Text(), layer.Text()))})
	}
	return files
}

func valueFilesOfSource(one values.Map) (files []bundle.ValueFile) {
	if one["helm"] == nil {
		return nil
	}
	file := bundle.ValueFile{Chart: withWildcards(one["chart"])}
	if file.Chart == "" {
		// A generator's template may leave the path to the set's.
		if file.Path = withWildcards(one["path"]); file.Path == "" {
			file.Path = bundle.Wildcard
		}
	}
	add := func(name any) {
		if file.Name = withWildcards(name); file.Name != "" {
			files = append(files, file)
		}
	}
	// All of helm, or all of the list, may be one placeholder.
	helm, _ := one["helm"].(values.Map)
	add(one["helm"])
	add(helm["valueFiles"])
	names, _ := helm["valueFiles"].([]any)
	for _, name := range names {
		add(name)
	}
	parameters, _ := helm["fileParameters"].([]any)
	for _, parameter := range parameters {
		fields, _ := parameter.(values.Map)
		add(fields["path"])
	}
	return files
}
