package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/manual"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// proposal is a repo on Gitea, with a clone whose branch wishlist becomes its pull request 1.
type proposal struct {
	*forgeRepo
	clone *gittest.Repo
}

func newProposal(t *testing.T, server *gitea.Server, name string, clone *gittest.Repo) proposal {
	t.Helper()
	p := proposal{newForgeRepo(t, server, name), clone}
	clone.Git("update-ref", "refs/remotes/origin/main", p.push(clone))
	return p
}

func (p proposal) propose(content files) (commit string) {
	p.t.Helper()
	commit = p.clone.Commit(content)
	p.clone.Git("-c", "http.sslCAInfo="+p.server.CAFile, "push", "-q", strings.Replace(p.url(), "://", "://"+gitea.Admin+":"+gitea.Password+"@", 1), "HEAD:refs/heads/wishlist")
	return commit
}

func (p proposal) open(content files) (commit string) {
	p.t.Helper()
	commit = p.propose(content)
	p.server.Do(http.MethodPost, "/repos/"+p.name+"/pulls", gitea.Fields{"title": "Add a wishlist", "head": "wishlist", "base": "main"})
	return commit
}

func (p proposal) close() {
	p.t.Helper()
	p.server.Do(http.MethodPatch, "/repos/"+p.name+"/pulls/1", gitea.Fields{"state": "closed"})
}

// statuses returns all that a commit has been given, oldest first.
func (p proposal) statuses(commit string) (all []string) {
	p.t.Helper()
	type status struct {
		Status string
		Link   string `json:"target_url"`
	}
	for _, one := range gitea.Call[[]status](p.server, gitea.Admin, http.MethodGet, "/repos/"+p.name+"/statuses/"+commit+"?sort=oldest", nil) {
		all = append(all, one.Status+" "+one.Link)
	}
	return all
}

// runWorkflow runs the shipped workflow with the variables of Gitea Actions, and requires the one comment to have some phrases.
func (p proposal) runWorkflow(f *fleet, token string, number int, phrases ...string) (comment int64) {
	p.t.Helper()
	kubeconfig, err := os.ReadFile(f.kubeconfig())
	must(p.t, err)
	job := exec.CommandContext(f.ctx(), "bash", "-ec", `hubward() { "$BINARY" "$@"; }`+"\n"+manual.WorkflowScript(p.t, "gitea"))
	job.Dir, job.Env = p.clone.Dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + f.Dir, "BINARY=" + f.Binary, "SSL_CERT_FILE=" + p.server.CAFile, "HUB_KUBECONFIG=" + string(kubeconfig),
		"GITHUB_ACTIONS=true", "GITEA_ACTIONS=true", "GITHUB_API_URL=" + p.server.URL + "/api/v1", "GITHUB_REPOSITORY=" + p.name,
		"GITHUB_REF=refs/pull/1/head", "GITHUB_BASE_REF=main", fmt.Sprint("GITHUB_RUN_ID=", number), "GITEA_TOKEN=" + token,
	}
	run(p.t, job).exits(0, "has the comment")
	comments := gitea.Call[[]struct {
		ID   int64
		Body string
	}](p.server, gitea.Admin, http.MethodGet, "/repos/"+p.name+"/issues/1/comments", nil)
	if len(comments) != 1 || contains(comments[0].Body, phrases...) != nil {
		p.t.Fatalf("want one comment with %q: %+v", phrases, comments)
	}
	return comments[0].ID
}

// pullRequestExample returns the example's sets, for the test's Gitea.
func pullRequestExample(t *testing.T, server *gitea.Server) files {
	t.Helper()
	sets, own := files{}, strings.NewReplacer("https://git.example.test/shop", server.URL+"/"+gitea.Admin, "https://git.example.test", server.URL, "owner: shop", "owner: "+gitea.Admin)
	for _, name := range []string{"appsets/previews.yaml", "appsets/stacks.yaml"} {
		content, err := os.ReadFile(filepath.Join(devtool.Root, "examples", "pull-requests", name))
		must(t, err)
		sets[name] = own.Replace(string(content))
	}
	return sets
}

