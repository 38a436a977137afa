package forge

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/gitrepo"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/gitea"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestARealGiteaIsListedPageByPage(t *testing.T) {
	t.Parallel()
	server := gitea.New(t, gitea.Settings{"api.MAX_RESPONSE_ITEMS": "2"})
	server.AddOrganization("shop")
	for _, name := range []string{"cart", "docs", "new"} {
		server.Do(http.MethodPost, "/orgs/shop/repos", gitea.Fields{"name": name, "private": true, "auto_init": name != "new"})
	}
	const cart = "/repos/shop/cart"
	var labels []int64
	for _, name := range []string{"a", "b", "preview"} {
		labels = append(labels, gitea.Call[label](server, gitea.Admin, http.MethodPost, cart+"/labels", gitea.Fields{"name": name, "color": "#00aa00"}).ID)
	}
	work := gittest.New(t)
	push := func(repo string, args ...string) {
		remote := strings.Replace(server.URL, "://", "://"+gitea.Admin+":"+gitea.Password+"@", 1) + "/" + repo
		work.Git(append([]string{"-c", "http.sslCAInfo=" + server.CAFile, "push", remote}, args...)...)
	}
	base, head := work.Commit(texts{"README": "cart"}), work.Commit(texts{"deploy/app.yaml": "{}"})
	push("shop/cart", "+"+base+":refs/heads/main", head+":refs/heads/feat/a", head+":refs/heads/feat/b")
	server.Do(http.MethodPost, cart+"/forks", gitea.Fields{})
	forked := work.Commit(texts{"README": "fork"})
	push(gitea.Admin+"/cart", forked+":refs/heads/mine")
	for _, from := range []string{"feat/a", "feat/b", gitea.Admin + ":mine"} {
		server.Do(http.MethodPost, cart+"/pulls", gitea.Fields{"head": from, "base": "main", "title": "From " + from, "labels": labels[2:]})
	}
	work.Commit(texts{"README": "no branch"})
	push("shop/cart", "HEAD:refs/for/main", "-o", "topic=reader")

	a := &asking{t: t, vault: vaultFor(server)}
	a.call.ForgeTarget = targetOn(server, "shop/cart")
	found := must(a.pulls())
	same(t, fmt.Sprint(numbersOf(found), found.Forks), "[2 1] [4 3]")
	same(t, found.Chosen[1], source.PullRequest{Number: 1, Title: "From feat/a", Author: gitea.Admin, Branch: "feat/a", TargetBranch: "main", HeadSHA: head, Labels: []string{"preview"}})

	a.call.IncludeForks, a.call.Labels = true, []string{"preview"}
	found = must(a.pulls())
	same(t, fmt.Sprint(numbersOf(found), found.Chosen[0].HeadSHA), "[3 2 1]"+forked)
	repo := gitrepo.NewPool(t.TempDir(), a.vault.Keyring).Open(must(repoaccess.ParseGit(found.URL, "")))
	tree := must(repo.Tree(t.Context(), must(repo.Refs(t.Context())), forked))
	same(t, string(must(tree.ReadFile("README"))), "fork")

	call := source.RepositoryCall{ForgeCall: source.ForgeCall{ForgeTarget: targetOn(server, "shop")}, HTTPS: true}
	repos := must(a.Repositories(t.Context(), a.vault, call, time.Now()))
	same(t, fmt.Sprint(rowsIn(repos), repos.Chosen[0].Labels, repos.Chosen[0].URL, repos.Empty), "cart@main docs@main[a b preview]"+server.URL+"/shop/cart1")
	call.AllBranches, call.Filters = true, []v1alpha1.RepositoryFilter{{PathsExist: []string{"deploy", "deploy/app.yaml"}, PathsDoNotExist: []string{"none"}}}
	same(t, rowsIn(must(a.Repositories(t.Context(), a.vault, call, time.Now()))), "cart@feat/a cart@feat/b")

	// A document cannot lower the guard on a token, and needs no leave to do so without one.
	issued := gitea.Call[struct{ SHA1 string }](server, gitea.Admin, http.MethodPost, "/users/"+gitea.Admin+"/tokens",
		gitea.Fields{"name": "hubward", "scopes": []string{"read:repository"}}).SHA1
	a.vault, a.call.Insecure = vaultOf(gittest.ArgoSecret("scm-creds", "gitea", texts{"url": server.URL, "token": issued})), true
	_, err := a.pulls()
	failsWith(t, err, source.ErrNoRepo.Error())
	a.call.Token = v1alpha1.TokenRef{SecretName: "gitea", Key: "token"}
	_, err = a.pulls()
	failsWith(t, err, `only if Secret gitea has insecure: "true"`)
	a.call.CA, a.vault.ConfigMap = v1alpha1.CARef{ConfigMapName: "ca", Key: "pem"}, gittest.ConfigMaps(map[string]texts{"ca": {"pem": string(must(os.ReadFile(server.CAFile)))}})
	same(t, numbersOf(must(a.pulls())), []int64{3, 2, 1})
}

func targetOn(server *gitea.Server, name string) source.ForgeTarget {
	return source.ForgeTarget{Forge: v1alpha1.ForgeGitea, API: server.URL, Name: name}
}

func vaultFor(server *gitea.Server) Vault {
	return vaultOf(gittest.RepositorySecret("gitea", texts{"url": server.URL, "username": gitea.Admin, "password": gitea.Password, "ca.crt": string(must(os.ReadFile(server.CAFile)))}))
}
