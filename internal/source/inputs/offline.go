package inputs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/plugin"
	"github.com/hubward/hubward/internal/source/pluginserver"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/signers"
)

// OfflineConfig says what an offline command evaluates.
type OfflineConfig struct {
	// RepoDir is the control repo: a directory, which may be anywhere inside a checkout, or a bare repo.
	RepoDir string
	// Revision is anything that names a commit, such as HEAD~1. Empty means the working tree.
	Revision string
	// Branch, if set, is one more that the tree stands for, where an app names it.
	Branch string
	// PluginsFile, if set, has ConfigMap, Secret and ExecPlugin documents. Repository Secrets count as on the hub.
	PluginsFile string
	// Repositories has further repository Secrets, and the ConfigMaps of what to trust. The file's win.
	Repositories plugin.Registry
	// Checkouts are read in place of other repos.
	Checkouts []Checkout
	// CacheDir keeps fetched commits and charts for the next run. Empty means until Close.
	CacheDir string
	// Signers, if set, must have signed the revision, or HEAD, and every other commit of the control repo that is used.
	Signers *signers.File
}

// offline asks each question as it comes, and waits for the answer.
type offline struct {
	*clients
	started  time.Time
	checkout gitrepo.Checkout
	revision string
	branch   string
	tree     filetree.Tree
	standIns []*standIn
	heads    headIndex

	mu       sync.Mutex
	listings map[gitrepo.Repo]func() (*gitrepo.Refs, error)
	// semaphores bound the calls that run at once, as in the principal.
	semaphores map[string]chan struct{}
}

// Offline returns the inputs of an offline command, whose calls block until they have an answer.
func Offline(ctx context.Context, config OfflineConfig) (*Round, error) {
	dir := cmp.Or(config.RepoDir, ".")
	location, err := repoaccess.ParseGit(dir, ".")
	if err != nil {
		return nil, err
	}
	if location.Scheme != repoaccess.File {
		return nil, fmt.Errorf("%s is not a directory; clone the repo first", mask.URL(dir))
	}
	var registry plugin.Registry
	where := "in " + config.PluginsFile
	if config.PluginsFile == "" {
		where = "to be found without --plugins"
	} else if registry, err = plugin.ReadFile(config.PluginsFile); err != nil {
		return nil, err
	}
	secrets := map[string]*corev1.Secret{}
	maps.Copy(secrets, config.Repositories.Secrets)
	maps.Copy(secrets, registry.Secrets)
	// Generators may name a Secret or a ConfigMap of either.
	both := plugin.Registry{Secrets: secrets, ConfigMaps: map[string]*corev1.ConfigMap{}}
	maps.Copy(both.ConfigMaps, config.Repositories.ConfigMaps)
	maps.Copy(both.ConfigMaps, registry.ConfigMaps)
	keyring := repoaccess.NewKeyring(slices.Collect(maps.Values(secrets))).
		Trusting(config.Repositories.Objects(where).ConfigMap).Trusting(registry.Objects(where).ConfigMap)
	cacheDir, release := chooseCacheDir(config.CacheDir)
	o := &offline{started: time.Now(), revision: config.Revision, branch: config.Branch, listings: map[gitrepo.Repo]func() (*gitrepo.Refs, error){}, semaphores: map[string]chan struct{}{}}
	o.clients = newClients(location, cacheDir, func() repoaccess.Keyring { return keyring }, registry.Objects(where), runHere(registry.Commands, where))
	o.forgeObjects = both.Objects(where)
	if err := o.openControl(ctx); err != nil {
		return nil, err
	}
	if o.signatures = newSignatures(config.Signers); o.signatures != nil {
		if err := o.vetHead(ctx); err != nil {
			release()
			return nil, err
		}
	}
	for _, given := range config.Checkouts {
		opened, err := o.openStandIn(ctx, given)
		if err != nil {
			return nil, err
		}
		o.standIns = append(o.standIns, opened)
	}
	return o.newRound(o.tree, o.answer, func(bool) { release() }).scopedBy(keyring, o.origin), nil
}

