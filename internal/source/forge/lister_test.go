package forge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/testkit/forgetest"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

type texts = map[string]string

func vaultOf(secrets ...*corev1.Secret) Vault {
	return Vault{
		Secret: func(name string) (*corev1.Secret, bool) {
			at := slices.IndexFunc(secrets, func(one *corev1.Secret) bool { return one.Name == name })
			if at < 0 {
				return nil, false
			}
			return secrets[at], true
		},
		ConfigMap: gittest.ConfigMaps(nil), Where: "here", Keyring: func() repoaccess.Keyring { return repoaccess.NewKeyring(secrets) },
	}
}

// asking is a Lister and a mock, which has the repo shop/cart first.
type asking struct {
	*forgetest.Server
	Lister

	t     *testing.T
	vault Vault
	call  source.PullRequestCall
}

func onEachMock(t *testing.T, repos func() []forgetest.Repo, test func(*testing.T, *asking)) {
	for _, forge := range []v1alpha1.Forge{v1alpha1.ForgeGitHub, v1alpha1.ForgeGitLab} {
		t.Run(string(forge), func(t *testing.T) {
			t.Parallel()
			a := &asking{Server: forgetest.New(t, repos()...), t: t}
			a.vault = vaultOf(gittest.RepositorySecret("shop", texts{"url": a.URL, "token": forgetest.Token}))
			a.call.ForgeTarget = source.ForgeTarget{Forge: forge, API: a.URL, Name: "shop/cart"}
			test(t, a)
		})
	}
}

func withPulls(count int) func() []forgetest.Repo {
	return func() []forgetest.Repo {
		cart := forgetest.Repo{Name: "cart"}
		for i := range count {
			cart.Pulls = append(cart.Pulls, forgetest.Pull{Number: i + 1, Branch: "b" + strconv.Itoa(i+1)})
		}
		return []forgetest.Repo{cart}
	}
}

func (a *asking) pulls() (*source.PullRequests, error) {
	return a.PullRequests(a.t.Context(), a.vault, a.call, time.Now())
}

func (a *asking) statuses() string {
	return strings.Join(convert(a.Requests(), func(line string) string { return line[:3] }), " ")
}

func (a *asking) intercept(intercept func(*forgetest.State, http.ResponseWriter, *http.Request) bool) {
	a.Change(func(state *forgetest.State) {
		state.Intercept = func(w http.ResponseWriter, r *http.Request) bool { return intercept(state, w, r) }
	})
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func failsWith(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), forgetest.Token) {
		t.Errorf("got the error %v, want one with %q and no token", err, phrase)
	}
}

func numbersOf(found *source.PullRequests) []int64 {
	return convert(found.Chosen, func(one source.PullRequest) int64 { return one.Number })
}

func TestEveryPageIsReadAndThenOnlyOnCondition(t *testing.T) {
	onEachMock(t, withPulls(205), func(t *testing.T, a *asking) {
		began := time.Now()
		var askers sync.WaitGroup
		for range 4 {
			askers.Go(func() { same(t, len(must(a.PullRequests(t.Context(), a.vault, a.call, began)).Chosen), 205) })
		}
		askers.Wait()
		same(t, a.statuses(), "200 200 200 304 304")
		before := must(a.pulls())
		same(t, a.statuses(), "304 304 304 304 304")
		a.Change(func(state *forgetest.State) { state.Repos[0].Pulls[0].Comments++ })
		same(t, must(a.pulls()), before)
		same(t, a.statuses(), "304 304 200 304 304")

		a.Change(func(state *forgetest.State) { state.Token = "another-token" })
		_, err := a.pulls()
		failsWith(t, err, "401 Unauthorized (the credentials are from Secret shop)")
		a.vault = vaultOf(gittest.RepositorySecret("shop", texts{"url": a.URL, "token": "another-token"}))
		same(t, must(a.pulls()), before)
		same(t, a.statuses(), "401 200 200 200 304 304")
	})
}

func TestAFullLastPageMayGainAnother(t *testing.T) {
	onEachMock(t, withPulls(101), func(t *testing.T, a *asking) {
		a.Change(func(state *forgetest.State) { state.Repos[0].Pulls[0].Closed = true })
		same(t, len(must(a.pulls()).Chosen), 100)
		a.Change(func(state *forgetest.State) { state.Repos[0].Pulls[0].Closed = false })
		same(t, len(must(a.pulls()).Chosen), 101)
	})
}

func TestAListThatShiftsLosesNoRow(t *testing.T) {
	onEachMock(t, withPulls(150), func(t *testing.T, a *asking) {
		shifts := 1
		a.intercept(func(state *forgetest.State, _ http.ResponseWriter, r *http.Request) bool {
			if pulls := state.Repos[0].Pulls; r.URL.Query().Get("page") == "2" && shifts > 0 {
				state.Repos[0].Pulls, shifts = pulls[:len(pulls)-1], shifts-1
			}
			return false
		})
		found := must(a.pulls())
		same(t, []int64{int64(len(found.Chosen)), found.Chosen[0].Number}, []int64{149, 149})
		a.Change(func(*forgetest.State) { shifts = 10 })
		_, err := a.pulls()
		failsWith(t, err, "kept changing")
	})
}

