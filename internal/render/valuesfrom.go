package render

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/internal/render/bundle"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// UnknownValue stands for a value that only the cluster has. It is fit for a name, a label or a URL's host.
const UnknownValue = "not-known-offline"

// ErrParentReadsValues says that an app of apps has valuesFrom.
var ErrParentReadsValues = errors.New("an app of apps may not use source.helm.valuesFrom: the principal renders it, and reads no workload cluster")

// errUnchecked ends the render of a chart that may only lack the cluster's values.
var errUnchecked = errors.New("the chart does not render without the cluster's values")

// ClusterValues is what a cluster has for an app's valuesFrom. The zero value is for no cluster, where none is known.
type ClusterValues struct {
	// Read says that Texts has every key that exists.
	Read  bool
	Texts map[appspec.ValuesKey]string
}

// targetPath is Flux's pattern.
var targetPath = regexp.MustCompile(`^([a-zA-Z0-9_\-.\\/]|\[[0-9]{1,5}\])+$`)

// CheckValuesReference returns a field at fault and its mistake, or nothing.
func CheckValuesReference(reference v1alpha1.ValuesReference) (field, mistake string) {
	switch path := reference.TargetPath; {
	case reference.Kind != v1alpha1.ValuesConfigMap && reference.Kind != v1alpha1.ValuesSecret:
		return "kind", fmt.Sprintf("must be ConfigMap or Secret, not %q", reference.Kind)
	case len(validation.IsDNS1123Subdomain(reference.Name)) > 0:
		return "name", fmt.Sprintf("%q cannot be the name of a %s in the app's namespace", reference.Name, reference.Kind)
	case len(validation.IsConfigMapKey(reference.Key())) > 0:
		return "valuesKey", fmt.Sprintf("%q cannot be a key of a %s", reference.ValuesKey, reference.Kind)
	case path != "" && !isTargetPath(path):
		return "targetPath", fmt.Sprintf(`%q is no dotted path, such as db.password, hosts[0].name or files.app\.conf`, path)
	}
	return "", ""
}

func isTargetPath(path string) bool {
	const longest = 250
	keys := strings.Split(strings.NewReplacer(`\\`, "_", `\.`, "_").Replace(path), ".")
	// Helm's parser drops a value whose path has a key without a name.
	nameless := func(key string) bool { return key == "" || key[0] == '[' }
	return len(path) <= longest && targetPath.MatchString(path) && !slices.ContainsFunc(keys, nameless) && setText(map[string]any{}, path, "") == nil
}

func setText(into map[string]any, path, text string) error {
	return setParameter(into, v1alpha1.HelmParameter{Name: path, Value: text, ForceString: true})
}

// PermitsValues checks that an app may read all that its valuesFrom names, whether or not that exists.
func PermitsValues(spec *appspec.Spec) error {
	for _, reference := range spec.ValuesFrom() {
		object := spec.KeyOf(reference).Object()
		if err := PermitsObject(spec.Permit, object); err != nil {
			return fmt.Errorf("source.helm.valuesFrom: %s: %w", object, err)
		}
	}
	return nil
}

// withClusterValues merges a chart's valuesFrom over the values so far, in order.
func (r *renderer) withClusterValues(merged map[string]any, options *v1alpha1.Helm) (_ map[string]any, err error) {
	if len(options.ValuesFrom) == 0 {
		return merged, nil
	} else if err := PermitsValues(r.Spec); err != nil {
		return nil, discreet(err)
	}
	for _, reference := range options.ValuesFrom {
		key := r.Spec.KeyOf(reference)
		switch text, found := r.Values.Texts[key]; {
		case !r.Values.Read:
			r.warnf("%s", UnknownValues(key))
			if reference.TargetPath != "" {
				merged, err = r.mergeText(merged, reference, UnknownValue)
			}
		case found:
			merged, err = r.mergeText(merged, reference, text)
		case !reference.Optional:
			err = errors.New("it does not exist")
		}
		if err != nil {
			return nil, discreet(fmt.Errorf("source.helm.valuesFrom: %s: %w", key, err))
		}
	}
	return merged, nil
}

