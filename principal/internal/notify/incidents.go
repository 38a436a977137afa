package notify

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// flapMemory is how long after its end a cause that comes back by itself counts as flapping. Each time, it must
	// then stay away flapFactor times longer before its end is told.
	flapMemory = time.Hour
	flapFactor = 6
	mostFlaps  = 3
	// staleAfter is how long an incident that only lacks news still stands for its cause in other places.
	staleAfter = time.Hour
	// offlineTogether is how long after a message about offline clusters others count as having gone with them.
	offlineTogether = 5 * time.Minute
	offlineLink     = "offline"
	// overflowEvery is the least time between two messages about the causes that have none of their own.
	overflowEvery = 10 * time.Minute
	mostKeys      = 2000
)

// incident is a cause that a receiver has been told of. It is stored.
type incident struct {
	Class class `json:"class"`
	// Told is the last message about it.
	Told   v1alpha1.Notice `json:"told"`
	ToldAt time.Time       `json:"toldAt"`
	// Keys are the causes and links of its findings.
	Keys sets.Set[string] `json:"keys"`
	// Clusters have had it and have not been seen well since. Apps have had it on some cluster.
	Clusters sets.Set[string] `json:"clusters"`
	Apps     sets.Set[string] `json:"apps"`
	// Rollouts are by AppSet, and Episode is that of the last message.
	Rollouts map[string]stage `json:"rollouts"`
	Episode  int64            `json:"episode,omitempty"`
	// Overflow says that it stands for many causes.
	Overflow bool      `json:"overflow,omitempty"`
	Flaps    int       `json:"flaps,omitempty"`
	EndedAt  time.Time `json:"endedAt,omitzero"`

	// quietSince is when it last had a finding, and wellSince when all was first seen to be well.
	quietSince, wellSince time.Time
	// present and news are of one review.
	present []*finding
	news    *finding
}

// evidence is what is known of the places that no longer have a finding.
type evidence interface {
	// knows reports whether a finding of the class could be seen at all.
	knows(class class) bool
	// isWell reports whether a cluster's agent vouches for the end of some apps' trouble.
	isWell(class class, cluster string, apps sets.Set[string]) bool
	isMended(appSet string, stopped stage) bool
}

// story is what one receiver has been told. It is stored.
type story struct {
	Open []*incident `json:"open,omitempty"`
	// Ended are the recent ones, the oldest first.
	Ended []*incident `json:"ended,omitempty"`
	// Completed is the serial of the last completion that was told.
	Completed int64 `json:"completed"`
}

// review is one look at a story. It does no I/O.
type review struct {
	*story
	wanted   []v1alpha1.NotificationEvent
	evidence evidence
	pace     pace
	now      time.Time

	opened  int
	notices []v1alpha1.Notice
	// again is when the passing of time alone may bring a message.
	again time.Time
}

// run brings the story up to date with all that is wrong now.
func (r *review) run(findings []*finding) {
	r.Open = slices.DeleteFunc(r.Open, func(i *incident) bool { return !slices.Contains(r.wanted, i.Told.Event) })
	r.Ended = slices.DeleteFunc(r.Ended, func(i *incident) bool { return r.now.Sub(i.EndedAt) > flapMemory })
	for _, i := range r.Open {
		r.age(i)
	}
	var halts, ripe, unripe, complete []*finding
	for _, f := range findings {
		switch {
		case f.rule().eventAmong(r.wanted) == "":
		case r.now.Before(f.ripens(r.pace)):
			unripe, r.again = append(unripe, f), sooner(r.again, f.ripens(r.pace))
		case f.class == classComplete:
			complete = append(complete, f)
		case f.isHalt():
			halts = append(halts, f)
		default:
			ripe = append(ripe, f)
		}
	}
	for _, f := range slices.Concat(halts, ripe) {
		r.take(f)
	}
	for _, f := range unripe {
		if i := r.find(f); i != nil && r.isNews(i, f) {
			i.present = append(i.present, f)
		} else if i != nil {
			i.absorb(f)
		}
	}
	r.Open = slices.DeleteFunc(r.Open, r.conclude)
	r.tellComplete(complete)
}

// age lets an incident stop standing for what happens much later in other places.
func (r *review) age(i *incident) {
	if i.Class == classOffline && r.now.Sub(i.ToldAt) > offlineTogether {
		i.Keys.Delete(offlineLink)
	}
	if !i.quietSince.IsZero() && r.now.Sub(i.quietSince) > staleAfter {
		clear(i.Keys)
	}
}

func (r *review) find(f *finding) *incident {
	for _, i := range r.Open {
		if i.Class != f.class {
			continue
		}
		_, followed := i.Rollouts[f.appSet]
		shares := i.Keys.HasAny(f.causes...) || i.Keys.HasAny(f.links...)
		if shares || followed && f.rollout != nil || i.Clusters.Has(f.cluster) && (f.app == "" || i.Apps.Has(f.app)) {
			return i
		}
	}
	return nil
}

// take gives a ripe finding to its incident, which it may begin.
func (r *review) take(f *finding) {
	i := r.find(f)
	if i == nil {
		i = r.open(f)
	}
	if i.news == nil && (i.ToldAt.IsZero() || r.isNews(i, f)) {
		i.news = f
	}
	i.absorb(f)
}

