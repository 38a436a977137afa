package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/forge"
)

// secondLookTime is how long after a webhook a list that it did not change is asked for again. A forge's API may lag behind its webhooks.
const secondLookTime = 10 * time.Second

// missingRepo is the listing of a repo that is not found, and need not be.
var missingRepo = []byte(`{"missing":true}`)

// PullRequests implements source.Inputs.
func (r *Round) PullRequests(ctx context.Context, call source.PullRequestCall) (*source.PullRequests, error) {
	return askForge[source.PullRequests](ctx, r, question{key: key{kind: kindPullRequests}, pulls: &call}, call)
}

// Repositories implements source.Inputs.
func (r *Round) Repositories(ctx context.Context, call source.RepositoryCall) (*source.Repositories, error) {
	return askForge[source.Repositories](ctx, r, question{key: key{kind: kindRepositories}, repos: &call}, call)
}

func askForge[Answer, Call any](ctx context.Context, r *Round, q question, call Call) (*Answer, error) {
	encoded, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	q.call = digest.Of(encoded)
	found := r.ask(ctx, q)
	if found.err != nil {
		return nil, found.err
	}
	decoded := new(Answer)
	if err := json.Unmarshal(found.listing, decoded); err != nil {
		return nil, fmt.Errorf("reading the pinned answer of a forge: %w", err)
	}
	return decoded, nil
}

// forge returns nil for a question to anything else.
func (q question) forge() *source.ForgeCall {
	switch {
	case q.pulls != nil:
		return &q.pulls.ForgeCall
	case q.repos != nil:
		return &q.repos.ForgeCall
	}
	return nil
}

func (c *clients) vault() forge.Vault {
	control := c.control
	if c.origin.Scheme != "" {
		control = c.origin
	}
	return forge.Vault{Secret: c.forgeObjects.Secret, ConfigMap: c.forgeObjects.ConfigMap, Where: c.forgeObjects.Where, Keyring: c.keyring, Control: control}
}

// ForgeClient returns a client for a pull request's repo, with the credential of the generator that listed it. It makes no request.
func (l *Live) ForgeClient(ref source.PullRequestRef) (*forge.Client, error) {
	return l.clients.vault().Open(ref.Repo)
}

func (c *clients) askForge(ctx context.Context, q question, since time.Time) (found answer) {
	if q.repos != nil {
		repos, err := c.lister.Repositories(ctx, c.vault(), *q.repos, since)
		if err != nil {
			return answer{err: err}
		}
		found.heads, found.atStake = headsOfRepos(repos), !repos.Anonymous && len(repos.Chosen) > 0
		found.anonymous = repos.Anonymous
		found.listing, found.err = json.Marshal(repos)
		return found
	}
	pulls, err := c.lister.PullRequests(ctx, c.vault(), *q.pulls, since)
	if err != nil {
		return answer{err: err}
	}
	found.heads, found.atStake = headsOfPulls(pulls), len(pulls.Chosen) > 0
	found.listing, found.err = json.Marshal(pulls)
	return found
}

// unlessMissing takes a repo that is not found for one with no pull requests, where the generator allows that. A forge
// gives the same answer to a token that has lost its access, so that is never believed of a repo that had some.
func (q question) unlessMissing(found answer, hadPulls bool) answer {
	switch {
	case q.pulls == nil || !q.pulls.MayBeMissing || !errors.Is(found.err, source.ErrNoRepo):
		return found
	case hadPulls:
		return answer{err: fmt.Errorf("%w; it had pull requests, so their apps are kept until it is found again or the generator no longer names it", found.err)}
	}
	return answer{listing: missingRepo}
}

// readsAny reports whether a question to a forge names one of some edited objects.
func (q question) readsAny(edits []string) bool {
	call := q.forge()
	return call != nil && slices.ContainsFunc(edits, func(edit string) bool {
		return edit == secretPrefix+call.Token.SecretName || edit == secretPrefix+call.AppSecret || edit == configMapPrefix+call.CA.ConfigMapName
	})
}

// forgeQueue keeps the long surveys of organizations apart from lists of pull requests, and each credential's from another's.
func (q question) forgeQueue() string {
	call := q.forge()
	return fmt.Sprint(q.kind, " ", call.Forge, " ", call.API, " ", call.Token, call.AppSecret, " ", call.Project)
}

// replan shortens the wait for a call to a forge where that is known to be of use. It needs the table's lock.
func (c *call) replan(found answer, changed bool, since time.Time) {
	if !c.due.IsZero() {
		return
	}
	prompted := c.prompted
	c.prompted = false
	if paused, isPaused := errors.AsType[*forge.PausedError](found.err); isPaused {
		// What was read before the pause still counts, or a survey that needs more than one allowance would never end.
		c.schedule(time.Until(paused.Until), since)
	} else if prompted && !changed && found.err == nil && c.pulls != nil && (c.pulls.RequeueAfter == 0 || c.pulls.RequeueAfter > secondLookTime) {
		c.schedule(secondLookTime, time.Now().Add(secondLookTime/2))
	}
}
