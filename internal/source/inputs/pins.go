package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
)

const pinsVersion = 1

// pins is a round in a form that is stored, and read by later releases.
type pins struct {
	Version int    `json:"version"`
	Commit  string `json:"commit"`
	// Answers are by the digest of the question, which keeps a URL's password out.
	Answers map[string]pin `json:"answers,omitempty"`
	Scopes  source.Scopes  `json:"scopes,omitzero"`
	// Recalled is what the evaluation took from the one before it.
	Recalled json.RawMessage `json:"recalled,omitempty"`
	Signed   *signedHead     `json:"signed,omitempty"`
	// Populated is what populatedRepos has.
	Populated []string `json:"populated,omitempty"`
}

type pin struct {
	Commit       string          `json:"commit,omitempty"`
	Tag          string          `json:"tag,omitempty"`
	Branches     []source.Branch `json:"branches,omitempty"`
	ChartVersion string          `json:"chartVersion,omitempty"`
	ChartDigest  string          `json:"chartDigest,omitempty"`
	FileDigest   string          `json:"fileDigest,omitempty"`
	Output       string          `json:"output,omitempty"`
	Listing      json.RawMessage `json:"listing,omitempty"`
	Error        string          `json:"error,omitempty"`
	Pending      bool            `json:"pending,omitempty"`
	NoRevision   bool            `json:"noRevision,omitempty"`
}

func (k key) pinName() string {
	return digest.Of([]byte(strings.Join([]string{string(k.kind), k.url, k.name, k.revision, k.call.String() + k.project}, "\x00"))).String()[:32]
}

// Pins returns what Live.Replay needs to give this round's answers again. The same answers give the same bytes.
func (r *Round) Pins() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pinned = true
	all := pins{Version: pinsVersion, Commit: r.control.Commit(), Scopes: r.Scopes(), Recalled: r.recalled, Signed: r.signed, Answers: make(map[string]pin, len(r.asked))}
	for key, asked := range r.asked {
		if asked.finished() {
			all.Answers[key.pinName()] = asked.pin()
		}
	}
	all.Populated = r.populatedNames()
	return json.Marshal(all)
}

func (a answer) pin() pin {
	switch {
	case a.err != nil:
		return pin{Error: a.err.Error(), Pending: errors.Is(a.err, source.ErrPending), NoRevision: errors.Is(a.err, source.ErrNoRevision)}
	case a.tree != nil:
		return pin{Commit: a.tree.Commit(), Tag: a.tag}
	case a.chart != nil:
		return pin{ChartVersion: a.chart.Version, ChartDigest: a.chart.Digest}
	case a.file != nil:
		return pin{FileDigest: a.file.Digest}
	}
	return pin{Branches: a.branches, Output: string(a.output), Listing: a.listing}
}

// pinnedError is an error from another round.
type pinnedError struct{ pin pin }

func (e pinnedError) Error() string { return e.pin.Error }

func (e pinnedError) Is(target error) bool {
	return e.pin.Pending && target == source.ErrPending || e.pin.NoRevision && target == source.ErrNoRevision
}

// errUnavailable marks a commit, chart or file that was pinned and cannot be fetched now.
var errUnavailable = errors.New("pinned content cannot be fetched")

// Replay returns a round with the answers that pins hold. It needs no Run, and asks no plugin or forge. Commits and
// charts are fetched when they are asked for, so that one repo being away holds only the apps that use it;
// Round.Unavailable tells of that.
func (l *Live) Replay(ctx context.Context, encoded []byte) (*Round, error) {
	var all pins
	if err := json.Unmarshal(encoded, &all); err != nil {
		return nil, fmt.Errorf("reading the pinned inputs: %w", err)
	}
	if all.Version != pinsVersion {
		return nil, fmt.Errorf("the pinned inputs are of version %d, and this release reads version %d", all.Version, pinsVersion)
	}
	control, err := l.clients.pinnedTree(ctx, "", all.Commit)
	if err != nil {
		return nil, err
	}
	replay := func(ctx context.Context, q question) answer {
		pinned, found := all.Answers[q.pinName()]
		var replayed answer
		switch {
		case !found && q.kind == kindRepo && gitrepo.IsCommit(q.revision):
			replayed.tree, replayed.err = l.clients.pinnedTree(ctx, q.url, q.revision)
		case !found:
			replayed.err = fmt.Errorf("this %s question was not asked at commit %.12s, so there is no answer to give again", q.kind, all.Commit)
		case pinned.Error != "":
			replayed.err = pinnedError{pinned}
		case q.kind == kindRepo:
			replayed.tree, replayed.err = l.clients.pinnedTree(ctx, q.url, pinned.Commit)
			replayed.tag = pinned.Tag
		case q.kind == kindChart:
			replayed.chart, replayed.err = l.clients.pinnedChart(ctx, q.chart(), pinned)
		case q.kind == kindFile:
			replayed.file, replayed.err = l.clients.pinnedFile(ctx, q.file(), pinned)
		default:
			replayed = answer{branches: pinned.Branches, output: []byte(pinned.Output), listing: pinned.Listing}
		}
		return replayed
	}
	round := l.clients.newRound(control, replay, func(bool) {}).scopedAs(all)
	round.recalled = all.Recalled
	return round, nil
}

// Recall adds to the pins what the evaluation took from the one before it, as JSON.
func (r *Round) Recall(recalled []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recalled = recalled
}

// Recalled returns what Recall was given, in a replayed round too.
func (r *Round) Recalled() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recalled
}

// Unavailable returns why a replayed round could not give some pinned answer, or nil. The evaluation then
// holds more than the original did, and is worth repeating later.
func (r *Round) Unavailable() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, asked := range r.asked {
		if asked.finished() && errors.Is(asked.err, errUnavailable) {
			return asked.err
		}
	}
	return nil
}

func (w *clients) pinnedTree(ctx context.Context, url, commit string) (filetree.Tree, error) {
	if !gitrepo.IsCommit(commit) {
		return nil, fmt.Errorf("the pinned inputs name %q, which is not a commit", commit)
	}
	location, err := w.locate(ctx, url)
	if err != nil {
		return nil, unavailable(err)
	}
	repo := w.repos.Open(location)
	tree, err := repo.Tree(ctx, nil, commit)
	if err != nil {
		return nil, unavailable(repoError(location, err))
	}
	if err := w.vet(location, repo, answer{tree: tree}).err; err != nil {
		return nil, unavailable(err)
	}
	return tree, nil
}

func (w *clients) pinnedChart(ctx context.Context, ref source.ChartRef, pinned pin) (*source.Chart, error) {
	ref.Version = pinned.ChartVersion
	chart, err := w.charts.FetchPinned(ctx, ref, pinned.ChartDigest)
	if err != nil {
		return nil, unavailable(err)
	}
	return chart, nil
}

// unavailable does not wrap its cause: a commit that has gone is not a revision to fall back from.
func unavailable(cause error) error { return fmt.Errorf("%w: %s", errUnavailable, cause.Error()) }
