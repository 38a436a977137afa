package inputs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/gittest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
)

type files = map[string]string

func TestMain(m *testing.M) { testcluster.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An evaluation asks a round some questions, and describes the answers.
type evaluation func(context.Context, *Round) string

func describe(text string, err error) string {
	switch {
	case errors.Is(err, source.ErrPending):
		return "pending"
	case errors.Is(err, source.ErrNoRevision):
		return "absent"
	case err != nil:
		return "error: " + err.Error()
	}
	return text
}

// fileOf gives the content of a repo's file named "file".
func fileOf(url, revision string) evaluation {
	return func(ctx context.Context, round *Round) string {
		tree, err := round.Repo(ctx, url, revision)
		if err != nil {
			return describe("", err)
		}
		content, err := tree.ReadFile("file")
		return describe(string(content), err)
	}
}

func branchesOf(url string) evaluation {
	return func(ctx context.Context, round *Round) string {
		branches, err := round.Branches(ctx, url)
		var names []string
		for _, branch := range branches {
			names = append(names, branch.Name)
		}
		return describe(fmt.Sprint(names), err)
	}
}

func versionOf(url, version string) evaluation {
	return func(ctx context.Context, round *Round) string {
		chart, err := round.Chart(ctx, source.ChartRef{RepoURL: url, Name: "web", Version: version})
		if err != nil {
			return describe("", err)
		}
		return chart.Version
	}
}

func rowsOf(call source.PluginCall) evaluation {
	return func(ctx context.Context, round *Round) string {
		rows, err := round.Plugin(ctx, call)
		return describe(string(rows), err)
	}
}

func all(parts ...evaluation) evaluation {
	return func(ctx context.Context, round *Round) string {
		var texts []string
		for _, part := range parts {
			texts = append(texts, part(ctx, round))
		}
		return strings.Join(texts, " | ")
	}
}

// leader drives a Live as the principal does: it evaluates only when it is woken.
type leader struct {
	*Live
	t    *testing.T
	hub  *hub.Client
	logs *test.Hook
	stop func()

	evaluation  evaluation
	evaluations int
	result      string
	pins        []byte
}

// lead starts a Live which, unless config says otherwise, never polls.
func lead(t *testing.T, config LiveConfig) *leader {
	client, err := hub.NewClient(testcluster.Config(t), testcluster.Namespace(t))
	must(t, err)
	log, logs := test.NewNullLogger()
	config.Caches, config.Log, config.CacheDir = client.NewCaches(), log, t.TempDir()
	if config.PollInterval == 0 {
		config.PollInterval = time.Hour
	}
	must(t, config.Caches.Start(t.Context()))
	l := &leader{t: t, hub: client, logs: logs}
	l.Live, err = NewLive(config)
	must(t, err)
	l.start()
	return l
}

func (l *leader) start() {
	ctx, cancel := context.WithCancel(l.t.Context())
	ended := make(chan error)
	go func() { ended <- l.Run(ctx) }()
	l.stop = sync.OnceFunc(func() { cancel(); must(l.t, <-ended) })
	l.t.Cleanup(l.stop)
}

// ask changes the questions, as a commit to the control repo would, and evaluates.
func (l *leader) ask(parts ...evaluation) string {
	l.evaluation = all(parts...)
	return l.evaluate()
}

func (l *leader) evaluate() string {
	l.evaluations++
	round, err := l.Begin(l.t.Context())
	if err != nil {
		l.result = "unread: " + describe("", err)
		return l.result
	}
	defer round.Close()
	l.result = l.evaluation(l.t.Context(), round)
	if err := l.Err(); err != nil {
		l.result += " | stale: " + err.Error()
	}
	l.pins, err = round.Pins()
	must(l.t, err)
	return l.result
}

// reaches waits until the result is want, where ... stands for any text.
func (l *leader) reaches(want string) {
	l.t.Helper()
	for patience := time.After(wait.Patience); !matches(l.result, want); l.evaluate() {
		select {
		case <-l.Changed():
		case <-patience:
			l.t.Fatalf("the result stays %q, want %q", l.result, want)
		}
	}
}

func matches(text, pattern string) bool {
	before, rest, wild := strings.Cut(pattern, "...")
	text, starts := strings.CutPrefix(text, before)
	for i := 0; starts && wild && i <= len(text); i++ {
		if matches(text[i:], rest) {
			return true
		}
	}
	return starts && !wild && text == ""
}

func requireMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !matches(text, pattern) {
		t.Fatalf("got %q, want %q", text, pattern)
	}
}

type writer[T hub.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

func put[T hub.Object](t *testing.T, client writer[T], object T) {
	t.Helper()
	_, err := client.Create(t.Context(), object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = client.Update(t.Context(), object, metav1.UpdateOptions{})
	}
	must(t, err)
}

func (l *leader) putSecret(secret *corev1.Secret) {
	put(l.t, l.hub.Kube.CoreV1().Secrets(l.hub.Namespace), secret)
}

func (l *leader) register(name string, secret map[string]string) {
	l.putSecret(gittest.RepositorySecret(name, secret))
}

func (l *leader) putConfigMap(name string, data map[string]string) {
	put(l.t, l.hub.Kube.CoreV1().ConfigMaps(l.hub.Namespace), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data})
}

// mockPlugin is an HTTP plugin whose rows a test sets.
type mockPlugin struct {
	url   string
	rows  atomic.Value
	calls atomic.Int64
	// gate holds back answers while it is locked.
	gate sync.RWMutex
}

func newMockPlugin(t *testing.T, rows string) *mockPlugin {
	mock := &mockPlugin{}
	mock.rows.Store(rows)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		mock.calls.Add(1)
		mock.gate.RLock()
		defer mock.gate.RUnlock()
		fmt.Fprintf(w, `{"output": {"parameters": %s}}`, strings.ReplaceAll(mock.rows.Load().(string), "AUTHORIZATION", r.Header.Get("Authorization")))
	}))
	t.Cleanup(server.Close)
	mock.url = server.URL
	return mock
}

func (m *mockPlugin) waitCalls(t *testing.T, count int64) {
	t.Helper()
	wait.For(t, fmt.Sprint(count, " calls"), func() error {
		if got := m.calls.Load(); got < count {
			return fmt.Errorf("there were %d", got)
		}
		return nil
	})
}

func committed(t *testing.T, content string) *gittest.Repo {
	repo := gittest.New(t)
	repo.Commit(files{"file": content})
	return repo
}
