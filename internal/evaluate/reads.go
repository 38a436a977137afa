package evaluate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Read is a git repo at a revision, as a document names it. The zero value is the control tree, and an empty URL the control repo.
// The URL may have a password.
type Read struct{ URL, Revision string }

// ReadList is the git repos that an app's files come from, besides the control tree. Apps with the same files share one.
type ReadList struct{ All []Read }

func listOf(reads []Read) *ReadList {
	if len(reads) == 0 {
		return nil
	}
	return &ReadList{reads}
}

func (l *ReadList) all() []Read {
	if l == nil {
		return nil
	}
	return l.All
}

// Reading is what came of a Read. Its project is the one whose Secrets were at hand.
type Reading struct {
	Read
	Project, Commit string
	// Err says why there is no commit, unless that is only on its way.
	Err string
}

// Reader stands for the apps that a repo can add or take away, or whose files were not found. Those with no field set
// but Through are all apps.
type Reader struct {
	// Project is set alone, for its documents. AppSet is set alone, for its generators.
	Project, AppSet string
	Cluster, App    string
	// Through is the project of the app of apps that reads the repo.
	Through string
}

// Reads says which git repos an evaluation read, and for whom. Each App has those of its own files.
type Reads struct {
	// ControlURLs are those that mean the control repo.
	ControlURLs []string
	// By has an entry, if an empty one, for each held app whose sources are known.
	By map[Reader][]Read

	mu       sync.Mutex
	readings map[readKey]Reading
	// linked are those that files led to, each with its URL as an error would have it, less the scheme.
	linked map[Read]string
	// plugged has the AppSets that asked a plugin, and forged those that asked a forge.
	plugged, forged map[string]bool
}

type readKey struct {
	Read
	project string
}

func newReads(commit string, controlURLs []string) *Reads {
	return &Reads{ControlURLs: controlURLs, By: map[Reader][]Read{{}: {{}}}, readings: map[readKey]Reading{{}: {Commit: commit}}, linked: map[Read]string{}}
}

// Of returns what came of a read for a project, if it was made.
func (r *Reads) Of(read Read, project string) (Reading, bool) {
	for _, asker := range []string{project, "", source.Nobody} {
		if reading, found := r.readings[readKey{read, asker}]; found {
			return reading, true
		}
	}
	return Reading{}, false
}

// PlainControlURLs returns ControlURLs without their credentials. They mean the same to another evaluation.
func (r *Reads) PlainControlURLs() (urls []string) {
	for _, url := range r.ControlURLs {
		urls = append(urls, withoutCredentials(url))
	}
	return urls
}

func (r *Reads) add(reader Reader, reads ...Read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.By[reader]
	for _, read := range reads {
		if !slices.Contains(known, read) {
			known = append(known, read)
		}
	}
	r.By[reader] = known
}

// addFailed notes what an app would have read. Of the repos that its files link to, only one that the error names is known.
func (r *Reads) addFailed(cluster, app string, reads []Read, cause error) {
	text := strings.ToLower(cause.Error())
	r.mu.Lock()
	for read, address := range r.linked {
		if strings.Contains(text, address) {
			reads = append(slices.Clip(reads), read)
		}
	}
	r.mu.Unlock()
	r.add(Reader{Cluster: cluster, App: app}, reads...)
}

// addParents notes that the repos of the apps of apps can change any app.
func (r *Reads) addParents(parentage *pass) {
	for _, one := range parentage.parents {
		if one.app != nil && len(one.documents) > 0 {
			r.add(Reader{Through: one.app.Project}, one.app.Reads.all()...)
		}
	}
}

type readerKey struct{}

// readingFor says whom the repos that are asked for concern.
func readingFor(ctx context.Context, reader Reader) context.Context {
	return context.WithValue(ctx, readerKey{}, reader)
}

// recordedInputs fill a Reads.
type recordedInputs struct {
	source.Inputs
	reads *Reads
}

func (in recordedInputs) Repo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	tree, err := in.Inputs.Repo(ctx, url, revision)
	in.record(ctx, Read{url, revision}, tree, err, false)
	if reader, named := ctx.Value(readerKey{}).(Reader); named {
		in.reads.add(reader, Read{url, revision})
	} else if source.IsForDocuments(ctx) {
		in.reads.add(Reader{Project: source.ProjectOf(ctx)}, Read{url, revision})
	}
	return tree, err
}

func (in recordedInputs) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	tree, err := in.Inputs.LinkedRepo(ctx, url, revision)
	in.record(ctx, Read{url, revision}, tree, err, true)
	return tree, err
}

func (in recordedInputs) record(ctx context.Context, read Read, tree filetree.Tree, err error, linked bool) {
	reading := Reading{Read: read, Project: source.ProjectOf(ctx)}
	if err == nil {
		reading.Commit = tree.Commit()
	} else if !errors.Is(err, source.ErrPending) {
		reading.Err = err.Error()
	}
	in.reads.mu.Lock()
	defer in.reads.mu.Unlock()
	if in.reads.readings[readKey{read, reading.Project}] = reading; linked && read.URL != "" {
		_, address, _ := strings.Cut(repoIdentity(read.URL), "//")
		in.reads.linked[read] = cmp.Or(address, repoIdentity(read.URL))
	}
}

// readsOf returns the git repos of some sources, at each revision that they may take, and those that their files link to.
func (c *controlInputs) readsOf(sources []v1alpha1.Source, links []source.File) (reads []Read) {
	add := func(url, revision string) {
		url, revision = c.canonical(url, revision)
		if read := (Read{url, revision}); read != (Read{}) && !slices.Contains(reads, read) {
			reads = append(reads, read)
		}
	}
	for _, one := range sources {
		if one.Chart != "" {
			continue
		}
		add(one.RepoURL, one.TargetRevision)
		for _, revision := range one.FallbackRevisions {
			add(one.RepoURL, revision)
		}
	}
	for _, link := range links {
		add(link.RepoURL, link.Revision)
	}
	return reads
}
