package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/treediff"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/evaluate/rollout"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// comparedFields is how many fields of an app are told apart; past it, objects count as a whole.
	comparedFields = 1000
	namedFields    = 3
)

// generatedSuffix is the hash of its content that Kustomize adds to an object's name.
var generatedSuffix = regexp.MustCompile(`-[24-9bcdfghkmt]{10}$`)

// fieldEdit is a field that a change alters, and a mark of its new value.
type fieldEdit struct {
	field string
	mark  digest.Digest
}

// fieldEdits leaves out namespaces, which often differ from cluster to cluster.
func fieldEdits(before, after []*unstructured.Unstructured) (edits []fieldEdit) {
	trees := [2]treediff.Tree{{}, {}}
	for side, objects := range [][]*unstructured.Unstructured{before, after} {
		for _, object := range objects {
			name := object.GetKind() + " " + generatedSuffix.ReplaceAllString(cmp.Or(object.GetName(), object.GetGenerateName()), "")
			if trees[side][name] != nil {
				name += " in " + object.GetNamespace()
			}
			trees[side][name] = object.Object
		}
	}
	for name, object := range trees[0] {
		if reflect.DeepEqual(object, trees[1][name]) {
			delete(trees[0], name)
			delete(trees[1], name)
		}
	}
	for _, path := range treediff.Between(trees[0], trees[1], comparedFields) {
		edits = append(edits, fieldEdit{path.String(), treediff.Fingerprint(trees[1], []treediff.Path{path})})
	}
	return edits
}

// trial is one app's change on one cluster of a wave.
type trial struct {
	*pair
	wave int
	// words are the app's name and the cluster's keys, longest first. Changes that differ only in these are the same.
	words  []string
	eraser *strings.Replacer
	inputs []render.Edit
}

// waveComparison finds what a later wave gets, and no earlier one tries.
type waveComparison struct {
	base, head *evaluate.Result
	options    Options
}

