package controlrepo

import (
	"strings"
	"testing"
)

func TestAMistakeInANotificationHasItsLine(t *testing.T) {
	const head = "apiVersion: hubward.io/v1alpha1\nkind: ControlRepo\nspec:\n  notifications:\n    - {name: checks, type: commitStatus}\n    - "
	for written, want := range map[string]string{
		`{name: a, type: slack, secretRef: {name: a}, events: [failed, complete], clusters: {matchLabels: {env: prod}}}`: "",
		`{name: a, type: commitStatus, forge: gitea, repos: ["https://git.example.test/shop/*"]}`:                        "",

		`{type: slack, secretRef: {name: a}}`:                                       ".name: ",
		`{name: checks, type: commitStatus}`:                                        "another notification is named checks too",
		`{name: a, type: slak, secretRef: {name: a}}`:                               `did you mean "slack"`,
		`{name: a, type: teams}`:                                                    "needs a secretRef",
		`{name: a, type: slack, secretRef: {name: "https://x.example.test/T0P"}}`:   "must be the name of a Secret",
		`{name: a, type: slack, secretRef: {name: a, namespace: kube-system}}`:      `"namespace"`,
		`{name: a, type: slack, secretRef: {name: a}, events: [faild]}`:             `events[0]: "faild" is not one of`,
		`{name: a, type: slack, secretRef: {name: a}, events: []}`:                  "events: it is blank",
		`{name: a, type: slack, secretRef: {name: a}, clusters: }`:                  "clusters: it is blank",
		`{name: a, type: slack, secretRef: {name: a}, forge: gitea}`:                "only for a commitStatus",
		`{name: a, type: commitStatus, events: [failed]}`:                           "has no events",
		`{name: a, type: commitStatus, forge: bitbucket}`:                           "is not one of github, gitlab, gitea",
		`{name: a, type: commitStatus, repos: ["!"]}`:                               "not a glob",
		`{name: a, type: commitStatus, clusters: {matchLabels: {env: }}}`:           "has no value",
		`{name: a, type: commitStatus, clusters: {matchExpressions: [{key: env}]}}`: ".clusters: ",
	} {
		_, _, err := newLoader().load(files{ConfigFile: head + written + "\n", "clusters.yaml": "east: {}\n"})
		switch {
		case want == "" && err == nil:
		case want == "" || err == nil:
			t.Errorf("%s: got %v, want %q", written, err, want)
		case !strings.HasPrefix(err.Error(), "hubward.yaml:6: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "T0P"):
			t.Errorf("%s: got %v, want %q at line 6", written, err, want)
		}
	}
}
