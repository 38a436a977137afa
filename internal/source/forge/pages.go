package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// These are the most that GitHub and GitLab give, and that Gitea does by default.
const pageSize, giteaPageSize = 100, 50

var (
	errShifted = errors.New("the list kept changing between its pages, so a part of it may be missing")
	errTooLong = fmt.Errorf("the list is over the limit of %d", limit.ForgeListItems)
	nextLink   = regexp.MustCompile(`(?i)<([^>]*)>[^,<]*;\s*rel="?next\b`)
)

// item is a member of a list.
type item interface {
	// key tells it from the others. It is empty for something that is not of its kind.
	key() string
}

// paging is what a page's headers say of the rest of its list.
type paging struct {
	link, nextPage string
	total          int
}

func pagingOf(header http.Header) (found paging) {
	if link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); link != nil {
		found.link = link[1]
	}
	found.nextPage = header.Get("X-Next-Page")
	found.total, _ = strconv.Atoi(cmp.Or(header.Get("X-Total-Count"), header.Get("X-Total"))) // Not every list has one.
	return found
}

// after returns the number of the next page, or 0. A link gives only that: no address from an answer is ever asked.
func (p paging) after(page, seen int) (int, error) {
	text := p.nextPage
	switch {
	case p.link != "":
		if link, err := url.Parse(p.link); err == nil {
			text = cmp.Or(link.Query().Get("page"), text)
		}
	case text == "" && seen < p.total:
		// Some of Gitea's lists have no link.
		return page + 1, nil
	case text == "":
		return 0, nil
	}
	if text != strconv.Itoa(page+1) {
		return 0, fmt.Errorf("the link after page %d does not lead to page %d, and is not followed", page, page+1)
	}
	return page + 1, nil
}

// list returns a whole list, or an error. It keeps the account's turn throughout, so that whoever waits for the same list gets this one.
func list[T item](ctx context.Context, s *session, path string, query url.Values) (all []T, err error) {
	release, err := s.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	pages := pager[T]{session: s, size: pageSize, start: path + "?per_page="}
	if s.repo.Forge == v1alpha1.ForgeGitea {
		pages.size, pages.start = giteaPageSize, path+"?limit="
	}
	if pages.start += strconv.Itoa(pages.size); len(query) > 0 {
		pages.start += "&" + query.Encode()
	}
	if last := s.recall(pages.start); last != nil && !last.asked.Before(s.since) {
		err := json.Unmarshal(last.content, &all)
		return all, err
	}
	for range limit.ForgeListAttempts {
		whole := &remembered{asked: time.Now()}
		if all, err = pages.readAll(ctx); err == nil {
			if whole.content, err = json.Marshal(all); err == nil {
				s.remember(pages.start, whole)
			}
		}
		if !errors.Is(err, errShifted) {
			break
		}
	}
	return all, err
}

type pager[T item] struct {
	*session

	size int
	// start is the route, less the page's number.
	start string
}

// readAll then reads each page but the last again. Pages go by position, so when an item leaves one that has been read,
// the first of the next moves up unseen.
func (p pager[T]) readAll(ctx context.Context) (all []T, err error) {
	var keys [][]string
	seen := map[string]bool{}
	for page, promised := 1, false; page != 0; {
		items, answer, err := p.readPage(ctx, page)
		if err != nil {
			return nil, err
		}
		keys, all = append(keys, keysOf(items)), append(all, items...)
		for _, one := range items {
			seen[one.key()] = true
		}
		switch {
		case len(all) > limit.ForgeListItems, page > limit.ForgeListItems:
			return nil, errTooLong
		case len(seen) < len(all), len(items) == 0 && promised:
			return nil, errShifted
		case len(items) == 0:
			answer.paging.total = 0
		}
		if page, err = answer.paging.after(page, len(all)); err != nil {
			return nil, err
		} else if page == 0 && len(items) == p.size {
			// An ETag covers only the body, and a full page may gain a successor while that stays the same.
			answer.etag = ""
		}
		promised = p.leadsElsewhere(answer.paging.link)
	}
	for i, before := range keys[:len(keys)-1] {
		if items, _, err := p.readPage(ctx, i+1); err != nil {
			return nil, err
		} else if !slices.Equal(keysOf(items), before) {
			return nil, errShifted
		}
	}
	return all, nil
}

// leadsElsewhere is true of a forge that knows itself by another name, and of one whose next page really is on another host.
func (p pager[T]) leadsElsewhere(link string) bool {
	api, _ := url.Parse(p.repo.API) // The client was made of it.
	to, err := api.Parse(link)
	return err != nil || !strings.EqualFold(to.Host, api.Host)
}

func (p pager[T]) readPage(ctx context.Context, page int) ([]T, *remembered, error) {
	items, answer, err := read[[]T](ctx, p.session, p.start+"&page="+strconv.Itoa(page))
	if err == nil && (items == nil || slices.Contains(keysOf(items), "")) {
		answer.etag, err = "", errNotAPI
	}
	if _, paused := errors.AsType[*PausedError](err); err != nil && page > 1 && !paused {
		// It is not wrapped, since a page that is not found says nothing of the repo.
		return nil, nil, fmt.Errorf("page %d: %s", page, err.Error())
	}
	return items, answer, err
}

func keysOf[T item](items []T) []string {
	keys := make([]string, len(items))
	for i, one := range items {
		keys[i] = one.key()
	}
	return keys
}

func keyOfNumber(number int64) string {
	if number <= 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}