// warn adds a warning for each app that has such a change.
func (c waveComparison) warn(ctx context.Context, pairs []*pair, found *report) error {
	if len(c.options.Clusters) > 0 {
		return nil // The earlier waves were not compared.
	}
	bySet := map[string][]*trial{}
	for _, p := range pairs {
		// A cluster that joins or leaves the map does not go through the waves.
		if set := c.setOf(p.app().AppSet); set != nil && c.base.Clusters[p.cluster] != nil && c.head.Clusters[p.cluster] != nil {
			words := c.wordsOf(p)
			bySet[set.Name] = append(bySet[set.Name], &trial{pair: p, wave: set.Wave[p.cluster], words: words, eraser: render.Eraser(words)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(bySet)) {
		if err := c.warnOfSet(ctx, c.setOf(name), bySet[name], found); err != nil {
			return err
		}
	}
	return nil
}

// setOf returns an AppSet if it has waves. One that the change removes goes by those that it had.
func (c waveComparison) setOf(name string) *evaluate.AppSet {
	if set := cmp.Or(c.head.AppSets[name], c.base.AppSets[name]); set != nil && set.Rollout != nil {
		return set
	}
	return nil
}

// wordsOf leaves out the keys that the change alters, since those are part of it.
func (c waveComparison) wordsOf(p *pair) []string {
	words := []string{p.app().Name}
	for key, value := range c.head.Clusters[p.cluster].Keys {
		if text, isText := value.(string); isText && len(text) > 1 && c.base.Clusters[p.cluster].Keys[key] == any(text) {
			words = append(words, text)
		}
	}
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return words
}

func (c waveComparison) warnOfSet(ctx context.Context, set *evaluate.AppSet, trials []*trial, found *report) error {
	waves := rollout.Waves(*set.Rollout)
	// Nothing can go before the first wave that has a cluster.
	first := slices.Min(append(slices.Collect(maps.Values(set.Wave)), len(waves)))
	byWave := make([][]*trial, len(waves))
	for _, one := range trials {
		byWave[one.wave] = append(byWave[one.wave], one)
	}
	tried := tried{fields: map[string]bool{}, edits: map[fieldEdit]bool{}, inputs: map[fieldEdit]bool{}}
	var unread []*trial
	for wave, its := range byWave {
		if unread = append(unread, its...); slices.ContainsFunc(its, tried.differsInValue) {
			if err := c.readInputs(ctx, unread); err != nil {
				return err
			}
			tried.addInputs(unread[:len(unread)-len(its)])
			unread = slices.Clone(its)
		}
		for _, one := range its {
			if untried := tried.lacks(one); wave > first && len(untried) > 0 {
				found.add(c.head, Placed{one.cluster, one.app()}, untriedWarning(waves[wave].Name, one, untried))
			}
		}
		if slices.ContainsFunc(its, func(one *trial) bool { return one.unknown != "" }) {
			return nil // Nobody knows what this wave tries.
		}
		tried.add(its)
	}
	return nil
}

// readInputs compares the inputs of the apps that are on both sides, once for those that are alike.
func (c waveComparison) readInputs(ctx context.Context, trials []*trial) error {
	alike := map[[2]digest.Digest][]*trial{}
	for _, one := range trials {
		if one.base != nil && one.head != nil && one.inputs == nil && len(one.edits) > 0 {
			alike[one.jobs] = append(alike[one.jobs], one)
		}
	}
	groups, options := slices.Collect(maps.Values(alike)), c.options
	options.Progress = nil
	return options.ForEach(ctx, len(groups), func(i int) {
		first := groups[i][0]
		// Both sides have rendered, so this fails only at a limit, and then there is no more to say of them.
		inputs, _ := options.Renderer.Edits(ctx, render.EditsRequest{Before: contentOf(c.base, first.base), After: contentOf(c.head, first.head), Words: first.words})
		for _, one := range groups[i] {
			one.inputs = inputs
		}
	})
}

func contentOf(fleet *evaluate.Result, app *evaluate.App) render.Content {
	content := render.Content{Spec: app.Spec, Bundles: map[digest.Digest][]byte{}}
	for _, name := range app.Bundles {
		content.Bundles[name] = fleet.Bundles[name]
	}
	return content
}

// tried is what the waves so far get. Each name is there as it is, and without its cluster's words.
type tried struct {
	fields        map[string]bool
	edits, inputs map[fieldEdit]bool
}

func (t *trial) forms(name string) [2]string { return [2]string{name, t.eraser.Replace(name)} }

// settings returns the changes that are in no object: those of the policy, and of encrypted values.
func (t *trial) settings() (edits []fieldEdit) {
	for i := 0; i < len(t.policy) && t.base != nil; i++ {
		var added []byte
		for line := range strings.Lines(t.policy[i].Diff) {
			if strings.HasPrefix(line, "+") {
				added = append(added, line...)
			}
		}
		edits = append(edits, fieldEdit{t.policy[i].Field, digest.Of(added)}, fieldEdit{t.policy[i].Field, digest.Of([]byte(t.eraser.Replace(string(added))))})
	}
	if t.encrypted != "" {
		edits = append(edits, fieldEdit{"encrypted values", digest.Of([]byte(t.encrypted))})
	}
	return edits
}

func (t tried) add(trials []*trial) {
	for _, one := range trials {
		for _, edit := range slices.Concat(one.edits, one.settings()) {
			for _, form := range one.forms(edit.field) {
				t.fields[form], t.edits[fieldEdit{form, edit.mark}] = true, true
			}
		}
	}
}

func (t tried) addInputs(trials []*trial) {
	for _, one := range trials {
		for _, input := range one.inputs {
			for _, form := range one.forms(input.Input) {
				t.inputs[fieldEdit{form, input.Mark}], t.inputs[fieldEdit{form, input.Likeness}] = true, true
			}
		}
	}
}

func (t tried) hasField(one *trial, field string) bool {
	return t.fields[field] || t.fields[one.eraser.Replace(field)]
}

func has(edits map[fieldEdit]bool, one *trial, edit fieldEdit) bool {
	return edits[edit] || edits[fieldEdit{one.eraser.Replace(edit.field), edit.mark}]
}

// differsInValue reports whether an earlier wave alters one of an app's fields too, but to something else. That is
// either another change, or the same one with what each cluster had before, and only the inputs tell which.
func (t tried) differsInValue(one *trial) bool {
	return slices.ContainsFunc(one.edits, func(edit fieldEdit) bool { return t.hasField(one, edit.field) && !has(t.edits, one, edit) })
}

// lacks names what an app gets that has not been tried.
func (t tried) lacks(one *trial) (names []string) {
	if one.unknown != "" {
		return nil
	}
	for _, edit := range one.edits {
		if !t.hasField(one, edit.field) {
			names = append(names, edit.field)
		}
	}
	if len(names) == 0 && t.differsInValue(one) {
		for _, input := range one.inputs {
			if !has(t.inputs, one, fieldEdit{input.Input, input.Mark}) && !has(t.inputs, one, fieldEdit{input.Input, input.Likeness}) {
				names = append(names, input.Input)
			}
		}
	}
	settings := one.settings()
	for _, setting := range settings {
		if !slices.ContainsFunc(settings, func(form fieldEdit) bool { return form.field == setting.field && has(t.edits, one, form) }) {
			names = append(names, setting.field)
		}
	}
	return slices.Compact(names)
}

func untriedWarning(wave string, one *trial, names []string) v1alpha1.Problem {
	what := strings.Join(names[:min(len(names), namedFields)], "; ")
	switch {
	case one.base == nil:
		what = "new objects, such as " + objectOf(names[0])
	case one.head == nil:
		what = "the removal of objects, such as " + objectOf(names[0])
	case len(names) > namedFields:
		what += fmt.Sprintf("; and %d more", len(names)-namedFields)
	}
	return v1alpha1.Problem{Severity: v1alpha1.SeverityWarning, Message: fmt.Sprintf("wave %s gets a change that no earlier wave tries: %s", wave, what)}
}

func objectOf(field string) string {
	object, _, _ := strings.Cut(field, ": ")
	return object
}
