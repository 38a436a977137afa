package keyring

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"

	"github.com/hubward/hubward/internal/kube/reflector"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const readAgainAfter = 2 * time.Second

// Follow calls changed with the keyring once that is known, and then with each new one and the Secrets that differ,
// until ctx ends. It watches only metadata, since the same namespace has the agent's state, which is large.
func (r Reader) Follow(ctx context.Context, secrets metadata.ResourceInterface, log logrus.FieldLogger, changed func(*v1alpha1.Keyring, []string)) {
	seen := &versions{client: secrets, changed: wake.NewSignal()}
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { reflector.Run(ctx, "key Secrets", seen, seen) })

	f := follower{Reader: r, log: log, read: map[string]string{}, public: map[string]v1alpha1.KeySecret{}}
	wake.Retrying(ctx, seen.changed, readAgainAfter, func(ctx context.Context) error {
		latest := seen.all()
		if latest == nil {
			return nil
		}
		names, err := f.catchUp(ctx, latest)
		if len(names) > 0 || !f.told {
			f.told = true
			changed(keyringOf(f.public), names)
		}
		return err
	}, func(err error) { log.WithError(err).Warn("Could not read a key Secret; trying again") })
}

// follower reads each version of a key Secret once.
type follower struct {
	Reader
	log logrus.FieldLogger
	// read has the version that each of public was read for.
	read   map[string]string
	public map[string]v1alpha1.KeySecret
	told   bool
}

func (f *follower) catchUp(ctx context.Context, latest map[string]string) (changed []string, err error) {
	for name := range f.public {
		if _, stays := latest[name]; !stays {
			delete(f.public, name)
			delete(f.read, name)
			changed = append(changed, name)
		}
	}
	for name, version := range latest {
		if f.read[name] == version {
			continue
		}
		changed = append(changed, name)
		found, failure := f.Reader.read(ctx, name)
		if failure != nil {
			err = errors.Join(err, failure)
			f.public[name] = v1alpha1.KeySecret{Name: name, Problem: "the agent cannot read it", Unlisted: true}
			continue
		}
		f.read[name], f.public[name] = version, v1alpha1.KeySecret{Name: name, Recipients: found.keys.Recipients(), Problem: found.problem}
		if log := f.log.WithField("secret", name).WithField("keys", len(found.keys)); found.problem != "" {
			log.Warn("A key Secret has a fault: " + found.problem)
		} else {
			log.Info("Read a key Secret")
		}
	}
	return changed, err
}

// keyringOf bounds what a status carries.
func keyringOf(public map[string]v1alpha1.KeySecret) *v1alpha1.Keyring {
	names := slices.Sorted(maps.Keys(public))
	keyring := &v1alpha1.Keyring{Secrets: []v1alpha1.KeySecret{}, Partial: len(names) > limit.KeySecrets}
	room := limit.RecipientBytes
	for _, name := range names[:min(len(names), limit.KeySecrets)] {
		secret, size := public[name], 0
		for _, recipient := range secret.Recipients {
			size += len(recipient)
		}
		if size > room {
			problem := fmt.Sprintf("its recipients are not listed, as the cluster's are over the limit of %d KiB", limit.RecipientBytes>>10)
			secret, size = v1alpha1.KeySecret{Name: name, Problem: problem, Unlisted: true}, 0
		}
		keyring.Secrets, room = append(keyring.Secrets, secret), room-size
	}
	return keyring
}

// versions is both ends of a Reflector that keeps the version of each key Secret.
type versions struct {
	client  metadata.ResourceInterface
	changed wake.Signal

	mu sync.Mutex
	// byName is nil until the first list.
	byName map[string]string
}

func (v *versions) all() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.byName)
}

func (v *versions) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return v.client.List(ctx, options)
}

func (v *versions) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return v.client.Watch(ctx, options)
}

func (v *versions) Replace(items []any, _ string) error {
	listed := map[string]string{}
	for _, item := range items {
		if secret, isKeys := keySecret(item); isKeys {
			listed[secret.GetName()] = secret.GetResourceVersion()
		}
	}
	v.change(func() { v.byName = listed })
	return nil
}

func (v *versions) Update(item any) error {
	if secret, isKeys := keySecret(item); isKeys {
		v.change(func() { v.byName[secret.GetName()] = secret.GetResourceVersion() })
	}
	return nil
}

func (v *versions) Delete(item any) error {
	if secret, isKeys := keySecret(item); isKeys {
		v.change(func() { delete(v.byName, secret.GetName()) })
	}
	return nil
}

func (v *versions) Add(item any) error { return v.Update(item) }
func (*versions) Resync() error        { return nil }

func (v *versions) change(edit func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	edit()
	v.changed.Raise()
}

func keySecret(item any) (metav1.Object, bool) {
	secret, isObject := item.(metav1.Object)
	return secret, isObject && v1alpha1.IsKeySecretName(secret.GetName())
}
