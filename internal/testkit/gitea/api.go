package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Fields is the JSON body of a call.
type Fields map[string]any

// Call sends a request under /api/v1 as a user, and returns the decoded answer. Body may be nil.
func Call[Answer any](s *Server, user, method, route string, body Fields) (answer Answer) {
	s.t.Helper()
	encoded, err := json.Marshal(body)
	s.must(err)
	content, err := s.send(s.t.Context(), user, method, "/api/v1"+route, encoded)
	s.must(err)
	if len(content) > 0 {
		s.must(json.Unmarshal(content, &answer))
	}
	return answer
}

// Do is Call as the administrator, for when the answer does not matter.
func (s *Server) Do(method, route string, body Fields) {
	s.t.Helper()
	Call[json.RawMessage](s, Admin, method, route, body)
}

func (s *Server) send(ctx context.Context, user, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if user != "" {
		request.SetBasicAuth(user, Password)
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, content)
	}
	return content, err
}

// AddUser makes a user, whose address is NAME@example.test.
func (s *Server) AddUser(name string) {
	s.t.Helper()
	s.Do(http.MethodPost, "/admin/users", Fields{"username": name, "email": name + "@example.test", "password": Password, "must_change_password": false})
}

// AddOrganization makes an organization that the administrator owns.
func (s *Server) AddOrganization(name string) {
	s.t.Helper()
	s.Do(http.MethodPost, "/orgs", Fields{"username": name})
}

// AddTeam makes a team that may write to an organization's repos, and returns its route in the API.
func (s *Server) AddTeam(organization, name string, members ...string) (route string) {
	s.t.Helper()
	team := Call[struct{ ID int64 }](s, Admin, http.MethodPost, "/orgs/"+organization+"/teams", Fields{
		"name": name, "permission": "write", "includes_all_repositories": true, "units": []string{"repo.code", "repo.pulls", "repo.packages"},
	})
	route = fmt.Sprint("/teams/", team.ID)
	for _, member := range members {
		s.Do(http.MethodPut, route+"/members/"+member, nil)
	}
	return route
}
