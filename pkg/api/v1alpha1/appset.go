package v1alpha1

// AppSet makes one App for each row of its generators.
type AppSet struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Metadata   Metadata   `json:"metadata"`
	Spec       AppSetSpec `json:"spec"`
}

// AppSetSpec says which rows there are, and how each becomes an App.
type AppSetSpec struct {
	// Generators give their rows one after another.
	Generators []Generator `json:"generators"`
	// Layers are files of values, merged in order into .values, below the row's own.
	Layers []Layer `json:"layers,omitempty"`
	// Permit defaults to everything; for an ephemeral set, to each app's own namespace.
	Permit *Permit `json:"permit,omitempty"`
	// Ephemeral lets removed apps go without approval, along with their volumes and namespaces.
	Ephemeral bool     `json:"ephemeral,omitempty"`
	Rollout   *Rollout `json:"rollout,omitempty"`
	// Template may be left out when an exec generator prints whole Apps.
	Template *AppTemplate `json:"template,omitempty"`
}

// AppTemplate is an App whose strings and map keys are templates.
type AppTemplate struct {
	Metadata Metadata `json:"metadata"`
	Spec     AppSpec  `json:"spec"`
}

// Layer is a file of values. It may be written as its path alone.
type Layer struct {
	// Path is a template. The strings of a file named *.tmpl.yaml are templates too, resolved after all layers have merged.
	Path string `json:"path"`
	// Optional allows the file to be absent.
	Optional bool `json:"optional,omitempty"`
}

// UnmarshalJSON reads a path or an object.
func (l *Layer) UnmarshalJSON(data []byte) error {
	type object Layer
	return unmarshalPathOrObject(data, &l.Path, (*object)(l))
}
