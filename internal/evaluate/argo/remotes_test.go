package argo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/testkit/bundletest"
)

func TestWhereAnAppsLinksMayLead(t *testing.T) {
	const (
		host    = "https://git.example.test/"
		control = host + "org/fleet"
		team    = host + "org/team"
		public  = host + "org/public"
		private = host + "org/private"
		asset   = "/releases/v1/x.yaml"
		// inShop gives the apps a permit.
		open, inShop = anywhere + ", " + anyKind, "destinations: [{name: a, namespace: shop}]"
	)
	for name, c := range map[string]struct{ project, repos, source, link, want string }{
		"any repo":                           {open, "'*'", control, private + "//base", ""},
		"a listed repo":                      {open, control + ", " + private, control, private + "//base", ""},
		"an unlisted repo":                   {open, control, control, public + "//base", "web/kustomization.yaml:1 … not among the sourceRepos of the AppProject team"},
		"a denied repo":                      {open, "'*', '!" + private + "'", control, private + "//base", "not among the sourceRepos"},
		"a file of a listed repo":            {open, control + ", " + private, control, private + asset, ""},
		"a file of an unlisted repo":         {open, control, control, public + asset, "not among the sourceRepos"},
		"a file of a denied repo":            {open, "'*', '!" + private + "'", control, private + asset, "not among the sourceRepos"},
		"a permit and a public repo":         {inShop, "'*'", team, public + "//base", ""},
		"a permit and a public file":         {inShop, "'*'", team, public + asset, ""},
		"a permit and its own repo":          {inShop, "'*'", team, team + "//base?ref=v1", ""},
		"a permit and a file of its own":     {inShop, "'" + host + "**'", team, team + asset, "401"},
		"a permit and a private repo":        {inShop, "'*'", team, private + "//base", "401 … list the repo in the sourceRepos of the AppProject team"},
		"a permit and a listed private repo": {inShop, team + ", " + private, team, private + "//base", ""},
		"a permit and a file of that":        {inShop, team + ", " + private, team, private + asset, "401 … list the file's URL in the sourceRepos of the AppProject team"},
		"a permit and a listed private file": {inShop, team + ", '" + private + "/releases/**'", team, private + asset, ""},
		"a permit and the control repo":      {inShop, "'*'", team, control + ".git//base", "this is the control repo"},
		"a permit and a file of the control": {inShop, "'*'", control, control + asset, "this is the control repo"},
		"a permit in the control repo":       {inShop, "'*'", control, control + "//base", ""},
		"a permit and its past":              {inShop, "'*'", control, control + "//base?ref=old", "another revision of the control repo"},
		"a permit and others' files":         {inShop, "'*'", control, control + "//greedy", "reads only its own files"},
	} {
		t.Run(name, func(t *testing.T) {
			content := files{
				"web/kustomization.yaml": fmt.Sprintf("resources: [%q]\n", c.link), "base/kustomization.yaml": "resources: [x.yaml]\n", "base/x.yaml": manifest,
				"greedy/kustomization.yaml": "resources: [../base/x.yaml]\n",
			}
			in := bundletest.Control(filetree.Files(content))
			in.Downloads, in.Private = map[string]string{}, []string{team, team + asset, private, private + asset}
			for _, url := range []string{control, team, public, private} {
				in.Trees[url], in.Downloads[url+asset] = in.Trees[""], manifest
			}
			content["clusters.yaml"], content[projectFile] = clusterMap, appProject("team", c.project+", sourceRepos: ["+c.repos+"]")
			content[setFile] = application("", fmt.Sprintf("project: team, destination: {name: a, namespace: shop}, source: {repoURL: %q, path: web}", c.source))
			result, err := evaluate.New().Evaluate(t.Context(), filetree.Files(content), in, evaluate.Options{ControlURLs: []string{control}})
			if err != nil {
				t.Fatal(err)
			}
			if runs := len(result.Clusters["a"].Apps) == 1; runs != (c.want == "") {
				t.Errorf("the app runs: %v, with %v", runs, result.Problems)
			}
			for phrase := range strings.SplitSeq(c.want, " … ") {
				if !strings.Contains(fmt.Sprint(result.Problems), phrase) {
					t.Errorf("the problems lack %q: %v", phrase, result.Problems)
				}
			}
		})
	}
}

func TestAPasswordInALinkIsInNoSpec(t *testing.T) {
	const url = "https://me:MARKER@files.example.test/x.yaml"
	tree := filetree.Files(files{
		"clusters.yaml": clusterMap, "web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		setFile: fmt.Sprintf("{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: web}, spec: {destination: {name: a}, source: "+
			"{path: web, helm: {valueFiles: [%q], fileParameters: [{name: a, path: %[1]q}]}, kustomize: {patches: [{path: %[1]q}]}}}}", url),
	})
	in := bundletest.Control(tree)
	in.Downloads = map[string]string{url: manifest}
	result, err := evaluate.New().Evaluate(t.Context(), tree, in, evaluate.Options{})
	if err != nil || len(result.Clusters["a"].Apps) != 1 {
		t.Fatal(err, result.Problems)
	}
	if spec := string(result.Clusters["a"].Apps[0].Spec); strings.Contains(spec, "MARKER") || strings.Count(spec, "files.example.test/x.yaml") != 3 {
		t.Errorf("the spec is %s", spec)
	}
}

func TestAnOverrideFileEarnsAConfinedAppNoCredentials(t *testing.T) {
	const private = "https://git.example.test/org/private/raw/values.yaml"
	helm := fmt.Sprintf("helm: {valueFiles: [%q]}", private)
	for inDocument, want := range map[bool]string{true: "[]", false: "401"} {
		content := files{
			"clusters.yaml": clusterMap, "web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
			projectFile: appProject("team", anyRepo+", destinations: [{name: a, namespace: shop}]"),
			setFile:     application("", strings.Replace(inShop, "path: web", "path: web, "+helm, 1)),
		}
		if !inDocument {
			content[setFile], content["web/.argocd-source.yaml"] = application("", inShop), helm+"\n"
		}
		tree := filetree.Files(content)
		in := bundletest.Control(tree)
		in.Downloads, in.Private = map[string]string{private: "a: 1\n"}, []string{private}
		result, err := evaluate.New().Evaluate(t.Context(), tree, in, evaluate.Options{})
		if err != nil || !strings.Contains(fmt.Sprint(result.Problems), want) || (len(result.Clusters["a"].Apps) == 1) != inDocument {
			t.Errorf("in the document %v: %v, %v", inDocument, result.Problems, err)
		}
	}
}
