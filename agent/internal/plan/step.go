// Package plan decides what an agent does next. From what is wanted, stored and live it gives steps, each with its
// reason: to converge on a release, run hooks, repair drift, prune and remove. It sends no request, reads no clock and
// takes no lock, and a planning function changes nothing: even a change to the model is a step. A Pass feeds back
// what came of the steps and plans again, until all that is left is to wait.
package plan

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/agent/internal/guard"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Action is what a step does.
type Action string

// These change the cluster.
const (
	Apply           Action = "apply"
	RunHook         Action = "run hook"
	Delete          Action = "delete"
	CreateNamespace Action = "create namespace"
	// RetireRecord hides a release's record from Helm.
	RetireRecord Action = "retire record"
)

// These find out what the planner needs to know, or keep its record.
const (
	Render        Action = "render"
	Read          Action = "read"
	ReadNamespace Action = "read namespace"
	// Compare tells whether drift has changed a value, and DryRun whether a replacement could be created.
	Compare Action = "compare"
	DryRun  Action = "dry-run"
	// FindVolumes finds the PersistentVolumeClaims of the object's namespace, or of all, and what owns them.
	FindVolumes Action = "find volumes"
	// FindClaims finds the claims on a PersistentVolume.
	FindClaims Action = "find claims"
	Discover   Action = "discover"
	// FindApplications lists those of an Argo CD on this cluster.
	FindApplications Action = "find applications"
	// Note only changes the model. Store waits until the state is written, and Verify checks that no other pod has written it.
	Note   Action = "note"
	Store  Action = "store"
	Verify Action = "verify"
	// StoreNames records what is about to be created, while admission refuses the state itself.
	StoreNames Action = "store names"
)

// These say why nothing more can be done for now.
const (
	Wait Action = "wait"
	Ask  Action = "ask for approval"
	Fail Action = "fail"
	// Report only tells the model how things stand.
	Report Action = "report"
)

// Step is one thing to do. The steps of one plan may be carried out in any order, or all at once.
type Step struct {
	Action Action
	// App is nil for a step that concerns the whole cluster.
	App    *model.App
	Object *state.Object
	Reason string

	// Clearance is the guard's leave for a Delete.
	Clearance guard.Clearance
	// Mark is that of a hook's phase, for RunHook and for a Read of its object.
	Mark string
	// Request is filled in by Pass.Begin for Apply, Compare and DryRun, but for its target.
	Request *apply.Request
	// Account is filled in by Pass.Begin: the service account that the step's app acts as, if it has one.
	Account v1alpha1.ServiceAccount
	// SparesHelms has an Apply refuse an object of a Helm release, and Record is what a RetireRecord retires.
	SparesHelms bool
	Record      *state.HelmRecord
	// Ticket is the write that a Store waits for, and Job is what a Render runs.
	Ticket state.Ticket
	Job    *model.Job
	// Names are what a StoreNames records.
	Names []state.Name
	// Repairs marks an Apply that undoes drift, and Prunes a Delete of what no app wants.
	Repairs, Prunes bool

	// Plan is what an Ask waits for.
	Plan *v1alpha1.Plan
	// Err is set on a Fail that is to be tried again after a while.
	Err error
	// Until is when to look again, in case nothing else says so.
	Until time.Time
	// quiet marks a wait of moments, which is not worth showing, and awaitsTurn one for another app's hooks.
	quiet, awaitsTurn bool
	// excused marks a wait that is no stall however long it lasts, and failing one for a hook that cannot run as things stand.
	excused, failing bool

	// inFlight is set by Pass.Begin on a step that changes the cluster.
	inFlight *model.Write
	// change is made to the model when the step is taken up, and succeeded once its request has.
	change    func()
	succeeded func(Result, time.Time)
}

// Result is what came of a step.
type Result struct {
	Err error
	// Object is how a read or a write found or left the step's object.
	Object Reading
	// OtherManagers are those that had changed it, and Differs says whether they changed a value.
	OtherManagers []string
	Differs       bool
	Volumes       Volumes
	Claims        []state.Ref
	Applications  *argocd.Applications
	// Undone is what an Apply that repairs has changed.
	Undone model.Undone
	// TrackedAs is the Application whose tracking label an Apply has had to leave on an object that it took over.
	TrackedAs string
}

// Reading is what the API server has just said of an object.
type Reading struct {
	Exists bool
	live.Object
	// Written says that the agent has written it, and IsHook that it is annotated as a hook, of the phase with that Mark.
	Written, IsHook bool
	Mark            string
	// Foreign says that the object does not show the agent, or a tool whose place it takes, to have made it.
	Foreign bool
}

// Volumes says which objects would take a PersistentVolumeClaim along.
type Volumes interface {
	// Of returns why deleting an object may delete a claim, as the end of a sentence about it, or "".
	Of(uid types.UID) string
	// In returns the claims in a namespace that are not being deleted.
	In(namespace string) []state.Ref
	// ByKind returns a claim for each kind of which some object owns one.
	ByKind() map[schema.GroupKind]string
}

// ErrTerminating is the result of applying an object that is on its way out.
var ErrTerminating = errors.New("is being deleted, and is created again once it has gone")

// recheckAfter is for waits that no watch may end, as on an object without the agent's label.
const recheckAfter = 5 * time.Second

// stops reports whether the step does nothing but say why.
func (s Step) stops() bool {
	return s.Action == Wait || s.Action == Ask || s.Action == Fail || s.Action == Report
}

// mayBeQuoted reports whether the step's error may have values of its object. Admission sees the object of a deletion too.
func (s Step) mayBeQuoted(err error) bool {
	if errors.Is(err, ErrTerminating) || errors.Is(err, kinds.ErrUnserved) {
		return false
	}
	return s.Request != nil || s.Action == RunHook || s.Action == Delete && s.App.IsSensitive()
}

// stepID is the same for steps that come to the same.
type stepID struct {
	action Action
	app    *model.App
	key    manifest.Key
}

func (s Step) id() stepID {
	id := stepID{action: s.Action}
	switch s.Action {
	case FindVolumes:
		id.key.Namespace = s.Object.Namespace
	case Read, ReadNamespace, FindClaims:
		id.key = s.Object.Key()
	case Apply, RunHook, Delete, CreateNamespace, RetireRecord, Compare, DryRun:
		id.app, id.key = s.App, s.Object.Key()
	}
	return id
}

// acts reports whether any of the steps does something.
func acts(steps []Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool { return !s.stops() })
}

// actionsFirst leaves out the reasons to stop while there is something to do, as they may be gone by then.
func actionsFirst(steps []Step) []Step {
	if acts(steps) {
		return slices.DeleteFunc(steps, Step.stops)
	}
	return steps
}

func note(a *model.App, reason string, change func()) []Step {
	return []Step{{Action: Note, App: a, Reason: reason, change: change}}
}

func wait(a *model.App, reason string, until time.Time) []Step {
	return []Step{{Action: Wait, App: a, Reason: reason, Until: until}}
}

func fail(a *model.App, err error) []Step {
	return []Step{{Action: Fail, App: a, Reason: err.Error(), Err: err}}
}
