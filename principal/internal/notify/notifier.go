// Package notify tells people what happens to the fleet: in Slack, in Teams, by webhook and on commits.
//
// A survey keeps what is wrong now, as findings. For each receiver a review makes incidents of them, or a marking
// makes commit statuses. What is to be sent goes into that receiver's outbox, and is stored before it is sent.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/inputs"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/fleet"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/wanted"
)

const (
	recordName = "notifications"
	format     = 1
	// longestSettle is how long a failure must last to be told, unless the heartbeat is quicker.
	longestSettle    = 10 * time.Second
	rememberedForges = 1000
)

// ErrNoReceiver is for a name that the control repo has no notification by.
var ErrNoReceiver = errors.New("no such notification")

// Config configures a Notifier.
type Config struct {
	Store   *secretstore.Store
	Caches  *hub.Caches
	Feed    *wanted.Feed
	Roster  *fleet.Roster
	Inputs  *inputs.Live
	History *history.Store
	// Records names the Cluster objects that change.
	Records *wake.Topic
	// PageURL is the web page's root, and ends in a slash.
	PageURL   string
	Heartbeat time.Duration
	Log       logrus.FieldLogger
	Metrics   prometheus.Registerer
}

// Notifier sends while its replica leads, and on any replica says how the receivers are doing.
type Notifier struct {
	Config
	metrics *metrics
	// secretEdited fires for a Secret that a person may have made.
	secretEdited wake.Signal
	found        *cache.LRUExpireCache

	mu sync.Mutex
	// watched has the receivers of the record's Secret at version, without their stories and queues.
	watched []*receiver
	version string
}

// record is the stored form of the receivers.
type record struct {
	Format    int         `json:"format"`
	Receivers []*receiver `json:"receivers"`
}

// New starts nothing.
func New(config Config) *Notifier {
	n := &Notifier{Config: config, metrics: newMetrics(config.Metrics), secretEdited: wake.NewSignal(), found: cache.NewLRUExpireCache(rememberedForges)}
	config.Caches.Secrets.OnChange(func(name string) {
		secret, found := config.Caches.Secrets.Get(name)
		// The hub's own Secrets change often, and have no address.
		if found && (valueOf(secret, addressKeys...) != "" || !strings.HasPrefix(name, "hubward-")) || !found && !strings.HasPrefix(name, config.Store.SecretName("")) {
			n.secretEdited.Raise()
		}
	})
	return n
}

func (n *Notifier) decode(stored secretstore.Record, err error) ([]*receiver, error) {
	decoded := record{Format: format}
	if err == nil && stored.Content != nil {
		err = json.Unmarshal(stored.Content, &decoded)
	}
	if err == nil && decoded.Format != format {
		err = fmt.Errorf("it has format %d and this principal reads %d: upgrade it", decoded.Format, format)
	}
	if err != nil {
		return nil, fmt.Errorf("the notifications' state in Secret %s cannot be read: %w", n.Store.SecretName(recordName), err)
	}
	for _, r := range decoded.Receivers {
		r.compile()
	}
	return decoded.Receivers, nil
}

// receivers returns those that the leader has last stored. They must not be changed.
func (n *Notifier) receivers(ctx context.Context) ([]*receiver, error) {
	head, found := n.Caches.Secrets.Get(n.Store.SecretName(recordName))
	if !found {
		return nil, nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.version == head.ResourceVersion {
		return n.watched, nil
	}
	all, err := n.decode(n.Store.Assemble(ctx, head))
	if err != nil {
		return nil, err
	}
	for _, r := range all {
		r.story, r.Queue = story{}, nil
	}
	n.watched, n.version = all, head.ResourceVersion
	return all, nil
}

// Warnings has one for each receiver that is not getting its messages. A nil Notifier has none.
func (n *Notifier) Warnings(ctx context.Context) (warnings []v1alpha1.Problem) {
	if n == nil {
		return nil
	}
	all, err := n.receivers(ctx)
	if err != nil {
		return []v1alpha1.Problem{{Severity: v1alpha1.SeverityWarning, Message: err.Error()}}
	}
	for _, r := range all {
		if trouble := r.trouble(); trouble != "" {
			warnings = append(warnings, v1alpha1.Problem{
				Severity: v1alpha1.SeverityWarning, Project: r.Project, Message: fmt.Sprintf("notification %s is not delivered: %s", r.name(), trouble),
			})
		}
	}
	return warnings
}

// Test makes one try at a message to a receiver, past its queue. The project is empty for one of hubward.yaml.
func (n *Notifier) Test(ctx context.Context, project, name, by string) error {
	all, err := n.receivers(ctx)
	if err != nil {
		return err
	}
	r := &receiver{Project: project, Spec: v1alpha1.Notification{Name: name}}
	if at := slices.IndexFunc(all, func(other *receiver) bool { return other.Project == project && other.Spec.Name == name }); at >= 0 {
		*r = *all[at]
	}
	// The leader may have yet to store what has just been committed.
	if state := n.Feed.Current(); state.Evaluated() {
		if written, known := state.Result.NotificationsOf(project); known {
			at := slices.IndexFunc(written.All, func(spec v1alpha1.Notification) bool { return spec.Name == name })
			if at < 0 {
				return ErrNoReceiver
			}
			r.Spec = written.All[at]
		}
	}
	to, m, text := r.addressee(), &message{ID: newID(), At: time.Now()}, clean("A test by "+by)
	switch {
	case r.Spec.Type == "":
		return ErrNoReceiver
	case !r.marksCommits():
		m.Notice = &v1alpha1.Notice{Incident: m.ID, Event: v1alpha1.EventTest, Title: text, Message: "Notification " + r.name() + " reaches this place."}
	case len(r.Marks) == 0 && r.trouble() != "":
		return errors.New(r.trouble())
	case len(r.Marks) == 0:
		return errors.New("it has no commit to mark yet")
	default:
		m.Post, to.context = &post{*r.Marks[len(r.Marks)-1], text}, to.context+"/test"
		m.Post.State = forge.Success
	}
	return n.deliver(ctx, to, m)
}
