package inputs

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/forgetest"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func cartOn(forge *forgetest.Server) (call source.PullRequestCall) {
	call.ForgeTarget = source.ForgeTarget{Forge: v1alpha1.ForgeGitHub, API: forge.URL, Name: "shop/cart", Token: v1alpha1.TokenRef{SecretName: "forge", Key: "token"}}
	return call
}

func (l *leader) putToken(forge *forgetest.Server, token string) {
	l.putSecret(gittest.ArgoSecret("scm-creds", "forge", files{"url": forge.URL, "token": token}))
}

func branchesIn(call source.PullRequestCall) evaluation {
	return func(ctx context.Context, round *Round) string {
		found, err := round.PullRequests(ctx, call)
		if err != nil {
			return describe("", err)
		}
		var branches []string
		for _, one := range found.Chosen {
			branches = append(branches, one.Branch)
		}
		return fmt.Sprint(branches, found.Missing)
	}
}

func TestPullRequestsAreKeptCurrentAndPinned(t *testing.T) {
	control, forge := committed(t, "one"), forgetest.New(t, forgetest.Repo{Name: "cart", Pulls: []forgetest.Pull{{Number: 1, Branch: "a"}}})
	l := lead(t, LiveConfig{RepoURL: control.Dir})
	l.ask(fileOf("", ""), branchesIn(cartOn(forge)))
	l.reaches("one | error: ...Secret forge, and there is none...")
	l.putToken(forge, forgetest.Token)
	l.reaches("one | [a] false")

	// A commit does not start the question anew, and nor does a slow forge delay the commit.
	asked, answer := make(chan struct{}, 1), make(chan struct{})
	forge.Change(func(state *forgetest.State) {
		state.Repos[0].Pulls = append(state.Repos[0].Pulls, forgetest.Pull{Number: 2, Branch: "b"})
		state.Intercept = func(http.ResponseWriter, *http.Request) bool {
			state.Intercept = nil
			asked <- struct{}{}
			<-answer
			return false
		}
	})
	l.Refresh()
	<-asked
	control.Commit(files{"file": "two"})
	l.reaches("two | [a] false")
	close(answer)
	l.reaches("two | [b a] false")

	forge.Change(func(state *forgetest.State) { state.Token = "another" })
	replayed, err := l.Replay(t.Context(), l.pins)
	must(t, err)
	requireMatch(t, l.evaluation(t.Context(), replayed), "two | [b a] false")
	l.Refresh()
	l.reaches("two | error: ...401 Unauthorized...")
	if strings.Contains(string(l.pins), forgetest.Token) {
		t.Errorf("the pins have the token: %s", l.pins)
	}
}

func TestARepoThatHadPullRequestsNeverPassesForMissing(t *testing.T) {
	control, forge := committed(t, "one"), forgetest.New(t)
	call := cartOn(forge)
	call.MayBeMissing = true
	become := func(l *leader, want string, repos ...forgetest.Repo) {
		t.Helper()
		forge.Change(func(state *forgetest.State) { state.Repos = repos })
		l.Refresh()
		l.reaches(want)
	}
	const held = "error: ...it had pull requests, so their apps are kept..."
	first := lead(t, LiveConfig{RepoURL: control.Dir})
	first.putToken(forge, forgetest.Token)
	first.ask(branchesIn(call))
	first.reaches("[] true")
	become(first, "[a] false", forgetest.Repo{Name: "cart", Pulls: []forgetest.Pull{{Number: 1, Branch: "a"}}})
	become(first, held)
	first.stop()

	next := lead(t, LiveConfig{RepoURL: control.Dir})
	next.Resume(first.pins)
	next.putToken(forge, forgetest.Token)
	call.Labels = []string{"new"}
	next.ask(branchesIn(call))
	next.reaches(held)
	become(next, "[] false", forgetest.Repo{Name: "cart"})
	become(next, "[] true")
}

func TestThePublicReposDoNotPassForAllOnceTheSecretIsGone(t *testing.T) {
	forge := forgetest.New(t, forgetest.Repo{Name: "cart", Branches: map[string][]string{"main": nil}})
	forge.Change(func(state *forgetest.State) {
		state.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
			anonymous := r.Header.Get("Authorization") == ""
			if anonymous {
				fmt.Fprint(w, "[]")
			}
			return anonymous
		}
	})
	var call source.RepositoryCall
	call.ForgeTarget = source.ForgeTarget{Forge: v1alpha1.ForgeGitLab, API: forge.URL, Name: "shop"}
	l := lead(t, LiveConfig{RepoURL: committed(t, "one").Dir})
	l.ask(func(ctx context.Context, round *Round) string {
		found, err := round.Repositories(ctx, call)
		if err != nil {
			return describe("", err)
		}
		return fmt.Sprint(len(found.Chosen))
	})
	l.reaches("0")
	l.register("git", files{"url": forge.URL, "token": forgetest.Token})
	l.reaches("1")
	l.register("git", files{"url": forge.URL + "/other", "token": forgetest.Token})
	l.reaches("error: ...a repository Secret that is gone...")
}

func TestAHeadThatGitLacksIsAskedForAgainAndIsNotAbsent(t *testing.T) {
	cart := committed(t, "base")
	base, server := cart.Head(), cart.ServeHTTPS("token")
	rewritten, early := cart.Commit(files{"file": "rewritten"}), cart.Commit(files{"file": "of a fork"})
	cart.Git("reset", "--hard", base)
	forge := forgetest.New(t)
	list := func(commit string) {
		forge.Change(func(state *forgetest.State) {
			state.Repos = []forgetest.Repo{{Name: "cart", Pulls: []forgetest.Pull{{Number: 1, Branch: "a", SHA: commit}}}}
			state.Intercept = func(_ http.ResponseWriter, r *http.Request) bool {
				r.URL.Path = strings.Replace(r.URL.Path, "org/fleet", "shop/cart", 1)
				return false
			}
		})
	}
	call := cartOn(forge)
	call.Name = "org/fleet"
	l := lead(t, LiveConfig{RepoURL: committed(t, "one").Dir})
	l.register("git", server.Secret)
	l.putToken(forge, forgetest.Token)
	list(rewritten)
	l.ask(branchesIn(call), fileOf(server.URL, ""))
	l.reaches("[a] false | base")

	// No webhook tells of the force-push, nor of the fork's commit reaching git.
	list(early)
	l.ask(func(ctx context.Context, round *Round) string {
		found, err := round.PullRequests(ctx, call)
		if err != nil {
			return describe("", err)
		}
		return fileOf(server.URL, found.Chosen[0].HeadSHA)(ctx, round)
	})
	l.reaches("error: ...the forge lists commit " + early + "...")
	cart.Git("update-ref", "refs/pull/1/head", early)
	l.reaches("of a fork")
}