func (o *offline) openControl(ctx context.Context) (err error) {
	dir := o.control.String()
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the directory %s does not exist", dir)
	}
	o.checkout = o.repos.OpenCheckout(dir)
	if err := o.checkout.CheckFormat(); err != nil {
		return repoError(o.control, err)
	}
	if url := o.checkout.Origin(); url != "" {
		if origin, err := repoaccess.ParseGit(url, dir); err == nil {
			o.origin = origin
		}
	}
	if o.revision == "" && !o.checkout.IsBare() {
		o.tree, err = filetree.Dir(dir)
		return err
	}
	if o.tree, err = o.checkout.Resolve(ctx, o.revision); err != nil {
		return repoError(o.control, err)
	}
	return nil
}

func (o *offline) answer(ctx context.Context, q question) answer {
	if q.kind != kindRepo && q.kind != kindBranches {
		found := o.askLimited(ctx, q)
		o.heads.set(q.key, found.heads)
		return q.unlessMissing(found, false)
	}
	return o.answerFromCheckout(ctx, q)
}

func (o *offline) answerOfRepo(ctx context.Context, q question) answer {
	location, err := o.locate(ctx, q.url)
	if err != nil {
		return answer{err: err}
	}
	if location.Key() != o.control.Key() && location.Key() != o.origin.Key() {
		repo := o.repos.Open(location)
		refs, err := o.list(ctx, repo)
		return o.vet(location, repo, askRepo(ctx, location, repo, refs, err, q.key))
	}
	refs, err := o.list(ctx, o.checkout)
	if q.kind == kindRepo && o.meansControl(q.revision, refs) {
		return answer{tree: o.tree}
	}
	return o.fromOrigin(ctx, q, o.vet(o.control, o.checkout, askRepo(ctx, o.control, o.checkout, refs, err, q.key)))
}

func (o *offline) askLimited(ctx context.Context, q question) answer {
	o.mu.Lock()
	if o.semaphores[q.queueName()] == nil {
		o.semaphores[q.queueName()] = make(chan struct{}, limit.PluginCallsPerAppSet)
	}
	semaphore := o.semaphores[q.queueName()]
	o.mu.Unlock()
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return o.ask(ctx, q, o.started)
	case <-ctx.Done():
		return answer{err: ctx.Err()}
	}
}

// meansControl lets the tree under evaluation stand for the branch that it is, or would be, committed to.
func (o *offline) meansControl(revision string, refs *gitrepo.Refs) bool {
	if _, isRange := source.ParseTagRange(revision); isRange && refs != nil {
		var tag string
		if revision, tag, _ = refs.Choose(revision); tag != "" || revision == "" {
			return false
		}
	}
	onBranch := o.revision == "" || strings.HasPrefix(o.revision, "HEAD")
	branch := strings.TrimPrefix(revision, "refs/heads/")
	return revision == "" || revision == o.revision || branch == o.branch || onBranch && refs != nil && branch == refs.Default
}

// list lists a repo once, so that all its revisions are of one moment.
func (o *offline) list(ctx context.Context, repo gitrepo.Repo) (*gitrepo.Refs, error) {
	o.mu.Lock()
	if o.listings[repo] == nil {
		o.listings[repo] = sync.OnceValues(func() (*gitrepo.Refs, error) { return repo.Refs(ctx) })
	}
	listing := o.listings[repo]
	o.mu.Unlock()
	return listing()
}

// runHere stands in for the plugin server.
func runHere(commands map[string]plugin.Command, where string) execRunner {
	return func(ctx context.Context, tree filetree.Tree, call source.ExecCall) ([]byte, error) {
		command, registered := commands[call.Name]
		if !registered {
			return nil, errors.New("there is no ExecPlugin of that name " + where)
		}
		return pluginserver.Run(ctx, command, tree, call)
	}
}
