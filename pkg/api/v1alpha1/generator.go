package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Generator gives rows. It has exactly one member besides selector.
type Generator struct {
	List     *ListGenerator     `json:"list,omitempty"`
	Clusters *ClustersGenerator `json:"clusters,omitempty"`
	Git      *GitGenerator      `json:"git,omitempty"`
	Matrix   *MatrixGenerator   `json:"matrix,omitempty"`
	Merge    *MergeGenerator    `json:"merge,omitempty"`
	Plugin   *PluginGenerator   `json:"plugin,omitempty"`
	Exec     *ExecGenerator     `json:"exec,omitempty"`
	Script   *ScriptGenerator   `json:"script,omitempty"`

	PullRequest *PullRequestGenerator `json:"pullRequest,omitempty"`
	SCMProvider *SCMProviderGenerator `json:"scmProvider,omitempty"`

	// Selector filters the finished rows on dotted keys, compared as text.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// RowOptions are what every generator takes.
type RowOptions struct {
	// Selector filters the rows before values are added.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Values are templated with each row, and merged into its .values.
	Values Values `json:"values,omitempty"`
}

// ListGenerator gives rows that are written out.
type ListGenerator struct {
	RowOptions `json:",inline"`

	Elements []Values `json:"elements,omitempty"`
	// ElementsYaml is further elements, as the text of a YAML or JSON list.
	ElementsYaml string `json:"elementsYaml,omitempty"`
}

// ClustersGenerator gives a row for each cluster of the map: its keys, and its name as cluster.
type ClustersGenerator struct {
	RowOptions `json:",inline"`
}

// GitGenerator gives a row for each matching directory, file or branch. It has one of the three.
type GitGenerator struct {
	RowOptions `json:",inline"`

	// RepoURL defaults to the control repo, at the commit under evaluation.
	RepoURL string `json:"repoURL,omitempty"`
	// RepoURLs, for branches, gives one row for each distinct name across these repos.
	RepoURLs []string `json:"repoURLs,omitempty"`
	// Revision is a branch, tag, range of tags or commit.
	Revision    string          `json:"revision,omitempty"`
	Directories []PathPattern   `json:"directories,omitempty"`
	Files       []PathPattern   `json:"files,omitempty"`
	Branches    []BranchPattern `json:"branches,omitempty"`
	// PathParamPrefix puts the path keys under this key.
	PathParamPrefix string `json:"pathParamPrefix,omitempty"`
}

// PathPattern matches directories or files.
type PathPattern struct {
	// Path has * for one segment, ** for any number, {a,b} for either, and <name> to capture a segment as a key.
	Path string `json:"path"`
	// Exclude drops what this pattern matches from the other entries.
	Exclude bool `json:"exclude,omitempty"`
	// Fallback patterns are tried in order where path does not exist.
	Fallback []string `json:"fallback,omitempty"`
}

// BranchPattern matches the names of branches.
type BranchPattern struct {
	// Pattern is written like a path pattern.
	Pattern string `json:"pattern"`
	// Exclude drops what this pattern matches from the other entries.
	Exclude bool `json:"exclude,omitempty"`
}

// MatrixGenerator gives the product of its children, each templated with the row so far.
type MatrixGenerator struct {
	RowOptions `json:",inline"`

	Generators []Generator `json:"generators"`
}

// MergeGenerator gives the rows of its first child, overridden by the later children's rows that have the same mergeKeys.
type MergeGenerator struct {
	RowOptions `json:",inline"`

	// MergeKeys are dotted paths.
	MergeKeys  []string    `json:"mergeKeys"`
	Generators []Generator `json:"generators"`
}

// PluginGenerator gives the rows that an HTTP service answers.
type PluginGenerator struct {
	RowOptions `json:",inline"`

	ConfigMapRef ConfigMapRef   `json:"configMapRef"`
	Input        GeneratorInput `json:"input,omitzero"`
	// RequeueAfterSeconds is how often the service is asked again. Default 1800.
	RequeueAfterSeconds *int64 `json:"requeueAfterSeconds,omitempty"`
}

// ConfigMapRef names the ConfigMap, in the principal's namespace, that registers a plugin.
type ConfigMapRef struct {
	Name string `json:"name"`
}

// GeneratorInput is what a plugin, a program or a script is given.
type GeneratorInput struct {
	Parameters Values `json:"parameters,omitempty"`
}

// ExecGenerator gives the rows, or the whole Apps, that a registered program prints.
type ExecGenerator struct {
	RowOptions `json:",inline"`

	// Name names an ExecPlugin.
	Name  string         `json:"name"`
	Input GeneratorInput `json:"input,omitzero"`
	// RequeueAfterSeconds is how often the program is run again. Default 1800.
	RequeueAfterSeconds *int64 `json:"requeueAfterSeconds,omitempty"`
}

// ScriptGenerator gives the rows, or the whole Apps, that the function generate(ctx) of a Starlark file returns.
type ScriptGenerator struct {
	RowOptions `json:",inline"`

	// Path is that of the file, from the root of the document's repo.
	Path  string         `json:"path"`
	Input GeneratorInput `json:"input,omitzero"`
}
