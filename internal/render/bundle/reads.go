package bundle

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/gobwas/glob"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Reads are the names that a chart may pass to .Files, as far as its texts tell. Packing sends the files that they
// cover, so a render that works them out again can tell a file that is absent from one that was not sent.
type Reads struct {
	patterns []string
	usesTpl  bool
	// unread has what each other file would read, were it passed to tpl.
	unread  []fileOfReads
	matcher func() func(name string) bool
}

type fileOfReads struct {
	name     string
	patterns []string
}

// ReadsOf returns the reads for which a chart was packed, given its bundles' files and the app's options, if any.
func ReadsOf(helm *v1alpha1.Helm, files Files) *Reads {
	reads := &Reads{}
	if helm != nil {
		reads.patterns = inlineReads(helm)
	}
	for _, file := range slices.Concat(files.In(AreaValues), files.In(AreaParameter)) {
		reads.patterns = fileReads(reads.patterns, string(file.Data))
	}
	for _, file := range files.In(AreaChart) {
		name, _ := roleOf(file.Name)
		reads.add(name, file.Data)
	}
	reads.follow(func(func(string) bool) bool { return true })
	reads.matcher = sync.OnceValue(func() func(string) bool { return readMatcher(reads.patterns) })
	return reads
}

// add takes note of a file, by its name in the chart or subchart that has it.
func (r *Reads) add(name string, data []byte) {
	direct := isTemplateOrValues(name)
	r.usesTpl = r.usesTpl || direct && bytes.Contains(data, []byte("tpl"))
	switch {
	case !bytes.Contains(data, []byte("Files")):
	case direct:
		r.patterns = fileReads(r.patterns, string(data))
	default:
		r.unread = append(r.unread, fileOfReads{name, fileReads(nil, actionsOf(string(data)))})
	}
}

// follow yields a matcher for each new batch of patterns, until no file that they reach has more. The caller may add files.
func (r *Reads) follow(yield func(readable func(name string) bool) bool) {
	// .Chart has this file's texts without any read.
	r.reach(func(name string) bool { return name == chartFile })
	for known := 0; known < len(r.patterns); {
		readable := readMatcher(r.patterns[known:])
		known = len(r.patterns)
		if !yield(readable) {
			return
		}
		r.reach(readable)
	}
}

func (r *Reads) reach(readable func(name string) bool) {
	r.unread = slices.DeleteFunc(r.unread, func(file fileOfReads) bool {
		reached := r.usesTpl && readable(file.name)
		if reached {
			r.patterns = append(r.patterns, file.patterns...)
		}
		return reached
	})
}

// All reports whether the chart may read any file, and so was sent all that are not withheld.
func (r *Reads) All() bool { return slices.Contains(r.patterns, anyFile) }

// Covers reports whether a file of this name would have been sent or withheld.
func (r *Reads) Covers(name string) bool { return name == "" || r.matcher()(name) }

// CoversGlob reports whether that holds for every file that a glob can find.
func (r *Reads) CoversGlob(pattern string) bool {
	if slices.Contains(r.patterns, pattern) {
		return true
	}
	// Helm takes a broken glob to match everything.
	if _, err := glob.Compile(pattern, '/'); err != nil {
		return r.All()
	}
	return slices.ContainsFunc(r.patterns, func(read string) bool {
		start, open := strings.CutSuffix(read, anyFile)
		return open && strings.HasPrefix(pattern, start)
	})
}
