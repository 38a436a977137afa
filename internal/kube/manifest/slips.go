package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	ownPrefix  = v1alpha1.Group + "/"
	helmPolicy = "helm.sh/resource-policy"
	helmHook   = "helm.sh/hook"
)

var (
	ownDirectives = []string{v1alpha1.AnnotationOrder, v1alpha1.AnnotationPrune, v1alpha1.AnnotationRecreate, v1alpha1.AnnotationHealth}
	// These are no directives. Hubward writes or reads them elsewhere, so an exported object may have them.
	ownAnnotations = []string{v1alpha1.AnnotationAddress, ownPrefix + "hook-run", ownPrefix + "map-labels", ownPrefix + "names"}
	ownLabels      = []string{ownPrefix + "agent", ownPrefix + "notes-of", ownPrefix + "replica", ownPrefix + "secret-type", ownPrefix + "shard-of", ownPrefix + "store"}
)

// directive is an annotation whose misspelling can be told from somebody else's key.
type directive struct {
	key string
	// owners are words, one of which a misspelt prefix still resembles.
	owners []string
	// matters says for which values a slip is refused. Another tool's charts work with one, so there it must put data at risk.
	matters func(value string) bool
	// guards says that it keeps an object.
	guards bool
}

var (
	hubward, helm, argo = []string{"hubward", "hubwardio"}, []string{"helm", "helmsh"}, []string{"argocd", "argoproj"}

	known = []directive{
		{v1alpha1.AnnotationOrder, hubward, always, false},
		{v1alpha1.AnnotationPrune, hubward, always, true},
		{v1alpha1.AnnotationRecreate, hubward, always, false},
		{v1alpha1.AnnotationHealth, hubward, always, false},
		{helmPolicy, helm, asksToKeep, true},
		{ArgoSyncOptions, argo, mentionsDeletion, true},
		// As an ordinary object, a clean-up would run at once, and a last backup never again.
		{helmHook, helm, isDeleteHook, false},
		{argoHook, argo, isDeleteHook, false},
	}
	// These lose no data, and working repos have them on labels and pod templates, where they are let be.
	knownOrOrdering = append(slices.Clip(known), directive{argoHook, argo, always, false}, directive{ArgoWave, argo, always, false})
)

func always(string) bool { return true }

func isDeleteHook(value string) bool { return strings.Contains(strings.ToLower(value), "delete") }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

func asksToKeep(value string) bool {
	return slices.ContainsFunc(words(values.Fold(value)), func(word string) bool {
		return values.WithinOneEdit(word, "keep") || slices.Contains([]string{"kept", "retain", "preserve", "orphan", "never", "true"}, word)
	})
}

func mentionsDeletion(options string) bool {
	return slices.ContainsFunc(words(options), func(word string) bool {
		word = strings.TrimPrefix(strings.ToLower(word), "no")
		return values.WithinOneEdit(word, "prune") || values.WithinOneEdit(word, "delete")
	})
}

// slip is a key or a value that is not what its writer meant.
type slip struct {
	err error
	// guards says that it was probably meant to keep the object.
	guards bool
}

// KeyError is a mistake in a label or an annotation.
type KeyError struct {
	// Key is as it was written.
	Key     string
	Message string
}

func (e *KeyError) Error() string { return e.Message }

func slipf(key string, guards bool, format string, args ...any) slip {
	return slip{&KeyError{Key: key, Message: fmt.Sprintf(format, args...)}, guards}
}

// findSlip returns the same one of an object's slips every time. It guards if any of them does.
func findSlip(object *unstructured.Unstructured) (first slip) {
	annotations := textsAt(object, "metadata", "annotations")
	note := func(found slip) {
		if found.err != nil && (first.err == nil || found.err.Error() < first.err.Error()) {
			first.err = found.err
		}
		first.guards = first.guards || found.guards
	}
	for key, value := range annotations {
		text, _ := value.(string)
		note(annotationSlip(key, text))
	}
	for key, value := range textsAt(object, "metadata", "labels") {
		// A label that repeats an annotation does no harm.
		if text, _ := value.(string); annotations[key] == nil {
			note(labelSlip(key, text))
		}
	}
	for key := range textsAt(object, "spec", "template", "metadata", "annotations") {
		if meant := meantBy(known, key, ""); meant != nil && annotations[meant.key] == nil {
			note(slipf(key, meant.guards, "annotation %s has no effect under spec.template; put %s in the object's own metadata", key, meant.key))
		}
	}
	for found := range misplaced(object, annotations) {
		note(found)
	}
	return first
}