// UnknownValues is what a command without a cluster says of a key.
func UnknownValues(key appspec.ValuesKey) string {
	return fmt.Sprintf("the values in %s are not known here: source.helm.valuesFrom is read on the workload cluster", key)
}

// mergeText gives errors that quote nothing of the text, as a parser's own may.
func (r *renderer) mergeText(merged map[string]any, reference v1alpha1.ValuesReference, text string) (map[string]any, error) {
	if reference.TargetPath != "" {
		r.noteSecrets(reference, text)
		if setText(merged, reference.TargetPath, text) != nil {
			return nil, fmt.Errorf("targetPath %s goes through an earlier value that is of another type", reference.TargetPath)
		}
		return merged, nil
	}
	loaded, err := loadValues(reference.Key(), []byte(text))
	if err != nil {
		problem, _ := errors.AsType[v1alpha1.Problem](err)
		return nil, fmt.Errorf("line %d: it is no YAML map of values; for a single value, give a targetPath", max(problem.Line, 1))
	}
	r.noteSecrets(reference, loaded)
	return loader.MergeMaps(merged, loaded), nil
}

// noteSecrets has the texts from a Secret masked in what others say of the objects.
func (r *renderer) noteSecrets(reference v1alpha1.ValuesReference, value any) {
	if reference.Kind != v1alpha1.ValuesSecret || !r.Values.Read {
		return
	}
	values.ConvertValue(value, func(scalar any) any {
		if text, isText := scalar.(string); isText {
			r.result.Secrets = append(r.result.Secrets, text)
		}
		return scalar
	})
	r.secretKeys = appendKeys(r.secretKeys, value)
}

func appendKeys(keys []string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			keys = appendKeys(append(keys, key), member)
		}
	case []any:
		for _, item := range value {
			keys = appendKeys(keys, item)
		}
	}
	return keys
}

// noteSecretKeys counts as secrets the keys from a Secret that a chart has named its objects by. One that the
// chart's files have anyway, such as "password", is in a name by chance.
func (r *renderer) noteSecretKeys(objects []manifest.Located, files bundle.Files) {
	if len(r.secretKeys) == 0 {
		return
	}
	var references strings.Builder
	for _, located := range objects {
		references.WriteString(strings.ToLower(ReferenceText(located.Object)))
	}
	slices.Sort(r.secretKeys)
	for _, key := range slices.Compact(r.secretKeys) {
		hasKey := func(file bundle.File) bool { return bytes.Contains(file.Data, []byte(key)) }
		if strings.Contains(references.String(), strings.ToLower(key)) && !slices.ContainsFunc(files, hasKey) {
			r.result.Secrets = append(r.result.Secrets, key)
		}
	}
	r.secretKeys = nil
}

// lacksValues reports whether a chart is rendered without the values that its cluster would give it.
func (r *renderer) lacksValues(options *v1alpha1.Helm) bool {
	return len(options.ValuesFrom) > 0 && !r.Values.Read
}

// standIns lets a chart go on past a required value, where a values file on the cluster may have any.
func (r *renderer) standIns(options *v1alpha1.Helm) template.FuncMap {
	if !r.lacksValues(options) || !slices.ContainsFunc(options.ValuesFrom, func(reference v1alpha1.ValuesReference) bool { return reference.TargetPath == "" }) {
		return nil
	}
	return template.FuncMap{"required": func(_ string, value any) any {
		if value == nil || value == "" {
			return UnknownValue
		}
		return value
	}}
}

// excuse turns a failure that other values might mend into a warning, if the chart lacks some.
func (r *renderer) excuse(options *v1alpha1.Helm, err error) error {
	if err == nil || !r.lacksValues(options) {
		return err
	}
	r.result.Unchecked = true
	r.warnf("%v, so its objects are left out: %v", errUnchecked, r.shown(err))
	return errUnchecked
}
