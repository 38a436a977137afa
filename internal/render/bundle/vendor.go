package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/source"
)

// vendorDir is where remote repos and files seem to lie in an app's repo. Each has a directory there, its mount.
const vendorDir = ".hubward-remote"

// linkForm says what a remote link may lead to.
type linkForm int

const (
	toFile linkForm = iota
	toRepo
	// toEither is a file of objects, or failing that a repo.
	toEither
)

// remoteLink is a URL among an app's files or settings.
type remoteLink struct {
	Text string
	Form linkForm
	// Named is as in link.
	Named bool
}

// linker is a tree that can be given remotes.
type linker interface {
	// mount fetches what a link leads to, and returns the path at which the tree now has it.
	mount(remoteLink) (string, error)
}

// vendorTree is a repo with the remotes that one source has led to so far. It is for one goroutine.
type vendorTree struct {
	filetree.Tree
	ctx    context.Context // The tree lasts for one call.
	in     source.Inputs
	access access
	mounts map[string]mounted
}

// mounted is a repo's tree, or else one file.
type mounted struct {
	tree filetree.Tree
	file *source.Download
	// origin has the repo and revision, or the file's URL.
	origin source.File
}

// withRemotes returns a place whose files may link to others, as far as its rules allow.
func (r *Round) withRemotes(ctx context.Context, from place) place {
	allowed := newAccess(r.in, from.name.url, from.rules)
	from.tree = &vendorTree{Tree: from.tree, ctx: ctx, in: r.in, access: allowed, mounts: map[string]mounted{}}
	from.name.access = allowed.key()
	return from
}

