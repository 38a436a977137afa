package orders

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/limit"
)

const (
	shownInputs = 5
	inputBytes  = 200
)

// Pinning is what the clusters of a pin share.
type Pinning struct {
	// Inputs has, by change, the pinned inputs of content that an agent has not kept. The history may drop its own.
	Inputs InputsByChange `json:"inputs,omitempty"`
	// Awaited has each different list of inputs that the pin waits for.
	Awaited map[string][]treediff.Path `json:"awaited,omitempty"`
}

// InputsByChange has pinned inputs.
type InputsByChange map[uint64]json.RawMessage

// Terms say what ends a pin on one cluster. The leader fills them in, so every replica tells the agent the same.
type Terms struct {
	// AppSet and FromChange help to make the two contents again.
	AppSet     string `json:"appSet,omitempty"`
	FromChange uint64 `json:"fromChange,omitempty"`
	// Awaits is the key in Awaited of the inputs in which the two differ, and Mark what the content that was left has there.
	Awaits string        `json:"awaits,omitempty"`
	Mark   digest.Digest `json:"mark,omitzero"`
	// Trouble says why that is not known, and Lost that it never will be.
	Trouble string `json:"trouble,omitempty"`
	Lost    bool   `json:"lost,omitempty"`
	// Judged is the spec that git last wanted, and Verdict what that means for the pin.
	Judged  digest.Digest `json:"judged,omitzero"`
	Verdict Verdict       `json:"verdict,omitempty"`
}

// Verdict is what some content of git's means for a pin.
type Verdict string

// The verdicts.
const (
	// Unchanged: it is the content that was left.
	Unchanged Verdict = "unchanged"
	// Unrelated: it differs from that only in other inputs.
	Unrelated Verdict = "unrelated"
	// Undecided: it differs from that, and the pin's inputs are not known.
	Undecided Verdict = "undecided"
	// Aborted: it would end the pin, but its rollout was aborted.
	Aborted Verdict = "aborted"
	// Mends: it ends the pin when it is released.
	Mends Verdict = "mends"
)

// mending returns the spec that ends the pin, or zero.
func (t Terms) mending() digest.Digest {
	if t.Verdict != Mends {
		return digest.Digest{}
	}
	return t.Judged
}

// outcome is the part that agents or people are told of.
func (t Terms) outcome() Terms {
	return Terms{Judged: t.mending(), Verdict: t.Verdict, Awaits: t.Awaits, Trouble: t.Trouble}
}

// End is a pin, and the spec that ends it.
type End struct {
	Order string
	Spec  digest.Digest
}

// Ends returns, by app, those of a cluster's pins that git has mended.
func (b *Book) Ends(cluster string) (ends map[string]End) {
	for _, order := range b.byCluster[cluster] {
		if spec := order.Clusters[cluster].Terms.mending(); !spec.IsZero() {
			if ends == nil {
				ends = map[string]End{}
			}
			ends[order.App] = End{order.ID, spec}
		}
	}
	return ends
}

// Revise changes what is known of a pin on a cluster, if the record still has that pin.
func (r *Record) Revise(id, cluster string, pin event.Pin, revise func(*Pinning, *Cover)) {
	for _, order := range r.Orders {
		if cover := order.Clusters[cluster]; order.ID == id && cover.Pin != nil && *cover.Pin == pin {
			before := cover
			revise(&order.Pinning, &cover)
			order.Clusters[cluster], r.changed = cover, r.changed || cover != before
		}
	}
}

// Outlook says what a pin waits for on some clusters. It is empty while git has not changed the app there.
func (o *Order) Outlook(clusters ...string) string {
	byVerdict := map[Verdict][]Terms{}
	for _, cluster := range clusters {
		terms := o.Clusters[cluster].Terms
		byVerdict[terms.Verdict] = append(byVerdict[terms.Verdict], terms)
	}
	switch undecided := byVerdict[Undecided]; {
	case len(undecided) > 0 && undecided[0].Lost:
		return "git has changed the app, and the hub cannot tell whether that mends it, so resume it if it does: " + undecided[0].Trouble
	case len(undecided) > 0:
		return strings.TrimSuffix("git has changed the app, and the hub cannot tell yet whether that mends it: "+undecided[0].Trouble, ": ")
	case len(byVerdict[Unrelated]) > 0:
		names, count := o.inputsOf(byVerdict[Unrelated])
		if count > len(names) {
			names = append(names, fmt.Sprintf("and %d more", count-len(names)))
		}
		return "git has changed the app, but not what the pin waits for: " + strings.Join(names, "; ")
	case len(byVerdict[Aborted]) > 0:
		return "git still has the change whose rollout was aborted, and the pin waits for a commit that mends the app"
	case len(byVerdict[Mends]) > 0:
		return "git has mended the app, and the pin ends when that content reaches the cluster"
	}
	return ""
}

// Awaits returns the first few of the inputs that a pin waits for on some clusters, and how many they are.
func (o *Order) Awaits(clusters ...string) (names []string, count int) {
	if len(o.Awaited) == 0 {
		return nil, 0
	}
	all := make([]Terms, len(clusters))
	for i, cluster := range clusters {
		all[i] = o.Clusters[cluster].Terms
	}
	return o.inputsOf(all)
}

func (o *Order) inputsOf(all []Terms) (names []string, count int) {
	seen := map[string]bool{}
	for _, terms := range all {
		if !seen[terms.Awaits] {
			seen[terms.Awaits], names = true, append(names, o.inputNames[terms.Awaits]...)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return slices.Clip(names[:min(len(names), shownInputs)]), len(names)
}

// nameInputs does so once, since a whole fleet's apps may quote them.
func (o *Order) nameInputs() {
	o.inputNames = make(map[string][]string, len(o.Awaited))
	for key, paths := range o.Awaited {
		for _, path := range paths {
			o.inputNames[key] = append(o.inputNames[key], limit.OneLine(path.String(), inputBytes))
		}
	}
}
