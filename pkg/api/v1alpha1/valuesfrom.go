package v1alpha1

import "cmp"

// ValuesKind is the kind of object that a chart's values can come from.
type ValuesKind string

// The kinds that valuesFrom reads.
const (
	ValuesConfigMap ValuesKind = "ConfigMap"
	ValuesSecret    ValuesKind = "Secret"
)

// ValuesReference names one key of a ConfigMap or Secret on the workload cluster, in the app's namespace.
type ValuesReference struct {
	Kind ValuesKind `json:"kind"`
	Name string     `json:"name"`
	// ValuesKey is the key of the object's data. Default: values.yaml.
	ValuesKey string `json:"valuesKey,omitempty"`
	// TargetPath is the dotted path of one value, which is set to the key's text. Without it, the key holds a values file.
	TargetPath string `json:"targetPath,omitempty"`
	// Optional passes over an object or a key that does not exist. Otherwise the app is held until it does.
	Optional bool `json:"optional,omitempty"`
}

// Key returns the key that is read.
func (r ValuesReference) Key() string { return cmp.Or(r.ValuesKey, "values.yaml") }
