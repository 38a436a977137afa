package appspec

import (
	"bytes"
	"encoding/json"
	"regexp"
)

var (
	testHook = regexp.MustCompile(`helm\.sh/hook["']?:.*test`)
	// sharedTestHook has another event in its list.
	sharedTestHook = regexp.MustCompile(`helm\.sh/hook["']?: *["']?[\w, -]*(,[\w, -]*test|test[\w -]*,)`)
)

func mentionsRunningTests(text []byte) bool {
	return testHook.Match(text) && (sharedTestHook.Match(text) || bytes.Contains(text, []byte("argoproj.io/hook")))
}

// SetSkipTests drops skipTests wherever it changes nothing, so that such a spec keeps its bytes and its level. A hook
// that is only a test never runs anyway.
func (s *Spec) SetSkipTests(inFiles Mentions) {
	for _, one := range s.App.Spec.AllSources() {
		if one.Helm != nil && one.Helm.SkipTests && !inFiles.RunningTests {
			// What cannot be encoded fails when the whole spec is.
			inline, _ := json.Marshal(one.Helm)
			one.Helm.SkipTests = mentionsRunningTests(inline)
		}
	}
}
