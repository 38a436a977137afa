package grant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/kube/hub"
)

const (
	sweepInterval = time.Hour
	// scopeKept is how long a record outlasts its tokens if it lists their clusters, so that their holder can be told what to ask for again.
	scopeKept = 7 * 24 * time.Hour
)

// ErrNotFound means that a token was spent or revoked, or never issued.
var ErrNotFound = errors.New("no such token")

// Store is the grants in the principal's namespace.
type Store struct{ secrets corev1client.SecretInterface }

// NewStore makes no request.
func NewStore(client *hub.Client) *Store {
	return &Store{client.Kube.CoreV1().Secrets(client.Namespace)}
}

// Save stores a new grant, or changes one that Get returned; that is a Conflict if it has changed since.
func (s *Store) Save(ctx context.Context, grant *Grant) error {
	secret, err := grant.encode()
	if err != nil {
		return err
	}
	if grant.resourceVersion == "" {
		secret, err = s.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		secret, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("recording token %s: %w", grant.ID, err)
	}
	grant.resourceVersion = secret.ResourceVersion
	return nil
}

// Get returns a grant, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (*Grant, error) {
	secret, err := s.secrets.Get(ctx, SecretName(id), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, fmt.Errorf("reading the record of token %s: %w", id, err)
	}
	return Decode(secret)
}

// List returns every grant, oldest first.
func (s *Store) List(ctx context.Context) ([]*Grant, error) {
	list, err := s.secrets.List(ctx, metav1.ListOptions{FieldSelector: "type=" + secretType})
	if err != nil {
		return nil, fmt.Errorf("listing tokens: %w", err)
	}
	grants := make([]*Grant, len(list.Items))
	for i := range list.Items {
		if grants[i], err = Decode(&list.Items[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(grants, func(a, b *Grant) int { return cmp.Or(a.Issued.Compare(b.Issued), cmp.Compare(a.ID, b.ID)) })
	return grants, nil
}

// Delete removes a grant, if it exists.
func (s *Store) Delete(ctx context.Context, id string) error {
	if err := s.secrets.Delete(ctx, SecretName(id), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the record of token %s: %w", id, err)
	}
	return nil
}

// DeleteFunc removes the grants that match, and returns them.
func (s *Store) DeleteFunc(ctx context.Context, matches func(*Grant) bool) ([]*Grant, error) {
	grants, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	grants = slices.DeleteFunc(grants, func(grant *Grant) bool { return !matches(grant) })
	for i, grant := range grants {
		if err := s.Delete(ctx, grant.ID); err != nil {
			return grants[:i], err
		}
	}
	return grants, nil
}

// Sweep deletes the records of expired tokens, now and then, until ctx ends.
func (s *Store) Sweep(ctx context.Context, log logrus.FieldLogger) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := s.DeleteFunc(ctx, func(grant *Grant) bool {
			return time.Now().After(grant.Expires) && (len(grant.Clusters) == 0 || time.Since(grant.Expires) > scopeKept)
		})
		if err != nil && ctx.Err() == nil {
			log.WithError(err).Warn("Could not clear away expired tokens")
		}
	}, sweepInterval)
	return nil
}
