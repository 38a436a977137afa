// Package execute carries out the planner's steps against the API server. It decides nothing.
package execute

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/agent/internal/access"
	"github.com/hubward/hubward/agent/internal/argocd"
	"github.com/hubward/hubward/agent/internal/helmrelease"
	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/live"
	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/volumes"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

const (
	// requestsAtOnce bounds the requests for objects in flight. One app gets half, so that it cannot starve the rest.
	requestsAtOnce       = 16
	requestsAtOnceForApp = requestsAtOnce / 2
	// stuckAfter is when a request stops counting, so that one app's dead webhook does not hold up the others.
	stuckAfter = 2 * time.Second
	// watchPatience bounds the wait for a watch to begin before a hook or a Job that expires.
	watchPatience = 10 * time.Second
	// requestTimeout outlasts the API server's own, so it only ends a request on a dead connection.
	requestTimeout = 90 * time.Second
)

// Config is what an Executor needs.
type Config struct {
	Cluster *access.Cluster
	Core    corev1client.CoreV1Interface
	Kinds   *kinds.Catalog
	Live    *live.Cache
	Store   *state.Store
	// Agent is the agent's namespace.
	Agent string
	// Dry says that Cluster is a dry run's access.
	Dry bool
}

// Executor is safe for concurrent use.
type Executor struct {
	Config
	namespaces *namespaces
	requests   *semaphore.Weighted
	argo       argocd.Finder
}

// New returns an executor.
func New(config Config) *Executor {
	return &Executor{Config: config, namespaces: newNamespaces(config.Cluster.Own.Objects, config.Agent), requests: semaphore.NewWeighted(requestsAtOnce)}
}

// Recorder is asked whether each step still stands just before its request, and is told what came of those that did.
type Recorder interface {
	Begin(step *plan.Step) bool
	Record(step *plan.Step, result plan.Result)
}

// Run carries out the steps of one plan, several at a time.
func (e *Executor) Run(ctx context.Context, steps []plan.Step, recorder Recorder) {
	var wanted []schema.GroupVersionKind
	byApp := map[*model.App][]*plan.Step{}
	for i := range steps {
		step := &steps[i]
		byApp[step.App] = append(byApp[step.App], step)
		if isForObject(step) && step.Action != plan.Delete && !slices.Contains(wanted, step.Object.GroupVersionKind()) {
			wanted = append(wanted, step.Object.GroupVersionKind())
		}
	}
	_, unlearned := e.Kinds.Learn(ctx, wanted...)

	var apps sync.WaitGroup
	for _, own := range byApp {
		apps.Go(func() {
			var group errgroup.Group
			group.SetLimit(requestsAtOnceForApp)
			for _, step := range own {
				group.Go(func() error { e.run(ctx, step, recorder, unlearned); return nil })
			}
			_ = group.Wait() // Errors are recorded with their steps.
		})
	}
	apps.Wait()
}

func isForObject(step *plan.Step) bool {
	return slices.Contains([]plan.Action{plan.Apply, plan.RunHook, plan.Delete, plan.Read, plan.Compare, plan.DryRun}, step.Action)
}

func (e *Executor) run(ctx context.Context, step *plan.Step, recorder Recorder, unlearned error) {
	if isForObject(step) {
		if e.requests.Acquire(ctx, 1) != nil {
			return
		}
		release := sync.OnceFunc(func() { e.requests.Release(1) })
		defer release()
		defer time.AfterFunc(stuckAfter, release).Stop()
	}
	if !recorder.Begin(step) {
		return
	}
	result := plan.Result{Err: unlearned}
	if unlearned == nil || !isForObject(step) {
		result = e.do(ctx, step)
	}
	recorder.Record(step, result)
}

// do sends a step's requests. A watch that it starts lasts as long as ctx. What an app's content asks for is done as its
// account, and what only safeguards the cluster or keeps the agent's record with the agent's own rights.
func (e *Executor) do(ctx context.Context, step *plan.Step) (result plan.Result) {
	if step.Mark != "" || step.Action == plan.Apply && step.Object.Expires {
		if _, resource, err := e.Kinds.View().Find(step.Object.Ref); err == nil {
			// A Job may end and go at once. A watch that fails says so in the log, and the planner's timer then takes its place.
			e.Live.AwaitWatch(ctx, resource, step.Object.Namespace, watchPatience)
		}
	}
	as, err := e.Cluster.As(step.Account)
	if err != nil {
		return plan.Result{Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if step.SparesHelms {
		ctx = apply.SparingHelms(ctx)
	}
	switch step.Action {
	case plan.Apply, plan.Compare, plan.DryRun:
		return e.send(ctx, as.Objects, step)
	case plan.RunHook:
		result.Object, result.Err = e.runHook(ctx, as.Objects, step)
	case plan.Read:
		result.Object, result.Err = e.read(ctx, as.Objects, step)
	case plan.Delete:
		result.Object, result.Err = e.delete(ctx, as.Objects, step.Clearance)
	case plan.ReadNamespace:
		result.Object.Exists, result.Err = e.namespaces.exists(ctx, step.Object.Name)
	case plan.CreateNamespace:
		object, err := e.namespaces.create(ctx, as.Objects, step.Object.Name)
		result.Object, result.Err = e.reading(object), err
	case plan.RetireRecord:
		result.Err = helmrelease.Retire(ctx, as.Metadata, *step.Record)
	case plan.FindVolumes:
		result.Volumes, result.Err = volumes.Find(ctx, e.Cluster.Own.Metadata, e.Kinds.View(), step.Object.Namespace)
	case plan.FindClaims:
		result.Claims, result.Err = volumes.ClaimsOn(ctx, e.Core, step.Object.Name)
	case plan.FindApplications:
		if resource, served := e.Kinds.View().Nearest(manifest.ArgoApplication.WithVersion("")); served {
			result.Applications, result.Err = e.argo.Find(ctx, e.Cluster.Own.Objects, resource.GroupVersionResource)
		}
	case plan.Discover:
		result.Err = e.Kinds.Refresh(ctx)
	case plan.Store:
		result.Err = e.Store.Await(ctx, step.Ticket)
	case plan.StoreNames:
		result.Err = e.Store.StoreNames(ctx, step.Names)
	case plan.Verify:
		result.Err = e.Store.Verify(ctx)
	default:
		result.Err = fmt.Errorf("%s is no step for an executor", step.Action)
	}
	return result
}
