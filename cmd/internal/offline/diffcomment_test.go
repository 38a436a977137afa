package offline

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/manual"
)

const writingToken, readingToken = "a-token-that-writes", "a-token-that-reads"

type remark struct {
	ID     int               `json:"id"`
	Body   string            `json:"body"`
	User   map[string]string `json:"user,omitempty"`
	Author map[string]string `json:"author,omitempty"`
}

// conversation is pull request 7 on GitHub, for an App's token, or on GitLab.
type conversation struct {
	sync.Mutex
	gitLab  bool
	remarks []*remark
}

func (c *conversation) add(by, body string) *remark {
	added := &remark{ID: len(c.remarks) + 1, Body: body, User: map[string]string{"login": by}}
	if c.gitLab {
		added.User, added.Author = nil, map[string]string{"username": by}
	}
	c.remarks = append(c.remarks, added)
	return added
}

func (c *conversation) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	var sent remark
	_ = json.NewDecoder(r.Body).Decode(&sent)
	self, list, edit := "planner[bot]", "/api/v3/repos/shop/fleet/issues/7/comments", "PATCH /api/v3/repos/shop/fleet/issues/comments/"
	if c.gitLab {
		self, list, edit = "project_5_bot", "/api/v4/projects/5/merge_requests/7/notes", "PUT /api/v4/projects/5/merge_requests/7/notes/"
	}
	route, token := r.Method+" "+r.URL.Path, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	id, _ := strconv.Atoi(strings.TrimPrefix(route, edit))
	switch answer := json.NewEncoder(w).Encode; {
	case route == "GET /api/v4/user":
		fmt.Fprintf(w, `{"username": %q}`, self)
	case route == "POST /api/graphql":
		fmt.Fprintf(w, `{"data": {"viewer": {"login": %q}}}`, self)
	case route == "GET "+list:
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		if more := page*size < len(c.remarks); more && c.gitLab {
			w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
		} else if more {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, list, page+1))
		}
		_ = answer(c.remarks[(page-1)*size : min(page*size, len(c.remarks))])
	case token != writingToken || route == "GET /api/v3/user":
		http.Error(w, `{"message": "Resource not accessible by `+token+`"}`, http.StatusForbidden)
	case len(sent.Body) > 65536:
		http.Error(w, `{"message": "Body is too long"}`, http.StatusUnprocessableEntity)
	case route == "POST "+list:
		w.WriteHeader(http.StatusCreated)
		_ = answer(c.add(self, sent.Body))
	case id > 0:
		c.remarks[id-1].Body = sent.Body
		_ = answer(c.remarks[id-1])
	default:
		http.NotFound(w, r)
	}
}

// pipeline runs jobs on a checkout of the pull request.
type pipeline struct {
	t    *testing.T
	repo *gittest.Repo
	*conversation
	env []string
	// names has the forge's variable for each thing that the steps set.
	names map[string]string
}

func settings(value string) map[string]string {
	return map[string]string{"web/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {value: " + strconv.Quote(value) + "}}\n"}
}

func newPipeline(t *testing.T, gitLab bool) *pipeline {
	p := &pipeline{t: t, repo: gittest.New(t), conversation: &conversation{gitLab: gitLab}}
	server := httptest.NewServer(p.conversation)
	t.Cleanup(server.Close)
	first := settings("old")
	maps.Copy(first, map[string]string{
		"clusters.yaml":    "east: {}\n",
		"appsets/web.yaml": "{apiVersion: hubward.io/v1alpha1, kind: App, metadata: {name: web}, spec: {destination: {name: east, namespace: web}, source: {path: web}}}\n",
	})
	base := p.repo.Commit(first)
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	if gitLab {
		p.names = map[string]string{"RUN": "CI_PIPELINE_ID", "JOB": "CI_JOB_NAME", "TOKEN": "GITLAB_TOKEN", "PULL": "CI_MERGE_REQUEST_IID", "FORK": "CI_MERGE_REQUEST_SOURCE_PROJECT_ID"}
		p.env = append(p.env, "GITLAB_CI=true", "CI_API_V4_URL="+server.URL+"/api/v4", "CI_MERGE_REQUEST_PROJECT_ID=5", "CI_MERGE_REQUEST_IID=7",
			"CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main", "CI_MERGE_REQUEST_DIFF_BASE_SHA="+base, "GITLAB_TOKEN="+writingToken)
		return p
	}
	p.repo.Git("update-ref", "refs/remotes/origin/main", base)
	p.names = map[string]string{"RUN": "GITHUB_RUN_ID", "JOB": "GITHUB_JOB", "TOKEN": "GITHUB_TOKEN", "PULL": "GITHUB_REF", "FORK": "GITHUB_EVENT_PATH"}
	p.env = append(p.env, "GITHUB_ACTIONS=true", "GITHUB_API_URL="+server.URL+"/api/v3", "GITHUB_REPOSITORY=shop/fleet", "GITHUB_REF=refs/pull/7/merge",
		"GITHUB_BASE_REF=main", "GITHUB_TOKEN="+writingToken)
	return p
}

