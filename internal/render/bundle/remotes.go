package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
)

// usedRemote is a link that a part was made through.
type usedRemote struct {
	Link remoteLink
	// Path is where the link led.
	Path string
	// File and Line are where it is written, unless that is in the app's document.
	File string
	Line int
}

func linkedRepos(remotes []usedRemote) (repos []source.File) {
	for _, remote := range remotes {
		if at, err := parseAddress(remote.Link.Text); err == nil && remote.Link.Form != toFile {
			repos = append(repos, source.File{RepoURL: at.url, Revision: at.ref})
		}
	}
	return repos
}

var errManyRemotes = fmt.Errorf("the source has more than the limit of %d remote bases and files", limit.SourceRemotes)

// remoteLinkOf returns what Kustomize would fetch for a link, and false if it would take it for a path.
func (b *builder) remoteLinkOf(dir string, to link) (remoteLink, bool, error) {
	found := remoteLink{Text: to.name, Form: toRepo, Named: to.named}
	if !remote.MatchString(to.name) {
		return found, false, nil
	}
	takesBase, isComponent := to.role == roleResource || to.role == roleConfig, to.field == "components"
	if webURL.MatchString(to.name) && !isComponent {
		if found.Form = toFile; takesBase {
			found.Form = toEither
		}
		return found, true, nil
	}
	_, notRepo := parseAddress(to.name)
	name := path.Join(dir, to.name)
	entry, absent := b.tree.Stat(name)
	switch {
	case takesBase && notRepo == nil && (isComponent || absent != nil || entry.Dir):
		return found, true, nil
	case absent == nil && takesBase:
		// Kustomize would try to clone a file of such a name if it were malformed.
		b.relink.paths[writtenLink{dir, to.name}] = name
	case absent == nil, !strings.Contains(to.name, ":"):
	case takesBase:
		return found, false, behind(to.name, notRepo)
	default:
		return found, false, behind(to.name, errors.New("a remote file needs an https URL"))
	}
	return found, false, nil
}

// followRemote is follow for a remote link. It returns nothing for one that is on its way.
func (b *builder) followRemote(dir string, to link, wanted remoteLink) ([]byte, error) {
	if b.remotesAsked++; b.remotesAsked > limit.SourceRemotes {
		return nil, errManyRemotes
	}
	name, err := mount(b.tree, wanted)
	if errors.Is(err, source.ErrPending) {
		b.relink.waiting = err
		return nil, nil
	} else if err != nil {
		return nil, behind(to.name, err)
	}
	b.relink.paths[writtenLink{dir, to.name}] = name
	b.made.Remotes = append(b.made.Remotes, usedRemote{Link: wanted, Path: name})
	isFile := name == vendoredFile(to.name)
	entry, err := b.stat(name)
	if err == nil && !entry.Dir && !isFile {
		err = fmt.Errorf("%q is a file, and a repo's URL must lead to a directory with a kustomization", name)
	}
	if err == nil {
		err = b.addOrigin(name, to.name, isFile)
	}
	if err != nil {
		return nil, behind(to.name, err)
	}
	to.named = false
	data, err := b.addLinked(path.Dir(name), name, entry, to)
	return data, behind(to.name, err)
}

func mount(tree filetree.Tree, to remoteLink) (string, error) {
	if vendor, takesRemotes := tree.(linker); takesRemotes {
		return vendor.mount(to)
	}
	return "", errors.New("a URL is not supported here")
}

// remount gives a place the remotes that a part was made through, and fails unless each leads where it did.
func remount(from place, made *part) error {
	for _, used := range made.Remotes {
		if name, err := mount(from.tree, used.Link); err != nil {
			return used.blame(err)
		} else if name != used.Path {
			return used.blame(errors.New("it has changed between a file and a repo"))
		}
	}
	return nil
}

// blame puts an error down to the line that has the link.
func (u usedRemote) blame(err error) error {
	if err = behind(u.Link.Text, err); u.File == "" {
		return fmt.Errorf("source.kustomize: %w", err)
	}
	return locate(err, u.File, u.Line, "remote base")
}

// blameLink is blame for the error of one of a part's bases. That of a base in the same repo has its own place.
func (p *part) blameLink(base reference, err error) error {
	if at := slices.IndexFunc(p.Remotes, func(used usedRemote) bool { return used.Path == base.Dir }); at >= 0 {
		return p.Remotes[at].blame(err)
	}
	return err
}

// packRemoteValueFile is packValueFile for a URL.
func (r *Round) packRemoteValueFile(ctx context.Context, from place, area Area, url string) (*part, string, error) {
	if !webURL.MatchString(url) {
		return nil, "", behind(url, errors.New("a remote file needs an https URL"))
	}
	from = r.withRemotes(ctx, place{name: placeName{url: from.name.url, project: from.name.project}, rules: from.rules})
	name, err := mount(from.tree, remoteLink{Text: url, Form: toFile, Named: true})
	if errors.Is(err, source.ErrNotFetched) {
		return &part{Incomplete: true}, "", nil
	} else if err != nil {
		// Helm fails on such a file even where missing ones are ignored.
		return nil, "", behind(url, err)
	}
	made, err := r.part(ctx, from, task{Area: area, Path: name})
	return made, name, behind(url, err)
}

// Origin is how Kustomize's origin annotations would name a remote. Its encoding is part of a bundle.
type Origin struct {
	Repo string `json:"repo,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// Path is that of a file, or else what comes before a path within the repo.
	Path   string `json:"path,omitempty"`
	IsFile bool   `json:"isFile,omitempty"`
}

func (b *builder) addOrigin(name, text string, isFile bool) error {
	origin := Origin{Path: path.Clean(ShownURL(text)), IsFile: isFile}
	// Kustomize reads even a file's URL as a repo's, and has this name for a repo's root.
	if at, err := parseAddress(text); err == nil {
		origin = Origin{Repo: at.originURL(), Ref: at.ref, IsFile: isFile}
		if at.dir == "." {
			origin.Path = "notCloned"
		} else if isFile {
			origin.Path = at.dir
		}
	}
	encoded, err := json.Marshal(origin)
	b.add(AreaRemotes, mountOf(name), encoded)
	return err
}

// Origins has the remotes among a source's files.
type Origins map[string]Origin

// Origins returns those of the files. One that cannot be read is left out, and so keeps its vendored path.
func (f Files) Origins() Origins {
	origins := Origins{}
	for _, file := range f.In(AreaRemotes) {
		var origin Origin
		if json.Unmarshal(file.Data, &origin) == nil {
			origins[file.Name] = origin
		}
	}
	return origins
}

// Of returns where a path of a build came from, whichever directory it is relative to, and false if it is not remote.
func (o Origins) Of(name string) (Origin, bool) {
	start := strings.Index(name, vendorDir+"/")
	if start < 0 {
		return Origin{}, false
	}
	mount, rest := cutMount(name[start:])
	origin, found := o[mount]
	if !origin.IsFile {
		origin.Path = path.Join(origin.Path, rest)
	}
	return origin, found
}
