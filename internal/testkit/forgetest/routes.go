package forgetest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// forkID is that of the repo which pull requests from a fork come from.
const forkID = 999

func (p Pull) head() string { return cmp.Or(p.SHA, fmt.Sprintf("%040x", p.Number)) }

func (p Pull) sourceOf(target int) int {
	if p.Fork {
		return forkID
	}
	return target
}

func (s *Server) serveGitHub(routes *http.ServeMux) {
	const repo = "GET /api/v3/repos/shop/{repo}"
	routes.HandleFunc(repo+"/pulls", s.ofRepo(func(w http.ResponseWriter, r *http.Request, id int, repo Repo) {
		var all []fields
		for _, one := range slices.Backward(repo.Pulls) {
			labels := []fields{}
			for _, name := range one.Labels {
				labels = append(labels, fields{"name": name})
			}
			if !one.Closed {
				all = append(all, fields{
					"number": one.Number, "title": one.Title, "user": fields{"login": "ann"}, "labels": labels, "updated_at": one.Comments,
					"head": fields{"ref": one.Branch, "sha": one.head(), "repo": fields{"id": one.sourceOf(id)}}, "base": fields{"ref": "main", "repo": fields{"id": id}},
				})
			}
		}
		sendPage(w, r, all)
	}))
	routes.HandleFunc("GET /api/v3/orgs/shop/repos", func(w http.ResponseWriter, r *http.Request) {
		var all []fields
		for i, one := range slices.Backward(s.state.Repos) {
			all = append(all, fields{
				"id": i + 1, "name": one.Name, "owner": fields{"login": "shop"}, "default_branch": "main", "topics": one.Topics, "archived": one.Archived,
				"clone_url": s.URL + "/shop/" + one.Name + ".git", "ssh_url": "git@git.example.test:shop/" + one.Name + ".git",
			})
		}
		sendPage(w, r, all)
	})
	s.serveBranches(routes, repo+"/branches", "sha")
	routes.HandleFunc(repo+"/contents/{path...}", s.ofRepo(func(w http.ResponseWriter, r *http.Request, _ int, repo Repo) {
		files, path := repo.pathsAt(r), r.PathValue("path")
		switch entries := entriesBelow(files, path); {
		case slices.Contains(files, path):
			send(w, r, fields{"type": "file", "path": path})
		case len(entries) > 0:
			send(w, r, entries)
		default:
			Refuse(w, http.StatusNotFound, "Not Found")
		}
	}))
}

func (s *Server) serveBranches(routes *http.ServeMux, route, commitKey string) {
	describe := func(repo Repo, name string) fields {
		return fields{"name": name, "commit": fields{commitKey: repo.Commit(name)}}
	}
	routes.HandleFunc(route, s.ofRepo(func(w http.ResponseWriter, r *http.Request, _ int, repo Repo) {
		var all []fields
		for _, name := range slices.Sorted(maps.Keys(repo.Branches)) {
			all = append(all, describe(repo, name))
		}
		sendPage(w, r, all)
	}))
	routes.HandleFunc(route+"/{branch}", s.ofRepo(func(w http.ResponseWriter, r *http.Request, _ int, repo Repo) {
		if _, exists := repo.Branches[r.PathValue("branch")]; exists {
			send(w, r, describe(repo, r.PathValue("branch")))
		} else {
			Refuse(w, http.StatusNotFound, "Branch not found")
		}
	}))
}

func (s *Server) serveGitLab(routes *http.ServeMux) {
	const project = "GET /api/v4/projects/{repo}"
	routes.HandleFunc(project+"/merge_requests", s.ofRepo(s.mergeRequests))
	routes.HandleFunc("GET /api/v4/groups/shop/projects", func(w http.ResponseWriter, r *http.Request) {
		var all []fields
		for i, one := range slices.Backward(s.state.Repos) {
			if topic := r.URL.Query().Get("topic"); topic == "" || slices.Contains(one.Topics, topic) {
				all = append(all, fields{
					"id": i + 1, "path": one.Name, "namespace": fields{"full_path": "shop"}, "default_branch": "main", "topics": one.Topics, "archived": one.Archived,
					"empty_repo": len(one.Branches) == 0, "http_url_to_repo": s.URL + "/shop/" + one.Name + ".git", "ssh_url_to_repo": "git@git.example.test:shop/" + one.Name + ".git",
				})
			}
		}
		sendPage(w, r, all)
	})
	s.serveBranches(routes, project+"/repository/branches", "id")
	routes.HandleFunc(project+"/repository/files/{path}", s.ofRepo(func(w http.ResponseWriter, r *http.Request, _ int, repo Repo) {
		if slices.Contains(repo.pathsAt(r), r.PathValue("path")) {
			send(w, r, fields{"file_path": r.PathValue("path")})
		} else {
			Refuse(w, http.StatusNotFound, "404 File Not Found")
		}
	}))
	// This is how it was before 17.7, when a missing directory became a 404.
	routes.HandleFunc(project+"/repository/tree", s.ofRepo(func(w http.ResponseWriter, r *http.Request, _ int, repo Repo) {
		sendPage(w, r, entriesBelow(repo.pathsAt(r), r.URL.Query().Get("path")))
	}))
}

func (s *Server) mergeRequests(w http.ResponseWriter, r *http.Request, id int, repo Repo) {
	state, labels := cmp.Or(r.URL.Query().Get("state"), "all"), strings.FieldsFunc(r.URL.Query().Get("labels"), func(r rune) bool { return r == ',' })
	var all []fields
	for _, one := range slices.Backward(repo.Pulls) {
		if state != "all" && one.Closed != (state == "closed") || slices.ContainsFunc(labels, func(name string) bool { return !slices.Contains(one.Labels, name) }) {
			continue
		}
		all = append(all, fields{
			"id": 1000 + one.Number, "iid": one.Number, "title": one.Title, "author": fields{"username": "ann"}, "labels": one.Labels, "user_notes_count": one.Comments,
			"source_branch": one.Branch, "target_branch": "main", "sha": one.head(), "source_project_id": one.sourceOf(id), "target_project_id": id,
			"web_url": fmt.Sprintf("%s/shop/%s/-/merge_requests/%d", s.URL, repo.Name, one.Number),
		})
	}
	sendPage(w, r, all)
}
