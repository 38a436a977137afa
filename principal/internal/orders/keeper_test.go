package orders

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func startKeeper(t *testing.T, client *hub.Client) *Keeper {
	t.Helper()
	secrets := client.NewCaches().Secrets
	authtest.Must(t, secrets.Start(t.Context()))
	log, _ := test.NewNullLogger()
	k := NewKeeper(t.Context(), Config{
		Store: secretstore.New(client.Kube.CoreV1().Secrets(client.Namespace), "test"), Secrets: secrets, Clusters: new(wake.Topic), Log: log,
	})
	go k.Run(t.Context())
	return k
}

func TestReplicasShareOneRecordThroughRacesDamageAndDeletion(t *testing.T) {
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	authtest.Must(t, err)
	w, keepers := newWorld(t), []*Keeper{startKeeper(t, client), startKeeper(t, client)}
	const count = 12
	var writers errgroup.Group
	for i := range count {
		writers.Go(func() error {
			return keepers[i%2].Edit(t.Context(), func(record *Record) error { return record.Add(w.order(fmt.Sprint(i), fmt.Sprint("app-", i), "a")) })
		})
	}
	authtest.Must(t, writers.Wait())
	hasAll := func(k *Keeper) func() error {
		return func() error {
			if book := k.Book(); len(book.On("a", time.Now())) != count || book.Trouble != "" {
				return fmt.Errorf("it has %d orders, and the trouble %q", len(book.All(time.Now())), book.Trouble)
			}
			return nil
		}
	}
	wait.For(t, "the first replica", hasAll(keepers[0]))
	wait.For(t, "the second replica", hasAll(keepers[1]))

	secrets := client.Kube.CoreV1().Secrets(client.Namespace)
	head, err := secrets.Get(t.Context(), "test-orders", metav1.GetOptions{})
	authtest.Must(t, err)
	head.Data["content"] = []byte("damaged")
	_, err = secrets.Update(t.Context(), head, metav1.UpdateOptions{})
	authtest.Must(t, err)
	fresh := startKeeper(t, client)
	if book := fresh.Book(); !strings.Contains(book.Trouble, "test-orders") || !book.Lags(w, "a", nil, time.Now()) {
		t.Errorf("a replica that cannot read the record would say that there are no orders: %q", book.Trouble)
	}
	if _, refused := errors.AsType[*WriteError](fresh.Edit(t.Context(), func(*Record) error { return nil })); !refused {
		t.Error("a damaged record was written over")
	}

	go keepers[0].Tidy(t.Context(), Tidying{
		Fleet: func() Fleet { return w }, Reports: new(wake.Topic), Records: new(wake.Topic), Map: new(wake.Topic), Noted: func([]*Note) {},
	})
	authtest.Must(t, secrets.Delete(t.Context(), head.Name, metav1.DeleteOptions{}))
	wait.For(t, "the leader to write the record again", hasAll(fresh))
}
