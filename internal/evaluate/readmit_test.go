package evaluate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/render/appspec"
)

func TestEarlierContentIsJudgedByThePresentProject(t *testing.T) {
	const allowed = "sourceRepos: ['" + payRepo + "']"
	outside := scenario{world: world{repos: map[string]files{payRepo + "@": {"web/map.yaml": configMap}}}}
	at := func(app string, edit *strings.Replacer, ofPay ...string) *Result {
		repo := withTeams(files{"clusters.yaml": "a: {env: prod}\n", "teams/pay/web/map.yaml": configMap, payFile: app}, ofPay...)
		repo["appsets/projects.yaml"] = edit.Replace(repo["appsets/projects.yaml"])
		return evaluateWith(t, New(), filetree.Files(repo), outside)
	}
	same, moved := strings.NewReplacer(), standalone("x", "a, namespace: pay-1", "source: {path: teams/pay/web}")
	earlier, err := appspec.Decode(at(standalone("x", "a, namespace: pay-1", "source: {repoURL: '"+payRepo+"', path: web}"), same, allowed).Clusters["a"].Apps[0].Spec)
	if err != nil {
		t.Fatal(err)
	}
	narrower := strings.NewReplacer("pay-*", "pay-1")
	for name, c := range map[string]struct {
		now  *Result
		want string
	}{
		"the app is still there":       {at(moved, narrower, allowed), "<nil>"},
		"its repo is withdrawn":        {at(moved, same), "not among the sourceRepos"},
		"it is removed":                {at("{}\n", same, allowed), "<nil>"},
		"and its project allows more":  {at("{}\n", strings.NewReplacer("pay-*", "pay*"), allowed), "<nil>"},
		"and its project allows less":  {at("{}\n", narrower, allowed), "allows less now"},
		"and there is an account":      {at("{}\n", same, allowed, "serviceAccount: {namespace: pay-1, name: deployer}"), "another service account"},
		"and its cluster is withdrawn": {at("{}\n", strings.NewReplacer("env: prod", "env: test"), allowed), "not among the clusters"},
	} {
		var present *App
		if apps := c.now.Clusters["a"].Apps; len(apps) > 0 {
			present = apps[0]
		}
		if got := fmt.Sprint(c.now.Readmit(earlier, present)); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