var (
	unfitForName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	plainName    = regexp.MustCompile(`^\.?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
	mountPrefix  = regexp.MustCompile(regexp.QuoteMeta(vendorDir) + `/[A-Za-z0-9_-]+/?`)
)

// mountFor depends on no password, as an agent sees it. Its spelling is part of bundles, and agents work it out too.
func mountFor(label, text string) string {
	label = unfitForName.ReplaceAllString(label, "-")
	return fmt.Sprintf("%s/%.40s-%.16s", vendorDir, label, digest.Of([]byte(WithoutUser(text))).String())
}

// vendoredBase gives each link a mount of its own, as Kustomize gives each a clone.
func vendoredBase(text string, at address) string {
	return path.Join(mountFor(strings.TrimSuffix(path.Base(ShownURL(at.url)), ".git"), text), at.dir)
}

// vendoredFile keeps the file's name, which a generator takes for the key.
func vendoredFile(text string) string {
	bare := withoutQuery(WithoutUser(text))
	name := path.Base(bare)
	if !plainName.MatchString(name) {
		name = "file"
	}
	_, rest, _ := strings.Cut(bare, "://")
	host, _, _ := strings.Cut(rest, "/")
	return path.Join(mountFor(host, text), name)
}

// cutMount returns the mount that a path lies in, or nothing for a path of the repo itself, and the path within that.
func cutMount(name string) (mount, rest string) {
	if !within(vendorDir, name) {
		return "", name
	}
	segments := strings.SplitN(name, "/", 3)
	if len(segments) < 3 {
		return name, "."
	}
	return segments[0] + "/" + segments[1], segments[2]
}

// IsVendored reports whether a file of a bundle comes from a remote base or file.
func IsVendored(name string) bool { return strings.HasPrefix(name, vendorDir+"/") }

func mountOf(name string) string {
	mount, _ := cutMount(name)
	return mount
}

// mount tries a URL as a file and then as a repo, as Kustomize does, but spares the try that plainly cannot succeed.
func (v *vendorTree) mount(to remoteLink) (string, error) {
	at, err := parseAddress(to.Text)
	isManifest := looksLikeManifest(to.Text)
	switch {
	case to.Form == toFile, to.Form == toEither && (err != nil || isManifest && !at.marked):
		return v.mountFile(to, false)
	case err != nil:
		return "", err
	case to.Form == toRepo, v.access.isControl(at.url):
		return v.mountRepo(to, at)
	}
	name, asFile := v.mountFile(to, true)
	if asFile == nil || errors.Is(asFile, source.ErrPending) {
		return name, asFile
	}
	name, err = v.mountRepo(to, at)
	if err != nil && !errors.Is(err, source.ErrPending) && (isManifest || !at.marked) {
		err = fmt.Errorf("%w; and as a file: %v", err, asFile) //nolint:errorlint // Only the repo's error is looked into.
	}
	return name, err
}

var kindKey = regexp.MustCompile(`\bkind["']?\s*:`)

func (v *vendorTree) mountFile(to remoteLink, mayBeRepo bool) (string, error) {
	file, err := v.access.file(v.ctx, v.in, to, mayBeRepo)
	if err != nil {
		return "", err
	}
	// A server's empty answer must not pass for a wish to delete the objects.
	if to.Form == toEither && !kindKey.Match(manifest.UTF8(file.Data)) {
		return "", errors.New("the server's answer has no Kubernetes objects")
	}
	name := vendoredFile(to.Text)
	v.mounts[mountOf(name)] = mounted{file: file, origin: source.File{RepoURL: ShownURL(to.Text), Path: path.Base(name)}}
	return name, nil
}

func (v *vendorTree) mountRepo(to remoteLink, at address) (string, error) {
	if !at.hasProtocol() {
		return "", errNoAddress
	}
	tree, err := v.access.repo(v.ctx, v.in, v.Tree, to, at)
	if err != nil {
		return "", err
	}
	origin := source.File{RepoURL: at.url, Revision: at.ref}
	if v.access.isControl(at.url) {
		origin.RepoURL = ""
	}
	name := vendoredBase(to.Text, at)
	v.mounts[mountOf(name)] = mounted{tree: tree, origin: origin}
	return name, nil
}

// find returns what has a path, and the path within that.
func (v *vendorTree) find(name string) (mounted, string, error) {
	mount, rest := cutMount(name)
	if mount == "" {
		return mounted{tree: v.Tree}, name, nil
	}
	found, known := v.mounts[mount]
	if !known || found.file != nil && rest != "." && rest != found.origin.Path {
		return found, rest, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return found, rest, nil
}

func (v *vendorTree) Stat(name string) (filetree.Entry, error) {
	found, rest, err := v.find(name)
	switch {
	case name == vendorDir:
		return filetree.Entry{Name: name, Dir: true}, nil
	case err != nil:
		return filetree.Entry{}, err
	case found.file != nil:
		return filetree.Entry{Name: path.Base(name), Dir: rest == ".", ID: found.file.Digest}, nil
	}
	return found.tree.Stat(rest)
}

func (v *vendorTree) ReadDir(name string) ([]filetree.Entry, error) {
	found, rest, err := v.find(name)
	if err != nil || found.file != nil {
		return nil, err
	}
	return found.tree.ReadDir(rest)
}

func (v *vendorTree) ReadFile(name string) ([]byte, error) {
	found, rest, err := v.find(name)
	switch {
	case err != nil:
		return nil, err
	case found.file != nil:
		return found.file.Data, nil
	}
	return found.tree.ReadFile(rest)
}

// RealPath is for filetree.RealPath.
func (v *vendorTree) RealPath(name string) (string, error) {
	found, rest, err := v.find(name)
	if err != nil || found.file != nil {
		return name, err
	}
	target, err := filetree.RealPath(found.tree, rest)
	return path.Join(mountOf(name), target), err
}

// blankFiles names a part's blank and unended files by where they came from.
func (p place) blankFiles(made *part) (files []source.File) {
	vendor, _ := p.tree.(*vendorTree)
	for i, name := range slices.Concat(made.Blank, made.Unended) {
		file, isDownload := source.File{RepoURL: p.name.url, Revision: p.name.revision, Path: name}, false
		if mount, rest := cutMount(name); mount != "" && vendor != nil {
			file, isDownload = vendor.mounts[mount].origin, vendor.mounts[mount].file != nil
			file.Path = rest
		}
		file.Project = p.name.project
		// No editor cuts off a download.
		if file.Unended = i >= len(made.Blank); !file.Unended || !isDownload {
			files = append(files, file)
		}
	}
	return files
}

// remoteError is a failure behind a link, told in the remote's own paths.
type remoteError struct {
	text    string
	missing bool
}

func (e remoteError) Error() string { return e.text }

func (e remoteError) Is(target error) bool { return e.missing && target == fs.ErrNotExist }

// behind puts an error down to a link. It has no place, so that it gets the link's.
func behind(text string, err error) error {
	if err == nil || errors.Is(err, source.ErrPending) {
		return err
	}
	cause := mountPrefix.ReplaceAllString(err.Error(), "")
	return remoteError{ShownURL(text) + ": " + strings.ReplaceAll(cause, `; the nearest is ""`, ""), errors.Is(err, fs.ErrNotExist)}
}
