package access

import (
	"context"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/reflector"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Seen is what a watch knows of one key.
type Seen struct {
	// Digest is zero for a key that does not exist.
	Digest digest.Digest
	// Serial says when the last news of its object came, and is zero before the first.
	Serial uint64
	// Err is why the watch fails, if it does.
	Err error
}

// ValuesWatch follows the objects that apps have read values from. It watches each by name, once for all apps, and keeps
// only digests. It has the agent's rights, so that an account needs no more than to get the object.
type ValuesWatch struct {
	client dynamic.Interface
	// lifetime ends the watches.
	lifetime context.Context
	onChange func(manifest.Key)
	running  sync.WaitGroup

	mu      sync.Mutex
	serial  uint64
	watches map[manifest.Key]*objectWatch
}

// WatchValues watches nothing until it is asked. OnChange is told of each object of which there is news.
func (c *Cluster) WatchValues(ctx context.Context, onChange func(manifest.Key)) *ValuesWatch {
	return &ValuesWatch{client: c.Own.Dynamic, lifetime: ctx, onChange: onChange, watches: map[manifest.Key]*objectWatch{}}
}

// Get does not wait. Asking is what starts a watch.
func (v *ValuesWatch) Get(key appspec.ValuesKey) Seen {
	v.mu.Lock()
	defer v.mu.Unlock()
	object := key.Object()
	w := v.watches[object]
	if w == nil {
		w = &objectWatch{all: v, key: object, client: v.client.Resource(resourceOf(object)).Namespace(object.Namespace)}
		var ctx context.Context
		ctx, w.stop = context.WithCancel(v.lifetime)
		if v.watches[object] = w; ctx.Err() == nil {
			v.running.Go(func() { reflector.Run(ctx, object.String(), w, w) })
		}
	}
	return Seen{Digest: w.digests[key.Key], Serial: w.serial, Err: w.err}
}

// Serial returns that of the latest news. What is read from now on is no older than that.
func (v *ValuesWatch) Serial() uint64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.serial
}

// Retain stops the watches of all other objects.
func (v *ValuesWatch) Retain(needed map[manifest.Key]bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.DeleteFunc(v.watches, func(key manifest.Key, w *objectWatch) bool {
		if !needed[key] {
			w.stop()
		}
		return !needed[key]
	})
}

// Wait returns once every watch has ended with its context.
func (v *ValuesWatch) Wait() { v.running.Wait() }

// objectWatch is the source and the store of one Reflector.
type objectWatch struct {
	all    *ValuesWatch
	key    manifest.Key
	client dynamic.ResourceInterface
	stop   context.CancelFunc

	// The rest is guarded by all.mu.
	digests map[string]digest.Digest
	serial  uint64
	err     error
}

func (w *objectWatch) byName(options metav1.ListOptions) metav1.ListOptions {
	options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, w.key.Name).String()
	return options
}

func (w *objectWatch) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list, err := w.client.List(ctx, w.byName(options))
	if err != nil {
		w.fail(err)
	}
	return list, err
}

func (w *objectWatch) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := w.client.Watch(ctx, w.byName(options))
	if err != nil {
		w.fail(err)
	}
	return events, err
}

func (w *objectWatch) fail(err error) {
	w.all.mu.Lock()
	first := w.err == nil
	w.err = err
	w.all.mu.Unlock()
	if first {
		w.all.onChange(w.key)
	}
}

func (w *objectWatch) Add(item any) error    { return w.Replace([]any{item}, "") }
func (w *objectWatch) Update(item any) error { return w.Replace([]any{item}, "") }
func (w *objectWatch) Delete(any) error      { return w.Replace(nil, "") }
func (w *objectWatch) Resync() error         { return nil }

// Replace is given the object, or nothing.
func (w *objectWatch) Replace(items []any, _ string) error {
	digests := map[string]digest.Digest{}
	for _, item := range items {
		for key, text := range dataOf(item.(*unstructured.Unstructured)) {
			digests[key] = digest.Of([]byte(text))
		}
	}
	w.all.mu.Lock()
	w.all.serial++
	w.digests, w.serial, w.err = digests, w.all.serial, nil
	w.all.mu.Unlock()
	w.all.onChange(w.key)
	return nil
}
