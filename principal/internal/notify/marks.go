package notify

import (
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/forge"
)

// keptSuperseded is how many superseded commits a receiver remembers, in case what they brought fails.
const keptSuperseded = 100

// commitRef is a commit of a repo.
type commitRef struct {
	// Repo is the same for all spellings, and safe to show.
	Repo string `json:"repo"`
	SHA  string `json:"sha"`
}

// mark is the status that a commit has been given. It is stored.
type mark struct {
	commitRef
	// URL and Project are how the repo was read. The URL is empty for the control repo, and may have a password.
	URL     string      `json:"url,omitempty"`
	Project string      `json:"project,omitempty"`
	State   forge.State `json:"state"`
	// Doubt is a failure that has not lasted long enough to count yet.
	Doubt string `json:"doubt,omitempty"`
	// Pull and Address are set for the head of a pull request that has an environment.
	Pull    *source.PullRequestRef `json:"pull,omitempty"`
	Address string                 `json:"address,omitempty"`
}

// lane is the same for the marks of one repo.
func (m *mark) lane() string {
	if m.Pull != nil {
		return m.Pull.Repo.Name
	}
	return m.Repo
}

func (m *mark) lacksVerdict() bool { return m.State == forge.Pending || m.State == forge.Superseded }

// standing is how the fleet stands with a commit.
type standing struct {
	// failure is the first that has ripened, and doubt the first that has not.
	failure, doubt string
	// behind says that some app is not known to be healthy on it.
	behind bool
	// mistaken says that the failure or the doubt is an error in the repo, which no other is told in place of.
	mistaken bool
	// inherited says that another commit brought the failure.
	inherited bool
}

// carriage says what has become of the rollouts that a commit started.
type carriage int

const (
	notCarried carriage = iota
	// underWay: one of them is still in its waves.
	underWay
	// arrived: they have all completed with that commit's content.
	arrived
)

// marking is one look at a receiver's marks. It does no I/O.
type marking struct {
	// heads are the commits that the hub follows now, with no state. markable has those that can be given one.
	heads    []mark
	markable map[commitRef]bool
	// whole says that a repo with no head is no longer read, and not just unknown.
	whole    bool
	standing func(commitRef) standing
	carried  func(commitRef) carriage

	posts []post
}

// post is a status that is to be sent.
type post struct {
	mark
	Description string `json:"description"`
}

// run returns the marks that are to be kept.
func (m *marking) run(marks []*mark) []*mark {
	isHead, headOf := map[commitRef]bool{}, map[string]commitRef{}
	for _, head := range m.heads {
		isHead[head.commitRef], headOf[head.Repo] = true, head.commitRef
	}
	known := map[commitRef]bool{}
	marks = slices.DeleteFunc(marks, func(one *mark) bool {
		known[one.commitRef] = true
		head, followed := headOf[one.Repo]
		if isHead[one.commitRef] || !followed && !m.whole {
			return false
		}
		return m.leave(one, head) && (one.State != forge.Superseded || !followed)
	})
	for _, head := range m.heads {
		if !known[head.commitRef] && m.markable[head.commitRef] {
			marks, known[head.commitRef] = append(marks, &head), true
		}
	}
	for _, one := range marks {
		// Success is final: what breaks days later is not that commit's doing.
		if isHead[one.commitRef] && one.State != forge.Success {
			m.judge(one)
		}
	}
	return withoutCleared(marks, isHead)
}

// withoutCleared forgets the superseded commits of each repo whose head is a success, and the oldest of too many.
func withoutCleared(marks []*mark, isHead map[commitRef]bool) []*mark {
	healthy, excess := map[string]bool{}, -keptSuperseded
	for _, one := range marks {
		healthy[one.Repo] = healthy[one.Repo] || isHead[one.commitRef] && one.State == forge.Success
		if one.State == forge.Superseded {
			excess++
		}
	}
	return slices.DeleteFunc(marks, func(one *mark) bool {
		if one.State != forge.Superseded || !healthy[one.Repo] && excess <= 0 {
			return false
		}
		excess--
		return true
	})
}

// judge lets a failure become a success, and never pending again.
func (m *marking) judge(one *mark) {
	stands := m.standing(one.commitRef)
	switch one.Doubt = stands.doubt; {
	case stands.failure != "":
		m.set(one, forge.Failure, stands.failure)
	case !stands.behind && stands.doubt == "":
		m.set(one, forge.Success, "Every app is healthy")
	case one.State == "", one.State == forge.Superseded:
		m.set(one, forge.Pending, "Rolling out")
	}
}

// leave settles a commit that is no longer a head, and reports whether it has. The head is zero if the repo has none.
func (m *marking) leave(one *mark, head commitRef) bool {
	if !one.lacksVerdict() {
		return true
	}
	stands := m.standing(one.commitRef)
	if stands.failure != "" {
		m.set(one, forge.Failure, stands.failure)
	}
	if one.State != forge.Pending {
		return true
	}
	switch carried := m.carried(one.commitRef); {
	case carried == underWay:
		// A later commit that leaves its change alone does not take its verdict away.
		one.Doubt = stands.doubt
		return false
	case carried == arrived && head.SHA != "" && m.standing(head) == standing{}:
		m.set(one, forge.Success, "Every app is healthy")
	case one.Doubt != "" && carried == notCarried:
		m.set(one, forge.Failure, one.Doubt)
	case head.SHA == "":
		m.set(one, forge.Superseded, "No app follows this commit any more")
	default:
		m.set(one, forge.Superseded, "Superseded by "+head.SHA[:min(len(head.SHA), 7)]+" before it had a verdict")
	}
	return true
}

func (m *marking) set(one *mark, state forge.State, description string) {
	if one.State != state {
		one.State = state
		m.posts = append(m.posts, post{*one, description})
	}
}

// note adds a finding that speaks against a commit. A failure of the commit's own goes before one that it has inherited.
// With no sha, every failure counts as its own.
func (s *standing) note(sha string, f *finding, p pace, now time.Time) {
	into, ripe := &s.doubt, !now.Before(f.ripens(p))
	if ripe {
		into = &s.failure
	}
	culprit := f.change().commit
	inherited := sha != "" && culprit != nil && culprit.SHA != sha
	if *into != "" && (!ripe || inherited || !s.inherited) || s.mistaken && f.class != classMistake {
		return
	}
	if ripe {
		s.inherited = inherited
	}
	s.mistaken = f.class == classMistake
	switch {
	case f.isHalt():
		*into = strings.TrimSuffix("Failed at wave "+f.rollout.Wave+": "+f.message, ": ")
	case f.class == classFailure:
		*into = f.app + " on " + f.cluster + ": " + f.message
	default:
		*into = f.message
	}
	if inherited {
		// This comes first, since forges cut the text short.
		*into = "From commit " + digest.ShortCommit(culprit.SHA) + ": " + *into
	}
	*into = clean(*into)
}