func TestABadPageFailsTheWholeList(t *testing.T) {
	elsewhere := forgetest.New(t)
	t.Cleanup(func() { same(t, elsewhere.Requests(), nil) })
	onEachMock(t, withPulls(150), func(t *testing.T, a *asking) {
		for _, c := range []struct {
			status              int
			header, value, body string
			want                string
		}{
			{200, "Content-Type", "text/html", "<html>Sign in</html>", "not that of the forge's API"},
			{200, "", "", "", "not that of"},
			{200, "", "", "null", "not that of"},
			{200, "", "", "{}", "not that of"},
			{200, "", "", "[null]", "not that of"},
			{200, "", "", `[{"number": 1, "iid": 1}`, "not that of"},
			{200, "Content-Length", "50", "[]", "cut off"},
			{200, "Link", "<" + elsewhere.URL + `/next?after=x>; rel="next"`, "[]", "is not followed"},
			{200, "Link", "<" + elsewhere.URL + `/next?page=1>; rel="next"`, "[]", "is not followed"},
			{204, "", "", "", "204"},
			{301, "Location", elsewhere.URL, "", "no redirect is followed"},
			{404, "Content-Type", "text/html", "<html>No backend</html>", "not that of"},
			{500, "", "", `{"message": "` + forgetest.Token + `"}`, "500"},
		} {
			for _, page := range []string{"1", "2"} {
				a.intercept(func(_ *forgetest.State, w http.ResponseWriter, r *http.Request) bool {
					if r.URL.Query().Get("page") != page {
						return false
					} else if c.header != "" {
						w.Header().Set(c.header, c.value)
					}
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, c.body)
					return true
				})
				_, err := a.pulls()
				if failsWith(t, err, c.want); errors.Is(err, source.ErrNoRepo) {
					t.Errorf("%v passes for a missing repo", err)
				}
			}
		}
	})
}

