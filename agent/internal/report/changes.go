package report

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/generated"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/diff"
	"github.com/hubward/hubward/internal/kube/ignore"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const sensitiveReason = "the app has secrets, so its manifests stay on the cluster"

// Reader is what a Forecast asks of the cluster.
type Reader struct {
	// Object returns nil for one that does not exist.
	Object func(state.Ref) (*unstructured.Unstructured, error)
	// Volume says which PersistentVolumeClaim would go with an object, as the end of a sentence about it, or "".
	Volume func(state.Ref, types.UID) string
}

// Changes are the fields of an Effect that an agent fills.
type Changes struct {
	Changes []v1alpha1.ObjectChange
	Count   int
	Notes   []string
}

// Changes reads each object that may change, and says how it would, with secrets masked. It does not need the model.
func (f *Forecast) Changes(read Reader) Changes {
	all, secrets := Changes{Notes: slices.Clone(f.notes)}, f.knownSecrets()
	for _, p := range f.prospects {
		if len(all.Changes) == limit.ShownChanges {
			all.Count++
			continue
		}
		if !p.describe(read, secrets) {
			continue
		}
		if f.sensitive {
			p.Diff, p.Withheld = "", sensitiveReason
		}
		if p.uid != "" {
			all.noteVolume(&p, read.Volume(p.wanted.Ref, p.uid), f.sensitive)
		}
		all.Changes, all.Count = append(all.Changes, p.ObjectChange), all.Count+1
	}
	all.Notes = all.Notes[:min(len(all.Notes), limit.PlanReasons)]
	return all
}

func (c *Changes) noteVolume(p *prospect, why string, sensitive bool) {
	if why == "" {
		return
	} else if sensitive {
		why = "would take a PersistentVolumeClaim along"
	}
	c.Notes = append(c.Notes, guarded(state.Ref{Group: p.Object.Group, Kind: p.Object.Kind, Namespace: p.Object.Namespace, Name: p.Object.Name}.String(), why))
}

func (f *Forecast) knownSecrets() *mask.Secrets {
	secrets := new(mask.Secrets)
	for _, encoded := range f.secrets {
		secrets.AddObject(decoded(encoded))
	}
	for _, value := range f.drawn {
		if !value.Passing {
			secrets.Add(generated.Secrets(render.Draw{Function: value.Function, Answer: value.Answer})...)
		}
	}
	return secrets
}

// decoded returns nil for no manifest. One that was encoded here does decode.
func decoded(encoded json.RawMessage) map[string]any {
	object, _ := (&state.Object{Manifest: encoded}).Decode()
	return object.Object
}

// describe fills in the diff, and reports whether anything would change.
func (p *prospect) describe(read Reader, secrets *mask.Secrets) (changes bool) {
	before, after := decoded(p.applied), decoded(p.wanted.Manifest)
	if p.Action == v1alpha1.ChangeUpdate {
		live, err := read.Object(p.wanted.Ref)
		switch {
		case err != nil:
			p.Withheld = limit.Clip("it cannot be read: "+secrets.Text(err.Error()), limit.MessageBytes)
			return true
		case live == nil:
			p.Action, before = v1alpha1.ChangeCreate, nil
		default:
			before, after = p.compared(live, before, after)
		}
	}
	secrets.AddObject(before)
	secrets.AddObject(after)
	secrets.AddEarlier(before, after)
	older, newer := secrets.Pair(&unstructured.Unstructured{Object: before}, &unstructured.Unstructured{Object: after})
	if before != nil {
		before = older.Object
	}
	if after != nil {
		after = newer.Object
	}
	// What was decoded from JSON can be written as YAML.
	text, _ := diff.Text(before, after, diff.Unified)
	p.Diff = limit.Clip(text, limit.ShownDiffBytes)
	return text != "" || p.Action != v1alpha1.ChangeUpdate
}

// compared returns the fields of a live object that an apply would set or take away, and what it would leave of them.
func (p *prospect) compared(live *unstructured.Unstructured, applied, wanted map[string]any) (before, after map[string]any) {
	// After a failure nothing is known to be ignored, so every difference shows.
	ignored, _ := apply.Ignored(apply.Request{Manifest: p.wanted.Manifest, Previous: p.applied, Ignore: p.wanted.Ignore}, live)
	if p.wanted.Autoscaled {
		ignored.Live, ignored.Wanted = append(ignored.Live, "/spec/replicas"), append(ignored.Wanted, "/spec/replicas")
	}
	after = ignore.Mark(ignored.Wanted).Without(wanted)
	either, _ := overlay(applied, after).(map[string]any)
	return diff.Narrow(ignore.Mark(ignored.Live).Without(live.Object), either), after
}

// overlay returns the wanted value with the fields that only the applied one has. Items pair up by name, or else by place.
func overlay(applied, wanted any) any {
	switch want := wanted.(type) {
	case map[string]any:
		had, _ := applied.(map[string]any)
		both := map[string]any{}
		maps.Copy(both, had)
		for name, value := range want {
			both[name] = overlay(had[name], value)
		}
		return both
	case []any:
		had, _ := applied.([]any)
		both := slices.Clone(want)
		for i, item := range want {
			pair := i
			if name := diff.NameOf(item); name != "" {
				pair = slices.IndexFunc(had, func(other any) bool { return diff.NameOf(other) == name })
			}
			if pair >= 0 && pair < len(had) {
				both[i] = overlay(had[pair], item)
			}
		}
		return both
	}
	return wanted
}
