package chartrepo

import (
	"fmt"
	"net/http"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// defaultPause is for a 429 that names no time.
const defaultPause = 30 * time.Second

// pauseKey is as narrow as a Helm repository or one chart of a registry. A registry that is out of pulls for one
// chart still answers the polls of the others, whose apps need not be held. New credentials bring a new quota.
type pauseKey struct {
	location   string
	credential repoaccess.Credential
}

// pause is a server's request to be left alone.
type pause struct {
	status int
	until  time.Time
}

func (p pause) Error() string {
	return fmt.Sprintf("the server answered %d %s, and is not asked again before %s", p.status, http.StatusText(p.status), p.until.UTC().Format(time.RFC3339))
}

// pauseAskedBy returns the pause that a response asks for, if any.
func pauseAskedBy(status int, retryAfter string, now time.Time) (pause, bool) {
	if status != http.StatusTooManyRequests && (status != http.StatusServiceUnavailable || retryAfter == "") {
		return pause{}, false
	}
	wait, named := repoaccess.RetryAfter(retryAfter, now)
	if !named {
		wait = defaultPause
	}
	return pause{status: status, until: now.Add(min(wait, limit.ChartRetryAfterTime))}, true
}

// pausing is a transport that obeys Retry-After, across all of a Fetcher's requests.
type pausing struct {
	*Fetcher
	key  pauseKey
	next http.RoundTripper
}

func (r request) obeyingPauses(next http.RoundTripper) http.RoundTripper {
	return pausing{Fetcher: r.Fetcher, key: pauseKey{r.location.Key(), r.credential}, next: next}
}

func (p pausing) RoundTrip(request *http.Request) (*http.Response, error) {
	remembered, _ := p.pauses.Get(p.key)
	if asked, found := remembered.(pause); found && p.now().Before(asked.until) {
		return nil, asked
	}
	response, err := p.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if asked, found := pauseAskedBy(response.StatusCode, response.Header.Get("Retry-After"), p.now()); found {
		p.pauses.Add(p.key, asked)
		_ = response.Body.Close()
		return nil, asked
	}
	return response, nil
}
