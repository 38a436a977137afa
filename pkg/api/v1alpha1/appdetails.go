package v1alpha1

// AppDetails is one app on one cluster. It has none of the app's values.
type AppDetails struct {
	AppSummary `json:",inline"`
	Cluster    string     `json:"cluster"`
	Connection Connection `json:"connection"`
	// Commit is the control repo's commit that the wanted content is from: an earlier one, until a rollout
	// reaches the cluster. It and all from Content on are empty for an app that is held or being removed.
	Commit string `json:"commit,omitempty"`
	// RunningCommit is the AppSummary's Commit, which the one above hides.
	RunningCommit string `json:"runningCommit,omitempty"`
	// Content names what the app renders from, without its policy or project. It is the same wherever that is.
	Content    string          `json:"content,omitempty"`
	Namespace  string          `json:"namespace,omitempty"`
	Sources    []SourceSummary `json:"sources,omitempty"`
	SyncPolicy SyncPolicy      `json:"syncPolicy,omitzero"`
	DependsOn  []string        `json:"dependsOn,omitempty"`
	// DeniedProxyVerbs tells a person who has grants by project which of get, patch and delete they lack on the cluster's proxy.
	DeniedProxyVerbs []string `json:"deniedProxyVerbs,omitempty"`
}

// Upkeep says what an agent would undo, were someone else to change an object.
type Upkeep struct {
	// Repairs says that the agent makes the object again, and puts back the fields that it sets, without being asked.
	Repairs bool `json:"repairs,omitempty"`
	// Replicas is the count that it sets, unless that is left to others. It also gives way to an autoscaler that is not the app's.
	Replicas *int64 `json:"replicas,omitempty"`
	// ReplicasWithheld says that it sets a count, which is not given because the app is sensitive.
	ReplicasWithheld bool `json:"replicasWithheld,omitempty"`
	// Autoscaled says that the app has an autoscaler for the object.
	Autoscaled bool `json:"autoscaled,omitempty"`
	// RestartedAt says that it sets the annotation by which kubectl restarts a workload.
	RestartedAt bool `json:"restartedAt,omitempty"`
}

// SourceSummary says where an app's files are.
type SourceSummary struct {
	// Kind is helm, kustomize or directory; or empty for a source that only lends its files to others.
	Kind           string `json:"kind,omitempty"`
	RepoURL        string `json:"repoURL,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	Path           string `json:"path,omitempty"`
	Chart          string `json:"chart,omitempty"`
}

// AppValues says where each value of an app came from.
type AppValues struct {
	Commit string `json:"commit"`
	// Withheld says why every value is masked, if they are. Those that look secret always are.
	Withheld string `json:"withheld,omitempty"`
	// Parents are the apps of apps that made its document, from the root down.
	Parents []Parent `json:"parents,omitempty"`
	// Values are what Helm is given, Fields are the App's own, and Keys are the rest of its row's.
	Values   []TracedValue `json:"values"`
	Fields   []TracedValue `json:"fields"`
	Keys     []TracedValue `json:"keys"`
	Problems []Problem     `json:"problems"`
}

// TracedValue is one final value.
type TracedValue struct {
	Key          string `json:"key"`
	WrittenValue `json:",inline"`
	// Template is what was written there, if that is a template.
	Template string `json:"template,omitempty"`
	// Overrode is what lost, the nearest loser first.
	Overrode []WrittenValue `json:"overrode,omitempty"`
}

// WrittenValue is a value as one place gives it. File is empty for a default, and for what a generator made.
type WrittenValue struct {
	// Value is JSON, kept as text so that no client rounds a number.
	Value string `json:"value"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
}

// ObjectView is one object of a cluster, to be read by a person. The data of Secrets is masked.
type ObjectView struct {
	// UID and Live, which is YAML, are empty if the object does not exist.
	UID  string `json:"uid,omitempty"`
	Live string `json:"live,omitempty"`
	// Wanted is the YAML that the app renders, if an app was named and wants the object.
	Wanted string `json:"wanted,omitempty"`
	// Diff is a unified diff from Live to Wanted, over the fields that Wanted has and that are not ignored. It is empty if they agree.
	Diff string `json:"diff,omitempty"`
	// Uncompared says why the values of a Secret could not be compared, if so. They may then differ where Diff shows nothing.
	Uncompared string `json:"uncompared,omitempty"`
	// Withheld says why there is nothing but the UID, if so.
	Withheld string `json:"withheld,omitempty"`
}