func textsAt(object *unstructured.Unstructured, path ...string) map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	texts, _ := field.(map[string]any)
	return texts
}

var (
	deletionOption = regexp.MustCompile(`\b(Prune|Delete)=(true|false|confirm)\b`)
	anyOption      = regexp.MustCompile(`\w+=\w+`)
)

func annotationSlip(key, value string) slip {
	switch key {
	case v1alpha1.AnnotationPrune, v1alpha1.AnnotationRecreate:
		if value != "true" && value != "false" {
			return slipf(key, key == v1alpha1.AnnotationPrune, `annotation %s must be "true" or "false", not %q`, key, value)
		}
	case v1alpha1.AnnotationHealth:
		if value != healthIgnore {
			return slipf(key, false, `annotation %s must be %q, not %q`, key, healthIgnore, value)
		}
	case helmPolicy:
		if !strings.EqualFold(strings.TrimSpace(value), "keep") && asksToKeep(value) {
			return slipf(key, true, `annotation %s: %q keeps nothing; did you mean "keep"?`, key, value)
		}
	case ArgoSyncOptions:
		if mentionsDeletion(deletionOption.ReplaceAllString(value, "")) {
			return slipf(key, true, `annotation %s: %q has an option that Argo CD does not know; did you mean "Prune=false" or "Delete=false"?`, key, value)
		}
		for option := range strings.SplitSeq(value, ",") {
			if keeping := keepingOption.FindString(option); keeping != "" && keeping != strings.TrimSpace(option) {
				return slipf(key, true, "annotation %s: %q is not a list with commas; did you mean %q?", key, value, strings.Join(anyOption.FindAllString(value, -1), ","))
			}
		}
	case v1alpha1.AnnotationOrder, helmHook, argoHook, ArgoWave:
	default:
		return keySlip(key, value)
	}
	return slip{}
}

func keySlip(key, value string) slip {
	switch meant := meantBy(knownOrOrdering, key, value); {
	case meant != nil:
		return slipf(key, meant.guards, "unknown annotation %+q; did you mean %q?", key, meant.key)
	case !strings.HasPrefix(strings.ToLower(key), ownPrefix), slices.Contains(ownAnnotations, key):
		return slip{}
	case slices.Contains(ownLabels, key):
		return slipf(key, false, "%s is a label, and has no effect as an annotation", key)
	}
	nearest, _ := values.Nearest(key, slices.Values(ownDirectives))
	guards := nearest == v1alpha1.AnnotationPrune || asksToKeep(key)
	return slipf(key, guards, "unknown annotation %+q; the nearest is %q", key, nearest)
}

func labelSlip(key, value string) slip {
	if meant := meantBy(known, key, value); meant != nil {
		return slipf(key, meant.guards, "the label %+q has no effect; did you mean the annotation %q?", key, meant.key)
	}
	if at := slices.IndexFunc(ownLabels, func(own string) bool { return values.WithinOneEdit(key, own) }); at >= 0 && ownLabels[at] != key {
		return slipf(key, false, "unknown label %+q; did you mean %q?", key, ownLabels[at])
	}
	return slip{}
}

// meantBy returns the directive that a key is, or is a slip for: it ends in about that name, after about its owner's.
func meantBy(among []directive, key, value string) *directive {
	for i := range among {
		if one := &among[i]; namesOwner(key, one.owners) && one.matters(value) && endsInName(key, one.key) {
			return one
		}
	}
	return nil
}

// namesOwner allocates nothing, since every key of every live object passes here.
func namesOwner(key string, owners []string) bool {
	for word := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '.' || r == '/' || r == '-' || r == ' ' }) {
		if slices.ContainsFunc(owners, func(owner string) bool { return values.WithinOneEdit(word, owner) }) {
			return true
		}
	}
	return false
}

// endsInName compares the letters after the last slash, or in a key that has none, those after any word.
func endsInName(key, right string) bool {
	_, name, _ := strings.Cut(right, "/")
	name = strings.ReplaceAll(name, "-", "")
	slash := strings.LastIndexByte(key, '/')
	for parts := words(key[slash+1:]); len(parts) > 0; parts = parts[1:] {
		if near := values.WithinOneEdit(strings.Join(parts, ""), name); near || slash >= 0 {
			return near
		}
	}
	return false
}
