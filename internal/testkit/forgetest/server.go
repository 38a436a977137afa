// Package forgetest stands in for the listings of GitHub Enterprise and GitLab, on loopback, as their API docs describe them.
package forgetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
)

// Token is the one that a Server takes at first.
const Token = "a-forge-token-for-tests"

// Pull is a pull request or a merge request.
type Pull struct {
	Number             int
	Title, Branch, SHA string
	Labels             []string
	Fork, Closed       bool
	Comments           int
}

// Repo is a repo of the organization shop. Its default branch is main.
type Repo struct {
	Name     string
	Topics   []string
	Archived bool
	// Branches has the files of each.
	Branches map[string][]string
	// Pulls has the oldest first.
	Pulls []Pull
}

// Commit returns the head of a branch.
func (r Repo) Commit(branch string) string {
	return digest.Of(fmt.Append(nil, r.Name, branch, r.Branches[branch])).String()[:40]
}

// State is what a Server has.
type State struct {
	Repos []Repo
	Token string
	// Intercept, if set, sees each request first, and reports whether it has answered. It may change the state.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// Server answers as GitHub under /api/v3, and as GitLab under /api/v4.
type Server struct {
	URL string

	mu    sync.Mutex
	state State
	log   []string
}

type fields = map[string]any

// New starts a Server. A request that comes during another fails the test.
func New(t testing.TB, repos ...Repo) *Server {
	s := &Server{state: State{Repos: repos, Token: Token}}
	routes := http.NewServeMux()
	s.serveGitHub(routes)
	s.serveGitLab(routes)
	var serving sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !serving.TryLock() {
			t.Errorf("%s came during another request", r.URL)
			serving.Lock()
		}
		answer := httptest.NewRecorder()
		s.answer(answer, r, routes)
		serving.Unlock()
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client may have gone.
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) answer(w *httptest.ResponseRecorder, r *http.Request, routes http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch given := r.Header.Get("Authorization"); {
	case s.state.Intercept != nil && s.state.Intercept(w, r):
	case given == "":
		Refuse(w, http.StatusNotFound, "Not Found")
	case given != "Bearer "+s.state.Token:
		Refuse(w, http.StatusUnauthorized, "Bad credentials: "+given)
	default:
		routes.ServeHTTP(w, r)
	}
	s.log = append(s.log, fmt.Sprint(w.Code, " ", r.URL.RequestURI()))
}

// Change edits the state between two requests.
func (s *Server) Change(edit func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
}

// Requests returns the status and the path of each since the last call.
func (s *Server) Requests() (log []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	log, s.log = s.log, nil
	return log
}

// Refuse answers with an error in the form that both forges have.
func Refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(fields{"message": message}) // It goes to memory.
}

// send gives a 304 none of the headers that were set.
func send[Body any](w http.ResponseWriter, r *http.Request, body Body) {
	encoded, _ := json.Marshal(body) // It is made of maps and scalars.
	etag := `W/"` + digest.Of(encoded).String()[:32] + `"`
	if r.Header.Get("If-None-Match") == etag {
		clear(w.Header())
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("ETag", etag)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded) // It goes to memory.
}

func sendPage(w http.ResponseWriter, r *http.Request, all []fields) {
	query, isGitLab := r.URL.Query(), strings.HasPrefix(r.URL.Path, "/api/v4/")
	page, _ := strconv.Atoi(query.Get("page"))
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 20
	}
	page, size = max(page, 1), min(size, 100)
	link := func(page int, relation string) string {
		query.Set("page", strconv.Itoa(page))
		return fmt.Sprintf(`<http://%s%s?%s>; rel=%q`, r.Host, r.URL.EscapedPath(), query.Encode(), relation)
	}
	if page*size < len(all) {
		w.Header().Set("Link", link(1, "first")+", "+link(page+1, "next"))
		if isGitLab {
			w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
		}
	}
	if isGitLab {
		w.Header().Set("X-Total", strconv.Itoa(len(all)))
	}
	send(w, r, append([]fields{}, all[min((page-1)*size, len(all)):min(page*size, len(all))]...))
}

// ofRepo finds a repo by its name, its path or its ID, which counts from 1.
func (s *Server) ofRepo(serve func(w http.ResponseWriter, r *http.Request, id int, repo Repo)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i, repo := range s.state.Repos {
			if slices.Contains([]string{repo.Name, "shop/" + repo.Name, strconv.Itoa(i + 1)}, r.PathValue("repo")) {
				serve(w, r, i+1, repo)
				return
			}
		}
		Refuse(w, http.StatusNotFound, "Not Found")
	}
}

// pathsAt returns the files of the branch or the commit that a request names.
func (r Repo) pathsAt(request *http.Request) []string {
	for branch, files := range r.Branches {
		if ref := request.URL.Query().Get("ref"); ref == branch || ref == r.Commit(branch) {
			return files
		}
	}
	return nil
}

func entriesBelow(files []string, dir string) []fields {
	entries := []fields{}
	for _, file := range files {
		if strings.HasPrefix(file, dir+"/") {
			entries = append(entries, fields{"path": file})
		}
	}
	return entries
}
