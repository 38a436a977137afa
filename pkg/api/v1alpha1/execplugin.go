package v1alpha1

// KindExecPlugin is the kind of an ExecPlugin.
const KindExecPlugin = "ExecPlugin"

// ExecPlugin registers a command that AppSets may run as an exec generator. It is the operator's document,
// and is read from the plugin server's config, never from a control repo.
type ExecPlugin struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   Metadata       `json:"metadata"`
	Spec       ExecPluginSpec `json:"spec"`
}

// ExecPluginSpec says what runs, and for how long.
type ExecPluginSpec struct {
	// Command is the program and its arguments, with no shell. It starts at the root of a copy of the control repo.
	Command []string `json:"command"`
	// Timeout is a duration such as 90s. The default is 30s.
	Timeout string `json:"timeout,omitempty"`
	// Env is added to the command's environment, which otherwise has only PATH, HOME, TMPDIR and LANG.
	Env map[string]string `json:"env,omitempty"`
}
