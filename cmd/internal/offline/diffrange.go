package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const checkedOut = "HEAD"

// revisionRange is what a diff was asked to compare.
type revisionRange struct {
	// head is empty for the working tree. base is empty where only the checkouts of --source differ, or for the fleet.
	base, head string
	mergeBase  bool
}

// parseRange reads revisions as `git diff` does, except that a lone one means its merge base with the working tree.
func parseRange(base, head string, direct bool) (revisionRange, error) {
	if strings.Contains(head, "..") {
		return revisionRange{}, cli.Usagef("%q is a range, and so must be given alone", head)
	}
	left, right, isRange := strings.Cut(base, "..")
	right, threeDots := strings.CutPrefix(right, ".")
	switch {
	case base == "":
		return revisionRange{}, cli.Usagef("diff needs --base, such as --base HEAD or --base origin/main")
	case !isRange:
		return revisionRange{base, head, head == "" && !direct}, nil
	case head != "":
		return revisionRange{}, cli.Usagef("%q names both sides, so %q cannot be given too", base, head)
	case threeDots && direct:
		return revisionRange{}, cli.Usagef("%q means the merge base, which --direct rules out", base)
	}
	return revisionRange{cmp.Or(left, checkedOut), cmp.Or(right, checkedOut), threeDots}, nil
}

// endpoints are the two sides of a diff.
type endpoints struct {
	Base endpoint `json:"base"`
	Head endpoint `json:"head"`

	warnings []v1alpha1.Problem
	// onlySources says that the control repo is the same on both sides.
	onlySources bool
}

type endpoint struct {
	// Revision is as it was given.
	Revision string `json:"revision"`
	Commit   string `json:"commit"`
	// MergeBase says that Commit is not Revision's own, but where the other side parted from it.
	MergeBase bool `json:"mergeBase,omitempty"`
	// WorkingTree says that the files were read as they are, on top of Commit.
	WorkingTree bool `json:"workingTree,omitempty"`

	// Fleet says that the side is what the clusters run, and that Commit is the one which the hub has evaluated.
	Fleet bool `json:"fleet,omitempty"`

	// read is the revision to evaluate, and branch one that it stands for.
	read, branch string
}

func (e endpoint) String() string {
	switch short := digest.ShortCommit(e.Commit); {
	case e.Fleet:
		return "what the fleet runs (the hub is at " + short + ")"
	case e.WorkingTree && short == "":
		return "the working tree"
	case e.WorkingTree:
		return "the working tree (on " + short + ")"
	case e.MergeBase:
		return fmt.Sprintf("%s (the merge base with %s)", short, e.Revision)
	case strings.HasPrefix(e.Commit, e.Revision):
		return short
	default:
		return fmt.Sprintf("%s (%s)", short, e.Revision)
	}
}

func (e endpoints) sentence() string {
	if e.onlySources {
		return cli.Printable(fmt.Sprintf("Compared the fleet without and with the changes of --source. The control repo is %s.", e.Head))
	}
	return cli.Printable(fmt.Sprintf("Compared %s with %s.", e.Base, e.Head))
}

// resolve finds the commits of the range in the repo that holds dir.
func (r revisionRange) resolve(ctx context.Context, dir string) (ends endpoints, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return ends, err
	}
	checkout := gitrepo.NewPool("", nil).OpenCheckout(dir)
	ends.Base = endpoint{Revision: r.base, read: r.base}
	ends.Head = endpoint{Revision: cmp.Or(r.head, checkedOut), read: r.head, WorkingTree: r.head == "" && !checkout.IsBare()}
	if r.base == "" {
		ends.Head.Commit, _ = checkout.Commit(ctx, ends.Head.Revision) // It need not be a clone, and reading it says what else is wrong.
		ends.Base, ends.onlySources = ends.Head, true
		return ends, nil
	}
	if ends.Base.Commit, err = checkout.Commit(ctx, r.base); err != nil {
		return ends, revisionError(dir, r.base, err)
	}
	ends.Head.Commit, err = checkout.Commit(ctx, ends.Head.Revision)
	if unborn := ends.Head.WorkingTree && errors.Is(err, source.ErrNoRevision); err != nil && (!unborn || r.mergeBase) {
		return ends, revisionError(dir, ends.Head.Revision, err)
	}
	if r.mergeBase {
		err = ends.moveToMergeBase(ctx, checkout)
	}
	return ends, err
}

func revisionError(dir, revision string, err error) error {
	switch branch, ofOrigin := strings.CutPrefix(revision, "origin/"); {
	case !errors.Is(err, source.ErrNoRevision):
		return fmt.Errorf("repo %s: %w", dir, err)
	case ofOrigin && !strings.ContainsAny(branch, "~^"):
		return cli.Usagef("repo %s: %v; if this clone has only some branches, run `git fetch origin %s:refs/remotes/%s`", dir, err, branch, revision)
	}
	return cli.Usagef("repo %s: %v", dir, err)
}

func (e *endpoints) moveToMergeBase(ctx context.Context, checkout gitrepo.Checkout) error {
	heads := []string{e.Head.Commit}
	if e.Head.WorkingTree {
		merging, err := checkout.Merging()
		if err != nil {
			return err
		}
		heads = append(heads, merging...)
	}
	both := e.Base.Revision + " and " + e.Head.Revision
	bases, err := checkout.MergeBases(ctx, e.Base.Commit, heads...)
	switch {
	case errors.Is(err, gitrepo.ErrShallow):
		return cli.Usagef("the merge base of %s cannot be found: %v; run `git fetch --unshallow`, or have the pipeline clone the whole history", both, err)
	case errors.Is(err, gitrepo.ErrUnrelated):
		return cli.Usagef("%s have no merge base: %v; to compare them as they are, give two revisions or --direct", both, err)
	case err != nil:
		return fmt.Errorf("finding the merge base of %s: %w", both, err)
	case len(bases) > 1:
		e.warnings = append(e.warnings, v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, Message: fmt.Sprintf(
			"%s have %d merge bases, and as in git only the newest is compared, so changes that both have may be listed; merge %s to end this",
			both, len(bases), e.Base.Revision)})
	}
	if bases[0] != e.Base.Commit {
		e.Base.Commit, e.Base.read, e.Base.MergeBase = bases[0], bases[0], true
	}
	// An app that follows the branch by name gets the change once that is merged.
	e.Base.branch, err = checkout.Branch(ctx, e.Base.Revision)
	e.Head.branch = e.Base.branch
	return err
}
