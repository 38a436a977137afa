// Package withheld keeps, in a Secret on the cluster, the texts about sensitive apps that no status and no log may have.
package withheld

import (
	"bytes"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	// SecretName is in the agent's namespace, whose Secrets the proxy does not serve. It has an entry for each app in trouble.
	SecretName = "hubward-agent-withheld"
	secretType = "hubward.io/withheld"

	// pace bounds the writes while an app's health keeps changing.
	pace            = time.Second
	writeAgainAfter = 5 * time.Second
)

// Board writes the Secret. It leaves the entry of an app that it is told nothing about, which an earlier process wrote.
type Board struct {
	secrets corev1client.SecretInterface
	changed wake.Signal

	mu      sync.Mutex
	unsaved map[string]string
}

// NewBoard takes the Secrets of the agent's namespace, and starts nothing.
func NewBoard(secrets corev1client.SecretInterface) *Board {
	return &Board{secrets: secrets, changed: wake.NewSignal(), unsaved: map[string]string{}}
}

// Post replaces an app's entry, and with no text removes it. It never blocks.
func (b *Board) Post(app, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsaved[app] = text
	b.changed.Raise()
}

// Run writes until ctx ends.
func (b *Board) Run(ctx context.Context, log logrus.FieldLogger) {
	wake.Retrying(ctx, b.changed, writeAgainAfter, b.save, func(err error) {
		// Admission may quote what it refuses.
		log.WithField("reason", string(apierrors.ReasonForError(err))).Warn("Could not write Secret " + SecretName + "; trying again")
	})
}

func (b *Board) save(ctx context.Context) error {
	b.mu.Lock()
	due := maps.Clone(b.unsaved)
	b.mu.Unlock()
	if len(due) == 0 {
		return nil
	} else if err := b.write(ctx, due); err != nil {
		return err
	}
	b.mu.Lock()
	maps.DeleteFunc(b.unsaved, func(app, text string) bool {
		written, was := due[app]
		return was && written == text
	})
	b.mu.Unlock()
	wake.Pause(ctx, pace)
	return nil
}

func (b *Board) write(ctx context.Context, texts map[string]string) error {
	secret, err := b.secrets.Get(ctx, SecretName, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if absent {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Type: secretType}
	} else if err != nil {
		return err
	}
	before := secret.Data
	switch secret.Data = merged(before, texts); {
	case maps.EqualFunc(before, secret.Data, bytes.Equal):
		return nil
	case absent:
		_, err = b.secrets.Create(ctx, secret, metav1.CreateOptions{})
	default:
		_, err = b.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

// merged returns the entries with some replaced, and cut so that they fit a Secret.
func merged(before map[string][]byte, texts map[string]string) map[string][]byte {
	after, size := map[string][]byte{}, 0
	maps.Copy(after, before)
	for app, text := range texts {
		if after[app] = []byte(text); text == "" {
			delete(after, app)
		}
	}
	for _, text := range after {
		size += len(text)
	}
	if size > limit.WithheldBytes {
		for app, text := range after {
			after[app] = []byte(limit.Clip(string(text), limit.WithheldBytes/len(after)))
		}
	}
	return after
}