func (p *pipeline) run(script string, code int, says string, variables ...string) {
	p.t.Helper()
	command := exec.CommandContext(p.t.Context(), "bash", "-ec", script)
	command.Dir, command.Env = p.repo.Dir, slices.Clone(p.env)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		command.Env = append(command.Env, p.names[name]+"="+value)
	}
	output, _ := command.CombinedOutput()
	if got := string(output); command.ProcessState.ExitCode() != code || !strings.Contains(got, says) || strings.Contains(got, "a-token-that") {
		p.t.Fatalf("%v: %v, want %d and %q:\n%.2000s", variables, command.ProcessState, code, says, got)
	}
}

// require checks how many comments there are, and one's text, which it returns.
func (p *pipeline) require(count, id int, says string) string {
	p.t.Helper()
	p.Lock()
	defer p.Unlock()
	if len(p.remarks) != count || !strings.Contains(p.remarks[id-1].Body, says) {
		p.t.Fatalf("want %d comments, and %q in number %d; the last of %d is:\n%.2000s", count, says, id, len(p.remarks), p.remarks[len(p.remarks)-1].Body)
	}
	return p.remarks[id-1].Body
}

func TestAWorkflowKeepsOneCommentOfItsOwn(t *testing.T) {
	t.Parallel()
	for _, forge := range []string{"github", "gitlab"} {
		t.Run(forge, func(t *testing.T) {
			t.Parallel()
			p, workflow := newPipeline(t, forge == "gitlab"), manual.WorkflowScript(t, forge)
			for range 120 {
				p.add("reviewer", "Fine")
			}
			p.repo.Commit(settings("new @all"))
			p.run(workflow, 0, "new @all", "RUN=9")
			first := p.require(121, 121, "new @\u200ball")

			p.Lock()
			p.remarks[0].Body = strings.Replace(first, "run 9", "run 99", 1)
			p.Unlock()
			p.repo.Commit(settings("old"))
			p.run(workflow, 0, "has the comment", "RUN=10")
			p.require(121, 121, "No changes.")
			p.require(121, 1, "new @")

			p.repo.Commit(settings(strings.Repeat(strings.Repeat("@a ", 30)+"\n", 550)))
			p.run(workflow, 0, "a later run", "RUN=9")
			p.require(121, 121, "No changes.")
			p.run(workflow, 0, "has the comment", "RUN=11")
			p.require(121, 121, "too long for a comment")

			p.run("hubward diff --base nowhere --comment", 2, "nowhere", "RUN=12")
			p.require(121, 121, "nothing was checked")
			p.run("hubward diff --base HEAD --comment", 0, "has the comment", "JOB=other")
			p.run("hubward diff --base HEAD --comment --comment-name staging", 0, "has the comment")
			p.require(123, 123, "staging")
			p.require(123, 121, "nothing was checked")

			fork := filepath.Join(t.TempDir(), "event.json")
			if err := os.WriteFile(fork, []byte(`{"pull_request": {"number": 7, "head": {"repo": {"full_name": "guest/fleet"}}}}`), 0o600); err != nil {
				t.Fatal(err)
			}
			p.run(workflow, 3, p.names["TOKEN"], "TOKEN=")
			p.run(workflow, 3, "403", "TOKEN="+readingToken)
			p.run(workflow, 0, "from a fork", "TOKEN="+readingToken, "FORK="+fork)
			p.run(workflow, 0, "no job of a pull request", "PULL=")
			p.require(123, 121, "nothing was checked")
		})
	}
}
