package evaluate

import (
	"errors"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/generator"
	"github.com/hubward/hubward/internal/evaluate/template"
)

// identity is an app's cluster and name. Either is empty where it is unknown.
type identity struct{ cluster, app string }

const (
	nameField        = "metadata.name"
	destinationField = "spec.destination.name"
)

// identify finds the identity of a rendered app. With an error, it returns the half that it could find.
func identify(rendered, row values.Map) (id identity, err error) {
	metadata, _ := rendered["metadata"].(values.Map)
	spec, _ := rendered["spec"].(values.Map)
	destination, _ := spec["destination"].(values.Map)

	cluster := destination["name"]
	if cluster == nil {
		cluster = row[generator.ClusterKey]
	}
	if id.cluster, _ = values.ScalarText(cluster); cluster == nil {
		err = document.FieldErrorf(destinationField, "a cluster's name is required, since the row has no key named cluster")
	} else if id.cluster == "" {
		err = document.FieldErrorf(destinationField, "must be a cluster's name, not %s", values.JSON(cluster))
	}
	name, _ := values.ScalarText(metadata["name"])
	if invalid := values.CheckName(name); invalid != nil {
		return id, document.FieldErrorf(nameField, "%v", invalid)
	}
	id.app = name
	return id, err
}

// unknownValues stands for .values when the layers could not be merged, so that no default can pass for them.
type unknownValues struct{}

func (unknownValues) Resolve() (any, error) { return nil, errors.New("the values are unknown") }

// partialIdentity finds what it can of the identity of a row that could not be rendered. Unless complete says that the row has
// all its keys, only plain lookups are trusted: anything more could give another answer once the rest are there.
func partialIdentity(tree *template.Tree, row values.Map, complete bool) identity {
	field := func(otherwise any, path ...string) string {
		part, known := tree.Get(path...)
		if !known || part != nil && !complete && !part.IsLookup() {
			return ""
		}
		value := otherwise
		if part != nil && !part.Node.IsNull() {
			value, _ = part.Render(row)
		}
		text, _ := values.ScalarText(value)
		return text
	}
	id := identity{cluster: field(row[generator.ClusterKey], "spec", "destination", "name"), app: field(nil, "metadata", "name")}
	if values.CheckName(id.app) != nil {
		id.app = ""
	}
	return id
}
