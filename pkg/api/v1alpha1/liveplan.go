package v1alpha1

import "encoding/json"

// CauseHeld is an app that was not checked because what it should be is unknown.
const CauseHeld Cause = "held"

// PlanBase is what the fleet runs, as far as a person may plan changes to it.
type PlanBase struct {
	// Commit is the one that the hub has evaluated, and Revision the branch or tag that it follows, if it was told one.
	Commit   string `json:"commit"`
	Revision string `json:"revision,omitempty"`
	// ControlURLs are those by which the hub knows the control repo.
	ControlURLs []string `json:"controlURLs,omitempty"`
	// Projects, if there are any, are the only ones whose apps the person may plan.
	Projects []string `json:"projects,omitempty"`
	// AnyCluster says that the person's grant is not only for the clusters that are listed.
	AnyCluster bool              `json:"anyCluster,omitempty"`
	Clusters   []PlanBaseCluster `json:"clusters"`
}

// PlanBaseCluster is a cluster with its apps, sorted by name.
type PlanBaseCluster struct {
	Name string        `json:"name"`
	Apps []PlanBaseApp `json:"apps,omitempty"`
}

// PlanBaseApp is an app that a cluster has or should have.
type PlanBaseApp struct {
	Name      string `json:"name"`
	AppSet    string `json:"appSet,omitempty"`
	Project   string `json:"project,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Wanted is the digest of its spec at the hub's commit. Running is the one that its agent last applied whole or, with
	// no report, the same. Either may be empty.
	Wanted  string `json:"wanted,omitempty"`
	Running string `json:"running,omitempty"`
	// ManualWave is the manual wave that the cluster is in, and Paused says that the AppSet's rollout is paused.
	ManualWave string `json:"manualWave,omitempty"`
	Paused     bool   `json:"paused,omitempty"`
}

// PlanEntry is one line of the unmerged content that a plan is asked for. It has a Bundle, a Guard, or an App on a Cluster.
type PlanEntry struct {
	// Bundle is one that some spec names. Each is sent once, and none may be left out.
	Bundle []byte         `json:"bundle,omitempty"`
	Guard  *DeletionGuard `json:"guard,omitempty"`

	Cluster string `json:"cluster,omitempty"`
	App     string `json:"app,omitempty"`
	// Spec is the app's new one. An app has either that or Remove.
	Spec   json.RawMessage `json:"spec,omitempty"`
	Remove bool            `json:"remove,omitempty"`
	// Doubts say what looks like a slip in the app's inputs.
	Doubts []string `json:"doubts,omitempty"`
	// AppSetGoes says that a removed app's AppSet goes with it, and Unlisted that its cluster leaves the map.
	AppSetGoes bool `json:"appSetGoes,omitempty"`
	Unlisted   bool `json:"unlisted,omitempty"`
}

// ClusterPlan is one line of the answer. It has an entry for each app that was sent for the cluster, sorted by name.
type ClusterPlan struct {
	Cluster string    `json:"cluster"`
	Apps    []AppPlan `json:"apps"`
	// Guarded are the apps whose removal the fleet-wide deletion guard would keep for approval.
	Guarded []string `json:"guarded,omitempty"`
}

// EditTexts replaces, in place, each text of a plan that content or a cluster may have written. It drops the objects' apps.
func (p *AppPlan) EditTexts(edit func(string) string) {
	editObject := func(object *ObjectRef) {
		if object != nil {
			object.Namespace, object.Name, object.App = edit(object.Namespace), edit(object.Name), ""
		}
	}
	for i := range p.Changes {
		p.Changes[i].Detail = edit(p.Changes[i].Detail)
		editObject(&p.Changes[i].Object)
	}
	for _, findings := range [][]Finding{p.Refusals, p.Warnings, p.NotChecked} {
		for i := range findings {
			findings[i].Message = edit(findings[i].Message)
			editObject(findings[i].Object)
		}
	}
	for _, texts := range [][]string{p.Approvals, p.Notes} {
		for i, text := range texts {
			texts[i] = edit(text)
		}
	}
}
