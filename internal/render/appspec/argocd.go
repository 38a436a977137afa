package appspec

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

// Mentions is what an app's files or values may use of the things that Argo CD gives a meaning of its own. It errs
// towards yes, as it is found without rendering.
type Mentions struct {
	// Revision says that a chart may read its revision, or whether it is being installed.
	Revision bool
	// Hooks says that there may be a hook or a weight of Helm's, or a Sync hook.
	Hooks bool
	// Repeats says that plain manifests may define one object twice, differently.
	Repeats bool
	// RunningTests says that one of Helm's tests may also be a hook of a kind that runs.
	RunningTests bool
}

// Each of these matches what follows a mention that is harmless.
var (
	// afterRelease is a field that every revision has alike, or the rest of a longer word.
	afterRelease  = regexp.MustCompile(`^(\.(Name|Namespace|Service)\b|\w)`)
	afterHelmHook = regexp.MustCompile(`^(-delete-policy|-output-log-policy|` + literalList(`test|test-success|test-failure`, "") + `)`)
	afterArgoHook = regexp.MustCompile(`^(-delete-policy|-finalizer|` + literalList(`PreSync|PostSync|SyncFail|PreDelete|PostDelete|Skip`, ", *") + `)`)
)

// literalList matches the end of a key, and a value in YAML or JSON that has only those names.
func literalList(names, separator string) string {
	list := "(" + names + ")"
	if separator != "" {
		list += "(" + separator + list + ")*"
	}
	return `["']?: *("` + list + `"|'` + list + `'|` + list + ` *(\r?\n|\}|#|$))`
}

// MentionsIn searches a file, or encoded values.
func MentionsIn(text []byte) Mentions {
	return Mentions{
		Revision: occurs(text, afterRelease, ".Release", `"Release`) || bytes.Contains(text, []byte("IsInstall")) || bytes.Contains(text, []byte("IsUpgrade")),
		// A JSON patch spells the slash as ~1, and Helm's parameters escape the dots.
		Hooks:        occurs(text, afterHelmHook, ".sh/hook", ".sh~1hook") || occurs(text, afterArgoHook, ".io/hook", ".io~1hook"),
		RunningTests: mentionsRunningTests(text),
	}
}

// occurs reports whether one of the words is anywhere followed by other than what is harmless.
func occurs(text []byte, harmless *regexp.Regexp, words ...string) bool {
	const lookahead = 128
	for _, word := range words {
		for rest, found := text, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(word)); found && !harmless.Match(rest[:min(len(rest), lookahead)]) {
				return true
			}
		}
	}
	return false
}

// Or returns what either has.
func (m Mentions) Or(other Mentions) Mentions {
	return Mentions{
		Revision: m.Revision || other.Revision, Hooks: m.Hooks || other.Hooks,
		Repeats: m.Repeats || other.Repeats, RunningTests: m.RunningTests || other.RunningTests,
	}
}

// HasChart reports whether any source is a Helm chart.
func (s *Spec) HasChart() bool {
	return slices.ContainsFunc(s.Sources, func(source Source) bool { return source.Kind == KindHelm })
}

// SetArgoCD marks an app of an Argo CD document, given what its files mention. It leaves the mark out wherever the app
// comes to the same without, so that such a spec keeps its bytes and its level.
func (s *Spec) SetArgoCD(inFiles Mentions) {
	matters := func(m Mentions) bool { return m.Hooks || m.Repeats || m.Revision && s.HasChart() }
	if s.ArgoCD = matters(inFiles); !s.ArgoCD {
		// What cannot be encoded fails when the whole spec is.
		inline, _ := json.Marshal(s.App.Spec.AllSources())
		s.ArgoCD = matters(MentionsIn(inline))
	}
}