func (r *review) open(f *finding) *incident {
	var overflow *incident
	ofClass := 0
	for _, i := range r.Open {
		if i.Class != f.class {
			continue
		}
		if ofClass++; i.Overflow {
			overflow = i
		}
	}
	crowded := r.opened >= limit.NotificationBurst || ofClass >= limit.NotificationCauses
	if overflow != nil && (crowded || len(overflow.Keys) >= mostKeys) {
		return overflow
	}
	i := &incident{
		Class: f.class, Told: v1alpha1.Notice{Incident: newID()}, Overflow: crowded,
		Keys: sets.New[string](), Clusters: sets.New[string](), Apps: sets.New[string](), Rollouts: map[string]stage{},
	}
	for _, ended := range r.Ended {
		if ended.Class == f.class && ended.Keys.HasAny(f.causes...) && !f.change().at.After(ended.ToldAt) {
			i.Flaps = min(ended.Flaps+1, mostFlaps)
		}
	}
	r.Open, r.opened = append(r.Open, i), r.opened+1
	return i
}

// isNews reports whether a finding tells people something that the incident's last message did not: that a
// rollout has stopped once more, or that a later change has failed in another way or in another app.
func (r *review) isNews(i *incident, f *finding) bool {
	if i.ToldAt.IsZero() || i.news != nil {
		return false
	}
	if f.isHalt() {
		known := i.Rollouts[f.appSet]
		return f.rollout.Step > known.Step && (known.Step != 0 && known.Episode == f.rollout.Episode || f.rollout.Episode != i.Episode)
	}
	if len(i.Keys) >= mostKeys || (len(f.causes) == 0 || i.Keys.HasAny(f.causes...)) && (f.app == "" || i.Apps.Has(f.app)) {
		return false
	}
	return i.Overflow && r.now.Sub(i.ToldAt) > overflowEvery || f.change().at.After(i.ToldAt)
}

func (i *incident) absorb(f *finding) {
	i.present = append(i.present, f)
	if len(i.Keys) < mostKeys {
		i.Keys.Insert(f.causes...)
	}
	// A cluster that is still offline must not keep the incident open to others.
	if len(i.Keys) < mostKeys && (i.Class != classOffline || i.ToldAt.IsZero()) {
		i.Keys.Insert(f.links...)
	}
	if f.cluster != "" && f.class != classMistake {
		i.Clusters.Insert(f.cluster)
	}
	if f.app != "" {
		i.Apps.Insert(f.app)
	}
	if f.class != classFailure || f.rollout == nil {
		return
	}
	if known, followed := i.Rollouts[f.appSet]; f.isHalt() || !followed || known.Mended && known.Episode != f.rollout.Episode {
		i.Rollouts[f.appSet] = *f.rollout
	}
}

// conclude tells what there is to tell of an incident, and reports whether it has ended.
func (r *review) conclude(i *incident) bool {
	present, news := i.present, i.news
	if i.present, i.news = nil, nil; news != nil {
		i.Told, i.ToldAt, i.Episode = describe(i, news, present, news.rule().eventAmong(r.wanted)), r.now, 0
		if r.notices = append(r.notices, i.Told); news.rollout != nil {
			i.Episode = news.rollout.Episode
		}
	}
	if len(present) > 0 {
		i.quietSince = time.Time{}
	} else if i.quietSince.IsZero() {
		i.quietSince = r.now
	}
	if !r.isOver(i, present) {
		i.wellSince = time.Time{}
		return false
	}
	if i.wellSince.IsZero() {
		i.wellSince = r.now
	}
	calm := rules[i.Class].end(r.pace)
	for range i.Flaps {
		calm *= flapFactor
	}
	if due := i.wellSince.Add(calm); r.now.Before(due) {
		r.again = sooner(r.again, due)
		return false
	}
	r.notices = append(r.notices, describeEnd(i))
	if i.Class != classWave && i.Class != classPlan {
		r.Ended = append(r.Ended[max(0, len(r.Ended)+1-limit.NotificationCauses):],
			&incident{Class: i.Class, Keys: i.Keys, Flaps: i.Flaps, ToldAt: i.ToldAt, EndedAt: r.now})
	}
	return true
}

// isOver also forgets the clusters that are seen to be well.
func (r *review) isOver(i *incident, present []*finding) bool {
	if !r.evidence.knows(i.Class) {
		return false
	}
	still := sets.New[string]()
	for _, f := range present {
		still.Insert(f.cluster)
	}
	maps.DeleteFunc(i.Clusters, func(cluster string, _ sets.Empty) bool {
		return !still.Has(cluster) && r.evidence.isWell(i.Class, cluster, i.Apps)
	})
	allMended := true
	for appSet, stopped := range i.Rollouts {
		mended := stopped.Mended || r.evidence.isMended(appSet, stopped)
		// A rollout that has not halted still may.
		stopped.Mended = mended && stopped.Step != 0
		i.Rollouts[appSet], allMended = stopped, allMended && mended
	}
	return allMended && len(present)+len(i.Clusters) == 0
}

// tellComplete has one message for the rollouts that one change has started, and that complete together.
func (r *review) tellComplete(findings []*finding) {
	byEpisode, told := map[int64][]*finding{}, r.Completed
	for _, f := range findings {
		if f.rollout.Step > told {
			byEpisode[f.rollout.Episode] = append(byEpisode[f.rollout.Episode], f)
			r.Completed = max(r.Completed, f.rollout.Step)
		}
	}
	for _, episode := range slices.Sorted(maps.Keys(byEpisode)) {
		together := byEpisode[episode]
		i := &incident{Class: classComplete, Told: v1alpha1.Notice{Incident: newID()}}
		r.notices = append(r.notices, describe(i, together[0], together, v1alpha1.EventComplete))
	}
}

func newID() string { return strings.ToLower(rand.Text()) }
