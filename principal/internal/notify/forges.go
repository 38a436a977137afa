package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// foundFor is how long it is remembered which forge a server is.
const foundFor = time.Hour

// apiPath is the end of a forge's address that is given as its API's.
var apiPath = regexp.MustCompile(`/api/v[134]/?$`)

// forges finds the way to repos' forges, with the Secrets of one moment.
type forges struct {
	*Notifier
	keyring func() repoaccess.Keyring
}

// way is how a repo's forge is reached.
type way struct {
	// repo is empty for one that is on no forge. spellings are its URLs.
	repo       string
	spellings  []string
	web        repoaccess.Location
	credential repoaccess.Credential
}

func (n *Notifier) forges() *forges {
	return &forges{n, sync.OnceValue(func() repoaccess.Keyring { return n.keyringOf(n.Caches.Secrets.List()...) })}
}

func (n *Notifier) keyringOf(secrets ...*corev1.Secret) repoaccess.Keyring {
	return repoaccess.NewKeyring(secrets).Trusting(n.Caches.ConfigMaps.Get)
}

// wayTo takes a repo as a project has read it. With an error it may still name the repo.
func (f *forges) wayTo(spec v1alpha1.Notification, repoURL, project string) (to way, err error) {
	location, err := f.Inputs.Locate(source.WithProject(context.Background(), project), repoURL)
	if err != nil {
		return to, err
	}
	keyring, site, secretErr := f.keyringFor(spec)
	if to.web, err = forge.Web(location, site); err != nil {
		return to, err
	}
	if repoURL == "" {
		to.web = to.web.AsControl()
	}
	to.spellings = []string{to.web.String(), location.String()}
	to.repo = strings.ToLower(to.web.URL().Hostname() + strings.TrimSuffix(to.web.Path, ".git"))
	to.credential = keyring.For(to.web)
	switch {
	case secretErr != nil:
		return to, secretErr
	case spec.SecretRef != nil && to.credential.Secret == "":
		return to, fmt.Errorf("the url in Secret %s is not a prefix of %s", spec.SecretRef.Name, to.web)
	case to.credential.Err() == nil && !forge.HasLogin(to.credential):
		return to, fmt.Errorf("there is no token for %s (%s)", to.web, to.credential.Origin())
	}
	return to, to.credential.Err()
}

// keyringFor reads a notification's own Secret as a repository's, so that its token is only for the repos below its url.
func (f *forges) keyringFor(spec v1alpha1.Notification) (repoaccess.Keyring, *url.URL, error) {
	if spec.SecretRef == nil {
		return f.keyring(), nil, nil
	}
	secret, site, err := secrets(f.Caches.Secrets.Get).open(spec.SecretRef.Name)
	if err != nil {
		return repoaccess.Keyring{}, nil, err
	}
	site.Path = apiPath.ReplaceAllString(site.Path, "")
	if site.Host == "api.github.com" {
		site.Host = "github.com"
	}
	own := &corev1.Secret{Data: maps.Clone(secret.Data)}
	own.Name, own.Labels, own.Data["url"] = secret.Name, map[string]string{repoaccess.Label: "repository"}, []byte(site.String())
	return f.keyringOf(own), site, nil
}

// send gives a commit a status. Its errors name no secret.
func (f *forges) send(ctx context.Context, spec v1alpha1.Notification, p *post, status forge.Status) error {
	to, err := f.wayTo(spec, p.URL, p.Project)
	if err != nil {
		return err
	}
	err = f.sendBy(ctx, to, spec.Forge, p.SHA, status)
	if refused, answered := errors.AsType[*forge.Error](err); answered {
		return refusalError{refused, refused.Status, refused.RetryAfter}
	} else if cause := networkCause(err); cause != nil {
		return cause
	} else if err != nil {
		return errors.New(to.credential.Mask(err.Error()))
	}
	return nil
}

func (f *forges) sendBy(ctx context.Context, to way, given v1alpha1.Forge, commit string, status forge.Status) (err error) {
	type question struct {
		repo, api string
		given     v1alpha1.Forge
	}
	asked := question{to.web.Key(), to.credential.Identity.GitHub.API, given}
	remembered, _ := f.found.Get(asked)
	repo, known := remembered.(forge.Repo)
	if !known {
		if repo, err = forge.Find(ctx, to.web, to.credential, given); err != nil {
			return err
		}
		f.found.Add(asked, repo, foundFor)
	}
	client, err := forge.NewClient(repo, to.web, to.credential)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.SetStatus(ctx, commit, status)
}