func TestRateLimitsAreObeyedForEachCredential(t *testing.T) {
	inAnHour := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	onEachMock(t, withPulls(1), func(t *testing.T, a *asking) {
		for i, c := range []struct {
			status int
			header texts
			want   string
		}{
			{429, texts{"Retry-After": "1"}, "429 200 304"},
			{429, texts{"Retry-After": "60"}, "429"},
			{429, texts{"RateLimit-Remaining": "0", "RateLimit-Reset": inAnHour}, "429"},
			{403, texts{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": inAnHour}, "403"},
			{403, nil, "403"},
			{0, texts{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": inAnHour}, "200"},
		} {
			limited, own := true, fmt.Sprint("token-", i)
			a.vault = vaultOf(gittest.RepositorySecret("shop", texts{"url": a.URL, "token": own}))
			a.intercept(func(state *forgetest.State, w http.ResponseWriter, _ *http.Request) bool {
				if state.Token = own; !limited {
					return false
				}
				for name, value := range c.header {
					w.Header().Set(name, value)
				}
				if limited = false; c.status != 0 {
					forgetest.Refuse(w, c.status, "You have exceeded a secondary rate limit")
				}
				return c.status != 0
			})
			_, _ = a.pulls() // The next one tells.
			_, err := a.pulls()
			_, paused := errors.AsType[*PausedError](err)
			same(t, fmt.Sprint(a.statuses(), paused), fmt.Sprint(c.want, i > 0))
		}
	})
}

func TestPullRequestsAreChosenAsInArgoCDLessTheForks(t *testing.T) {
	onEachMock(t, func() []forgetest.Repo {
		return []forgetest.Repo{{Name: "cart", Pulls: []forgetest.Pull{
			{Number: 1, Branch: "feat/a", Title: "Add", Labels: []string{"preview", "big"}},
			{Number: 2, Branch: "feat/b", Title: "WIP", Labels: []string{"preview"}},
			{Number: 3, Branch: "fix/c", Title: "Fix", SHA: "none"},
			{Number: 4, Branch: "main", Title: "Mine", Fork: true},
			{Number: 5, Branch: "feat/old", Closed: true},
		}}}
	}, func(t *testing.T, a *asking) {
		found := must(a.pulls())
		same(t, found.Chosen[2], source.PullRequest{
			Number: 1, Title: "Add", Author: "ann", Branch: "feat/a", TargetBranch: "main", HeadSHA: fmt.Sprintf("%040d", 1), Labels: []string{"preview", "big"},
		})
		same(t, fmt.Sprint(numbersOf(found), found.Forks, found.Chosen[0].HeadSHA, found.URL), "[3 2 1] [4]"+a.URL+"/shop/cart")
		a.call.Labels = []string{"big", "preview"}
		same(t, numbersOf(must(a.pulls())), []int64{1})
		a.call.Labels, a.call.IncludeForks = nil, true
		a.call.Filters = []v1alpha1.PullRequestFilter{{BranchMatch: new("^feat"), TitleMatch: new("WIP")}, {TargetBranchMatch: new("ai"), BranchMatch: new("main")}}
		same(t, numbersOf(must(a.pulls())), []int64{4, 2})
		a.call.Filters[1].TitleMatch = new("(")
		_, err := a.pulls()
		failsWith(t, err, "filters.1.titleMatch")
		a.call.Filters, a.call.Name = nil, "shop/gone"
		_, err = a.pulls()
		same(t, errors.Is(err, source.ErrNoRepo), true)
		if a.call.Forge == v1alpha1.ForgeGitLab {
			a.call.Name, a.call.State = "1", "closed"
			found = must(a.pulls())
			same(t, fmt.Sprint(numbersOf(found), found.URL), "[5]"+a.URL+"/shop/cart")
			a.call.Bounds = boundsOf(a.URL + "/shop/pay")
			_, err = a.pulls()
			failsWith(t, err, "out of bounds")
		}
	})
}

// boundsOf allows the repos that start with a URL.
func boundsOf(start string) *source.RepoBounds {
	check := func(within func(string) bool) func([]string) error {
		return func(urls []string) error {
			if !slices.ContainsFunc(urls, within) {
				return errors.New("out of bounds")
			}
			return nil
		}
	}
	return &source.RepoBounds{
		Repo: check(func(url string) bool { return strings.HasPrefix(url, start) }), Owner: check(func(url string) bool { return strings.HasPrefix(start, url) }),
	}
}

func rowsIn(found *source.Repositories) string {
	var rows []string
	for _, repo := range found.Chosen {
		for _, branch := range repo.Branches {
			rows = append(rows, repo.Name+"@"+branch.Name)
		}
	}
	return strings.Join(rows, " ")
}

func TestReposAreChosenAsInArgoCD(t *testing.T) {
	type filters = []v1alpha1.RepositoryFilter
	cart := forgetest.Repo{Name: "cart", Topics: []string{"go", "web"}, Branches: map[string][]string{"main": {"deploy/app.yaml"}, "feat/x": {"deploy/app.yaml", ".skip"}}}
	onEachMock(t, func() []forgetest.Repo {
		return []forgetest.Repo{
			cart, {Name: "docs", Branches: map[string][]string{"main": {"README"}}}, {Name: "new"}, {Name: "old", Archived: true, Branches: map[string][]string{"main": nil}},
		}
	}, func(t *testing.T, a *asking) {
		ask := func(call source.RepositoryCall) (*source.Repositories, error) {
			call.ForgeTarget = a.call.ForgeTarget
			call.Name = "shop"
			return a.Repositories(t.Context(), a.vault, call, time.Now())
		}
		found := must(ask(source.RepositoryCall{}))
		same(t, found.Chosen[0], source.Repository{
			ID: 1, Organization: "shop", Name: "cart", URL: "git@git.example.test:shop/cart.git", Labels: cart.Topics, Branches: []source.Branch{{Name: "main", Commit: cart.Commit("main")}},
		})
		same(t, fmt.Sprint(rowsIn(found), found.Archived, found.Empty), "cart@main docs@main1 1")
		same(t, must(ask(source.RepositoryCall{HTTPS: true})).Chosen[0].URL, a.URL+"/shop/cart.git")
		for _, c := range []struct {
			filters filters
			want    string
		}{
			{filters{{}}, "cart@feat/x cart@main docs@main old@main"},
			{filters{{RepositoryMatch: new("^d")}, {LabelMatch: new("^web$")}}, "cart@feat/x cart@main docs@main"},
			{filters{{RepositoryMatch: new("^d"), LabelMatch: new("web")}}, ""},
			{filters{{RepositoryMatch: new("^c")}, {BranchMatch: new("main")}}, "cart@main"},
			{filters{{RepositoryMatch: new("^c"), BranchMatch: new("feat")}, {PathsExist: []string{"README"}}}, "cart@feat/x docs@main"},
			{filters{{PathsExist: []string{"deploy/", "deploy/app.yaml"}, PathsDoNotExist: []string{".skip"}}}, "cart@main"},
		} {
			call := source.RepositoryCall{AllBranches: true, Archived: true, Filters: c.filters}
			same(t, rowsIn(must(ask(call))), c.want)
			a.Requests()
			if must(ask(call)); strings.Trim(strings.ReplaceAll(a.statuses(), "304", ""), " ") != "" {
				t.Errorf("asking again for %q costs quota", c.want)
			}
		}
		bounded := source.RepositoryCall{ForgeCall: source.ForgeCall{Bounds: boundsOf(a.URL + "/shop/d")}}
		same(t, rowsIn(must(ask(bounded))), "docs@main")
		same(t, len(a.Requests()), 2)
		bounded.Bounds = boundsOf(a.URL + "/pay/")
		_, err := ask(bounded)
		failsWith(t, err, "out of bounds")
		same(t, a.Requests(), nil)

		a.intercept(func(_ *forgetest.State, w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("ref") {
				forgetest.Refuse(w, http.StatusForbidden, "No")
			}
			return r.URL.Query().Has("ref")
		})
		_, err = ask(source.RepositoryCall{Filters: filters{{PathsExist: []string{"other"}}}})
		failsWith(t, err, "repo cart: looking for other: the server answered 403")
	})
}
