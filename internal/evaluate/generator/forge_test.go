package generator

import "testing"

// The slugs are those of gosimple/slug 1.15.0, set up as Argo CD sets it up.
func TestSlugsAreArgoCDs(t *testing.T) {
	for branch, want := range map[string]string{
		"feature/JIRA_12.fix":     "feature-jira-12-fix",
		"renovate/@types-node&co": "renovate-attypes-nodeandco",
		"it's-\"done\"—now":       "its-done-now",
		"исправление/登录":          "ispravlenie-deng-lu",
		"__x__":                   "x",
		"🙂":                       "",
		"a‿b＿":                    "a_b",
		"word-word-word-word-word-word-word-word-word-word-word-word-": "word-word-word-word-word-word-word-word-word-word",
		"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
		"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-b":         "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
	} {
		if got := slugOf(branch); got != want {
			t.Errorf("%q: got %q, want %q", branch, got, want)
		}
	}
}