func TestAPullRequestGetsItsEnvironmentItsStatusAndItsComment(t *testing.T) {
	t.Parallel()
	const previews, stacks, value = "hubward/appset/previews", "hubward/appset/stacks", ".data.value"
	server := gitea.New(t, gitea.Settings{"webhook.SKIP_TLS_VERIFY": "true"})
	settings := func(dir, service, value string) files {
		return files{dir + "/settings.yaml": configMapManifest(service, value)}
	}
	// The store is a monorepo of services. The job of its pull request sees it as a control repo with the fleet's app web.
	f := newFleet(t, setup{
		Clusters: []string{"preview"}, Controllers: true, Unstarted: true,
		Files:          configMapApp("web", "1").with(files{"appsets/web.yaml": strings.Replace(everyDirectory, "apps/*", "apps/web", 1)}),
		PrincipalFlags: []string{"--poll-interval=1h"},
	})
	repos := map[string]proposal{}
	for name, content := range map[string]files{
		"store": settings("apps/cart/envs/dev", "cart", "dev").with(settings("apps/search/envs/dev", "search", "dev")).with(settings("apps/billing/envs/prod", "billing", "prod")),
		"cart":  settings("deploy", "cart", "main"), "search": settings("deploy", "search", "main"),
	} {
		clone := gittest.New(t)
		if name == "store" {
			clone.Git("pull", "-q", f.repo.Dir)
		}
		clone.Commit(content)
		repos[name] = newProposal(t, server, name, clone)
		server.Do(http.MethodPost, "/repos/"+repos[name].name+"/hooks", gitea.Fields{
			"type": "gitea", "active": true, "events": []string{"push", "pull_request"},
			"config": gitea.Fields{"url": "https://" + f.Address + "/webhook", "content_type": "json", "secret": webhookSecret},
		})
	}
	store, cart, search := repos["store"], repos["cart"], repos["search"]
	token := gitea.Call[struct{ SHA1 string }](server, gitea.Admin, http.MethodPost, "/users/"+gitea.Admin+"/tokens", gitea.Fields{
		"name": "ci", "scopes": []string{"write:issue", "read:user"},
	}).SHA1
	f.trustForge(server)
	f.allowWebhooks()
	f.commit(pullRequestExample(t, server))
	f.start()
	f.waitApplied()

	t.Log("a pull request brings its own directory of one service, and the others' dev")
	f.agent("preview").Kill()
	first := store.open(settings("apps/cart/envs/preview", "cart", "one").with(configMapApp("web", "2")))
	store.waitMark(first, previews, "pending")
	f.startAgent("preview")
	store.waitMark(first, previews, "success")
	f.waitSettings("preview", "pr-1", value, "cart=one", "search=dev")
	comment := store.runWorkflow(f, token, 1, "1 of 1 cluster accepts this", `+  value: "2"`)

	t.Log("a push that the cluster refuses, and one that mends it")
	store.waitMark(store.propose(settings("apps/cart/envs/preview", "Not_A_Name", "two")), previews, "failure", "pr-1-cart on preview")
	last := store.propose(settings("apps/cart/envs/preview", "cart", "three").with(configMapApp("web", "3")))
	store.waitMark(last, previews, "success")
	f.waitSettings("preview", "pr-1", value, "cart=three", "search=dev")
	if again := store.runWorkflow(f, token, 2, `+  value: "3"`); again != comment {
		t.Errorf("comment %d took the place of %d", again, comment)
	}

	t.Log("across repos, and under a new leader, the pull requests of one branch share an environment")
	told := store.statuses(last)
	cart.waitMark(cart.open(settings("deploy", "cart", "wishlist")), stacks, "success")
	f.waitSettings("preview", "stack-wishlist", value, "cart=wishlist", "search=main")
	must(t, f.principal().Stop())
	head := search.open(settings("deploy", "search", "wishlist"))
	f.startPrincipals()
	search.waitMark(head, stacks, "success")
	f.waitSettings("preview", "stack-wishlist", value, "cart=wishlist", "search=wishlist")
	if now := store.statuses(last); !slices.Equal(now, told) || !slices.Contains(now, "success https://pr-1.preview.example.test") {
		t.Errorf("the statuses were %q, and are %q", told, now)
	}

	for _, one := range repos {
		one.close()
	}
	wait.For(t, "the namespaces to go", func() error {
		if left := f.direct("preview", "get", "namespaces", "pr-1", "stack-wishlist", "--ignore-not-found").ok(); left != "" {
			return fmt.Errorf("there is %s", left)
		}
		return nil
	})
}
