package tenancy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/data/pattern"
	"github.com/hubward/hubward/internal/data/sops"
)

// Layout says whose the parts of a control repo are.
type Layout struct {
	Teams []*Project
	// Reserved match the platform's documents, and Settings are hubward.yaml and the files of the cluster map.
	Reserved []*pattern.Pattern
	Settings []string
	Claims   Claims
}

// Fence keeps a team from the files of the control repo that are another team's or the platform's.
type Fence struct {
	*Layout
	project     *Project
	dirs, files claimList
	// inner and outer stand for the rules within the team's folders and outside them.
	inner, outer string
}

// Fence returns a Project's.
func (l *Layout) Fence(p *Project) *Fence {
	f := &Fence{Layout: l, project: p, dirs: listClaims(l.Claims.dirs, p.Name), files: listClaims(l.Claims.files, p.Name)}
	rules := fmt.Append(nil, p.Name, p.Team.ReadsControl, l.Reserved, l.Settings)
	for _, other := range l.Teams {
		for _, some := range other.Team.Documents {
			rules = fmt.Appendf(rules, " %q %q %t", other.Name, some.Pattern, some.RepoURL == "")
		}
	}
	f.inner = digest.Of(rules).String()
	f.outer = digest.Of(fmt.Appendf(nil, "%s %q %q %q %t", rules, p.Team.SourcePaths, f.dirs.texts, f.files.texts, l.Claims.Unknown)).String()
	return f
}

// Around returns a revision of the control repo as the team may read it. What it may not is an error, and never absent.
func (f *Fence) Around(tree filetree.Tree) filetree.Tree { return &fenced{Tree: tree, fence: f} }

var (
	errSettings = errors.New("it is one of the platform's documents")
	errNamed    = errors.New("the platform's documents name it")
	errUnknown  = errors.New("one of the platform's files has an error, so it is not known whether that names it")
	errUnlisted = errors.New("it is neither in the project's folders nor in its sourcePaths")
	errSecret   = errors.New("it has a Secret, and is neither in the project's folders nor in its sourcePaths")
)

// owner returns an error for another team's path, and says whether it is this team's.
func (f *Fence) owner(name string) (own bool, err error) {
	owners := Owners(f.Teams, name)
	if own = slices.Contains(owners, f.project); !own && len(owners) > 0 && !f.isListed(name) {
		err = fmt.Errorf("it belongs to Project %s", owners[0].Name)
	}
	return own, err
}

func (f *Fence) isListed(name string) bool {
	return slices.ContainsFunc(f.project.Team.SourcePaths, func(one *pattern.Pattern) bool { return matches(one, name) })
}

// check takes the real path of a file. It says whether the content has yet to be looked at.
func (f *Fence) check(tree filetree.Tree, name string) (unowned bool, err error) {
	if !f.project.Team.ReadsControl {
		return false, errors.New("the control repo is not among its repos")
	}
	if slices.Contains(f.Settings, name) {
		return false, errSettings
	}
	own, err := f.owner(name)
	if own || err != nil {
		return false, err
	}
	listed, inChart := f.isListed(name), pathInChart(tree, name)
	switch {
	case !listed && len(f.project.Team.SourcePaths) > 0:
		return false, errUnlisted
	case isChartsOwn(inChart):
		return false, nil
	case document.IsDocument(name) && slices.ContainsFunc(f.Reserved, func(one *pattern.Pattern) bool { return matches(one, name) }):
		return false, errSettings
	case f.files.has(name):
		return false, errNamed
	case listed:
		return false, nil
	case f.Claims.Unknown:
		return false, errUnknown
	case inChart == "" && slices.ContainsFunc(dirsAbove(name), f.dirs.has):
		return false, errNamed
	}
	return true, nil
}

func dirsAbove(name string) (dirs []string) {
	for name != "." {
		name = path.Dir(name)
		dirs = append(dirs, name)
	}
	return dirs
}

// pathInChart returns a file's path within the nearest chart, or nothing if it is in none.
func pathInChart(tree filetree.Tree, name string) string {
	for _, dir := range dirsAbove(name) {
		if _, err := tree.Stat(path.Join(dir, "Chart.yaml")); err == nil {
			return strings.TrimPrefix(name, dir+"/")
		}
	}
	return ""
}

// isChartsOwn reports whether Helm reads a file for every user of its chart.
func isChartsOwn(inChart string) bool {
	first, _, _ := strings.Cut(inChart, "/")
	return slices.Contains([]string{
		"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json", ".helmignore", "templates", "crds", "charts",
	}, first)
}

// hasSecret passes over an encrypted file, which the project's keys open only if it is meant for them.
func hasSecret(name string, content []byte) bool {
	if !bytes.Contains(content, []byte("ecret")) || sops.Encrypted(content) {
		return false
	}
	documents, err := document.Parse(name, content)
	if err != nil {
		return bytes.Contains(content, []byte("kind: Secret"))
	}
	return slices.ContainsFunc(documents, func(outer *document.Node) bool {
		return slices.ContainsFunc(outer.Objects(), func(node *document.Node) bool {
			return node.Get("kind").Text() == "Secret" || node.Get("secretGenerator") != nil
		})
	})
}

type fenced struct {
	filetree.Tree
	fence *Fence
}

// RealPath is for filetree.RealPath.
func (t *fenced) RealPath(name string) (string, error) { return filetree.RealPath(t.Tree, name) }

func (t *fenced) refusal(name string, cause error) error {
	return fmt.Errorf("%s of the control repo is not for Project %s to read: %w", name, t.fence.project.Name, cause)
}

func (t *fenced) ReadFile(name string) ([]byte, error) {
	target, err := t.RealPath(name)
	if err != nil {
		return nil, err
	}
	unowned, err := t.fence.check(t.Tree, target)
	if err != nil {
		return nil, t.refusal(name, err)
	}
	content, err := t.Tree.ReadFile(name)
	if unowned && hasSecret(target, content) {
		return nil, t.refusal(name, errSecret)
	}
	return content, err
}

// CheckVisible refuses a path in another team's folder, whether or not it exists.
func (t *fenced) CheckVisible(name string) error {
	dir, rest := name, ""
	target, err := t.RealPath(dir)
	for ; errors.Is(err, fs.ErrNotExist) && dir != "."; target, err = t.RealPath(dir) {
		dir, rest = path.Dir(dir), path.Join(path.Base(dir), rest)
	}
	if err != nil {
		return err
	} else if _, err := t.fence.owner(path.Join(target, rest)); err != nil {
		return t.refusal(name, err)
	}
	return nil
}

func (t *fenced) ReadDir(name string) ([]filetree.Entry, error) {
	target, err := t.RealPath(name)
	if err != nil {
		return nil, err
	}
	own, err := t.fence.owner(target)
	if err != nil {
		return nil, t.refusal(name, err)
	}
	entries, err := t.Tree.ReadDir(name)
	entries = slices.Clone(entries)
	for i, entry := range entries {
		entries[i] = t.mark(entry, own && !entry.Link)
	}
	return entries, err
}

func (t *fenced) Stat(name string) (filetree.Entry, error) {
	entry, err := t.Tree.Stat(name)
	if err != nil {
		return entry, err
	}
	target, err := t.RealPath(name)
	own, _ := t.fence.owner(target)
	return t.mark(entry, own), err
}

// mark gives an entry an ID under which nothing is cached that was read by other rules.
func (t *fenced) mark(entry filetree.Entry, own bool) filetree.Entry {
	if entry.ID != "" && own {
		entry.ID += t.fence.inner
	} else if entry.ID != "" {
		entry.ID += t.fence.outer
	}
	return entry
}
