package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/data/filetree"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/release"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const (
	payRepo = "https://git.example.test/org/pay.git"
	// Each of these commits is the parent of the next.
	oldCommit, newCommit, nextCommit = "1111111aaaa", "2222222aaaa", "3333333aaaa"
)

type commitTree struct {
	filetree.Tree
	commit string
}

func (t commitTree) Commit() string { return t.commit }

// payInputs have the repo, by any URL, with a commit for each revision.
type payInputs struct {
	*bundletest.Inputs
	commits map[string]string
}

func (in payInputs) Repo(_ context.Context, _, revision string) (filetree.Tree, error) {
	if in.commits[revision] == "" {
		return nil, source.ErrPending
	}
	return commitTree{filetree.Files(map[string]string{
		"app/a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"app/kustomization.yaml": "resources: [a.yaml]",
		"rows/row.yaml":          "name: row",
	}), in.commits[revision]}, nil
}

func (in payInputs) LinkedRepo(ctx context.Context, url, revision string) (filetree.Tree, error) {
	return in.Repo(ctx, url, revision)
}

func appFrom(name, project, source string) string {
	return fmt.Sprintf("---\n{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: %s}, spec: {project: %s, destination: {name: east}, source: {%s}}}\n", name, project, source)
}

func payApp(name, revision string) string {
	return appFrom(name, "pay", "repoURL: '"+payRepo+"', path: app, targetRevision: "+revision)
}

func TestACommitOfAnotherRepoIsJudgedByTheAppsThatReadIt(t *testing.T) {
	r := newTeamsRig(t)
	evaluatedAt := map[string]string{"main": newCommit, "v1": oldCommit, "lagging": oldCommit, "down": oldCommit}
	onServer := map[string]string{"main": newCommit, "v1": oldCommit, "lagging": newCommit, oldCommit: oldCommit, newCommit: newCommit}
	r.server.descents = newDescents(func(_ context.Context, _, revision, prefix string) (bool, error) {
		if onServer[revision] == "" {
			return false, errors.New("the server is down")
		}
		return prefix <= onServer[revision], nil
	})
	const generated = `{apiVersion: hubward.io/v1alpha1, kind: AppSet, metadata: {name: rows}, spec: {
		generators: [{git: {repoURL: '` + payRepo + `', revision: main, files: [{path: "rows/*.yaml"}]}}],
		template: {metadata: {name: "{{name}}"}, spec: {project: pay, destination: {name: east}, source: {path: src}}}}}`

	for name, c := range map[string]struct{ apps, person, query, want string }{
		"the head, by another spelling": {payApp("a", "main"), "pay", "commit=2222222", "evaluated [main] [a]"},
		"an ancestor":                   {payApp("a", "main"), "pay", "commit=" + oldCommit, "evaluated [main] [a]"},
		"a commit yet to be seen":       {payApp("a", "main"), "pay", "commit=" + nextCommit, "[main] [a]"},
		"a pinned app beside it":        {payApp("a", "main") + payApp("b", "v1"), "pay", "commit=" + newCommit, "evaluated [main v1] [a]"},
		"the pinned app alone":          {payApp("a", "main") + payApp("b", "v1"), "pay", "app=b&commit=" + newCommit, "[v1] [b]"},
		"a branch yet to be polled":     {payApp("a", "main") + payApp("b", "lagging"), "pay", "commit=" + newCommit, "[lagging main] [a b]"},
		"a branch that cannot be asked": {payApp("a", "main") + payApp("b", "down"), "pay", "commit=" + newCommit, "[down main] [a b]"},
		"a branch yet to be fetched":    {payApp("a", "new"), "pay", "commit=" + newCommit, "pending [new] [a]"},
		"a generator's rows":            {generated, "pay", "commit=" + newCommit, "evaluated [main] [row]"},
		"a remote base":                 {appFrom("a", "pay", "path: overlay"), "pay", "commit=" + newCommit, "evaluated [main] [a]"},
		"a base that it lacks":          {appFrom("a", "pay", "path: broken"), "pay", "commit=" + newCommit, "evaluated 1 errors [main] [a]"},
		"a path that it lacks":          {strings.Replace(payApp("a", "main"), "path: app", "path: gone", 1), "pay", "commit=" + newCommit, "evaluated 1 errors [main] [a]"},
		"an error from elsewhere":       {payApp("a", "main") + appFrom("b", "pay", "path: gone"), "admin", "commit=" + newCommit, "evaluated [main] [a]"},
		"another project's repo":        {payApp("a", "main"), "hush", "commit=" + newCommit, "[] []"},
		"a repo that nothing reads":     {appFrom("a", "pay", "path: src"), "admin", "commit=" + newCommit, "[] []"},
	} {
		control := filetree.Files(teamsRepo(map[string]string{
			"appsets/apps.yaml":          c.apps,
			"overlay/kustomization.yaml": "resources: ['" + payRepo + "//app?ref=main']",
			"broken/kustomization.yaml":  "resources: ['" + payRepo + "//gone?ref=main']",
		}))
		state, evaluator := &wanted.State{Release: release.New()}, evaluate.New()
		// The second evaluation reuses the apps of the first.
		for range 2 {
			var err error
			state.Result, err = evaluator.Evaluate(t.Context(), control, payInputs{bundletest.Control(control), evaluatedAt}, evaluate.Options{})
			authtest.Must(t, err)
		}
		state.Release.Pin(state.Result, []byte("{}"))
		r.server.Feed.Publish(state)
		r.report(func(*event.Status) {})

		status := get[v1alpha1.FleetStatus](r, c.person, "/fleet?apps=true&source="+url.QueryEscape("git@GIT.example.test:org/pay")+"&"+c.query)
		if got := describeSource(status); got != c.want {
			t.Errorf("%s: got %q, want %q; %v", name, got, c.want, state.Result.Problems)
		}
	}
	for _, query := range []string{"commit=" + newCommit, "source=ftp://git.example.test/a", "source=/a&commit=main"} {
		r.expect("pay", "GET /fleet?"+query, "", http.StatusBadRequest, "")
	}
}

func describeSource(status v1alpha1.FleetStatus) string {
	var text strings.Builder
	if status.Source.Pending {
		text.WriteString("pending ")
	}
	if status.Source.Evaluated {
		text.WriteString("evaluated ")
	}
	if status.Source.Errors > 0 {
		fmt.Fprint(&text, status.Source.Errors, " errors ")
	}
	var revisions, apps []string
	for _, revision := range status.Source.Revisions {
		revisions = append(revisions, revision.Revision)
	}
	for _, cluster := range status.Clusters {
		for _, app := range cluster.Apps {
			apps = append(apps, app.Name)
		}
	}
	fmt.Fprint(&text, revisions, apps)
	return text.String()
}
