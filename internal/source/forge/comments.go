package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// commentsPerPage keeps a page of GitHub's longest comments within the limit on an answer.
const commentsPerPage = 50

// Comment is one in a pull request's conversation.
type Comment struct {
	ID           int64
	Author, Body string
}

// commenter is a user as GitHub and Gitea (login) or GitLab (username) give one.
type commenter struct{ Login, Username string }

func (a commenter) name() string { return cmp.Or(a.Login, a.Username) }

type commentAnswer struct {
	ID           int64
	Body         string
	User, Author commenter
}

func (a commentAnswer) comment() Comment {
	return Comment{ID: a.ID, Author: cmp.Or(a.User.name(), a.Author.name()), Body: a.Body}
}

// Viewer returns the name under which the client comments. Where the forge will not say, that is its CI's own.
func (c *Client) Viewer(ctx context.Context) (string, error) {
	user, _, err := converse[commenter](ctx, c, http.MethodGet, "/user", nil)
	refusal, refused := errors.AsType[*Error](err)
	switch {
	case !refused || refusal.RetryAfter > 0 || refusal.Status >= http.StatusInternalServerError || c.repo.Forge == v1alpha1.ForgeGitLab:
		return user.name(), err
	case c.repo.Forge == v1alpha1.ForgeGitea:
		return "gitea-actions", nil
	}
	// The token is an App's, whose name only GraphQL tells. On a server of one's own that is beside /api/v3.
	graph := *c
	graph.repo.API = strings.TrimSuffix(c.repo.API, "/v3")
	type answer struct{ Data struct{ Viewer commenter } }
	found, _, _ := converse[answer](ctx, &graph, http.MethodPost, "/graphql", map[string]string{"query": "{viewer{login}}"})
	return strings.TrimSuffix(cmp.Or(found.Data.Viewer.Login, "github-actions"), "[bot]") + "[bot]", nil
}

// Comments returns those of a pull request that start with a text, from every page and oldest first.
func (c *Client) Comments(ctx context.Context, number int64, start string) (found []Comment, err error) {
	route := fmt.Sprintf("%s?per_page=%d", c.commentsRoute(number), commentsPerPage)
	if c.repo.Forge == v1alpha1.ForgeGitLab {
		route += "&order_by=created_at&sort=asc"
	}
	for page, seen := 1, 0; page != 0; {
		some, header, err := converse[[]commentAnswer](ctx, c, http.MethodGet, fmt.Sprint(route, "&page=", page), nil)
		if err != nil || len(some) == 0 {
			return found, err
		}
		for _, one := range some {
			if strings.HasPrefix(one.Body, start) {
				found = append(found, one.comment())
			}
		}
		if seen += len(some); seen > limit.ForgeListItems {
			return nil, errTooLong
		}
		if page, err = pagingOf(header).after(page, seen); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// AddComment returns the new comment.
func (c *Client) AddComment(ctx context.Context, number int64, body string) (Comment, error) {
	added, _, err := converse[commentAnswer](ctx, c, http.MethodPost, c.commentsRoute(number), map[string]string{"body": body})
	return added.comment(), err
}

// EditComment replaces a comment's text.
func (c *Client) EditComment(ctx context.Context, number, id int64, body string) error {
	method := http.MethodPatch
	if c.repo.Forge == v1alpha1.ForgeGitLab {
		method = http.MethodPut
	}
	_, _, err := converse[struct{}](ctx, c, method, c.commentRoute(number, id), map[string]string{"body": body})
	return err
}

// DeleteComment takes one that is gone already for deleted.
func (c *Client) DeleteComment(ctx context.Context, number, id int64) error {
	_, _, err := converse[struct{}](ctx, c, http.MethodDelete, c.commentRoute(number, id), nil)
	if refusal, refused := errors.AsType[*Error](err); refused && refusal.Status == http.StatusNotFound {
		return nil
	}
	return err
}

func (c *Client) commentsRoute(number int64) string {
	if c.repo.Forge == v1alpha1.ForgeGitLab {
		return fmt.Sprintf("%s/merge_requests/%d/notes", c.repo.route(), number)
	}
	return fmt.Sprintf("%s/issues/%d/comments", c.repo.route(), number)
}

func (c *Client) commentRoute(number, id int64) string {
	if c.repo.Forge == v1alpha1.ForgeGitLab {
		return fmt.Sprintf("%s/%d", c.commentsRoute(number), id)
	}
	return fmt.Sprintf("%s/issues/comments/%d", c.repo.route(), id)
}

// converse makes one call below the API's root, with a body unless fields is nil. A refusal is an *Error.
func converse[Answer any](ctx context.Context, c *Client, method, route string, fields map[string]string) (answer Answer, header http.Header, err error) {
	var body []byte
	if fields != nil {
		body, _ = json.Marshal(fields) // Strings cannot fail.
	}
	authorization, _, err := c.login(ctx)
	if err != nil {
		return answer, nil, err
	}
	response, content, err := c.exchange(ctx, method, route, authorization, body)
	switch {
	case err != nil:
	case response.StatusCode/100 != 2:
		err = c.refusal(response, content)
	case response.StatusCode != http.StatusNoContent && json.Unmarshal(content, &answer) != nil:
		err = errNotAPI
	}
	return answer, response.Header, err
}
