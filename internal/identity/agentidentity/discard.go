package agentidentity

import (
	"context"
	"strings"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// tokenSecretName begins the name of the Secret that the chart and the Kustomize base mount, which is optional there.
	tokenSecretName = "hubward-join-token"
	// discardBurst and discardSpacing keep the agent from fighting a controller that puts the token back.
	discardBurst   = 30
	discardSpacing = time.Minute
	discardRetry   = 30 * time.Second
	// othersSecrets leaves out the large and busy ones that the agent writes itself.
	othersSecrets = "type!=" + string(secretstore.SecretType) + ",type!=" + revocationsType
)

// discardToken keeps the token that the agent joined with, and reusable ones that it cannot use, out of the Secrets in its
// namespace, since a reusable one would let whoever finds it join as another cluster. It goes on watching: Helm writes its
// record again when it has finished waiting, and any installer may be run again.
func (i *Identity) discardToken(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-i.rejoined:
	}
	writes := rate.NewLimiter(rate.Every(discardSpacing), discardBurst)
	backoff, lastFailure := wake.NewBackoff(firstRetry, discardRetry), ""
	for again := true; again; again = wake.Pause(ctx, backoff.Next()) {
		if err := i.watchForToken(ctx, writes); err == nil {
			backoff.Reset()
		} else if ctx.Err() == nil && err.Error() != lastFailure {
			i.config.Log.WithError(err).Warn("Could not remove the join token from this cluster; trying again")
			lastFailure = err.Error()
		}
	}
}

// watchForToken looks at each Secret that exists or changes, until the watch ends, the agent joins again or it is
// time to ask a principal that did not answer.
func (i *Identity) watchForToken(ctx context.Context, writes *rate.Limiter) error {
	judge := tokenJudge{identity: i}
	var askAgain <-chan time.Time
	watcher, err := i.config.Kube.CoreV1().Secrets(i.config.Namespace).Watch(ctx, metav1.ListOptions{FieldSelector: othersSecrets})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for {
		select {
		case <-i.rejoined:
			return nil
		case <-askAgain:
			return judge.failure
		case change := <-watcher.ResultChan():
			secret, ok := change.Object.(*corev1.Secret)
			if !ok {
				return nil
			}
			removed := change.Type != watch.Deleted && removeTokens(secret, judge.unwantedIn(ctx, secret.Name))
			if judge.failure != nil && askAgain == nil {
				askAgain = time.After(longestRetry)
			}
			if !removed {
				continue
			}
			if err := writes.Wait(ctx); err != nil {
				return err
			}
			// The watch brings a Secret that has changed meanwhile again.
			if err := i.replace(ctx, secret); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
}

// replace stores a Secret that has lost the token. The chart's own goes altogether, so that the next token meets no
// other owner of its field. Anybody else's stays, as a pod may not start without it.
func (i *Identity) replace(ctx context.Context, secret *corev1.Secret) (err error) {
	secrets := i.config.Kube.CoreV1().Secrets(i.config.Namespace)
	unchanged := *metav1.NewRVDeletionPrecondition(secret.ResourceVersion)
	heldOnlyToken := len(secret.Data) == 1
	for _, rest := range secret.Data {
		heldOnlyToken = heldOnlyToken && len(rest) == 0
	}
	switch {
	case strings.HasPrefix(secret.Name, tokenSecretName) && heldOnlyToken:
		err = secrets.Delete(ctx, secret.Name, unchanged)
	case secret.Immutable == nil || !*secret.Immutable:
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	case heldOnlyToken:
		if err = secrets.Delete(ctx, secret.Name, unchanged); err == nil {
			secret.ResourceVersion, secret.UID = "", ""
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		}
	default:
		// Making it anew could lose the rest.
		i.config.Log.WithField("secret", secret.Name).Warn("The join token is in an immutable Secret that holds more: remove it from there")
		return nil
	}
	if err == nil {
		i.config.Log.WithField("secret", secret.Name).Info("Removed the join token, which is of no more use here")
	}
	return err
}
