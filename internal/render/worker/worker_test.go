package worker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/testkit/bundletest"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const parentArgument = "--parent"

var (
	ask  = Question[string, string]("ask")
	acts = Job[string, string]{Name: "acting", Work: act}
	kept [][]byte
)

func TestMain(m *testing.M) {
	Serve(acts)
	if len(os.Args) == 3 && os.Args[1] == parentArgument {
		beParent(os.Args[2])
	}
	os.Exit(m.Run())
}

func act(_ context.Context, parent *Parent, what string) (string, error) {
	parent.WorkingOn("dir/" + what)
	switch what {
	case "environment":
		return strings.Join(os.Environ(), " "), nil
	case "ask":
		return ask.Ask(parent, "question")
	case "print":
		fmt.Println("noise")
	case "panic":
		panic("MARKER")
	case "index":
		return what[len(kept)+99:], nil
	case "recurse":
		return strconv.Itoa(recurse(0)), nil
	case "tell and loop":
		_, _ = ask.Ask(parent, strconv.Itoa(os.Getpid()))
		fallthrough
	case "loop":
		for i := 0; i >= 0; i++ {
			kept = nil
		}
	case "grow":
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "leap":
		kept = append(kept, make([]byte, 1<<29))
		time.Sleep(time.Minute)
	case "map":
		_, err := syscall.Mmap(-1, 0, 400<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		return "", err
	case "large":
		for range 230 {
			kept = append(kept, make([]byte, 1<<20))
		}
		time.Sleep(10 * watchInterval) // Where the kernel sets no cap, the watch must get its turn.
	}
	return strconv.Itoa(os.Getpid()), nil
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

// beParent prints the ID of its worker, or what went wrong, and waits to be killed.
func beParent(what string) {
	if what == "remove binary" {
		_ = os.Remove(os.Args[0])
	}
	out, err := acts.Run(context.Background(), NewPool(Config{Time: time.Hour, Idle: time.Hour}), what, ask.AnsweredBy(func(pid string) (string, error) {
		fmt.Println(pid)
		return "", nil
	}))
	if err != nil {
		out = err.Error()
	}
	fmt.Println(out)
	_, _ = os.Stdin.Read(make([]byte, 1))
	os.Exit(0)
}

func newPool(t *testing.T, config Config) *Pool {
	t.Helper()
	pool := NewPool(config)
	t.Cleanup(pool.StopIdle)
	return pool
}

func mustAct(t *testing.T, pool *Pool, what string, answers ...Answer) string {
	t.Helper()
	out, err := acts.Run(t.Context(), pool, what, answers...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func counted(counter prometheus.Counter) int {
	var metric dto.Metric
	_ = counter.Write(&metric)
	return int(metric.GetCounter().GetValue())
}

func waitGone(t *testing.T, pid string) {
	t.Helper()
	id, err := strconv.Atoi(strings.TrimSpace(pid))
	if err != nil {
		t.Fatal(err)
	}
	wait.For(t, "the worker to end", func() error {
		// An orphan stays a zombie where nothing reaps it.
		state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(id)).Output()
		if len(state) > 0 && state[0] != 'Z' {
			return errors.New("it runs")
		}
		return nil
	})
}

func TestADeathFailsOneJobWithItsCause(t *testing.T) {
	for what, c := range map[string]struct {
		cause Cause
		text  string
		time  time.Duration
	}{
		"panic":   {CauseCrash, "acting crashed: panic", 0},
		"index":   {CauseCrash, "acting crashed: panic: runtime error: slice bounds", 0},
		"recurse": {CauseStack, "limit of 32 MiB of stack", 0},
		"loop":    {CauseTime, "limit of 300ms of processor time", 300 * time.Millisecond},
		"grow":    {CauseMemory, "limit of 384 MiB of memory", 0},
		"leap":    {CauseMemory, "limit of 384 MiB of memory", 0},
	} {
		t.Run(what, func(t *testing.T) {
			pool := newPool(t, Config{Memory: 384 << 20, Time: c.time})
			var neighbours sync.WaitGroup
			defer neighbours.Wait()
			for range 8 {
				neighbours.Go(func() {
					if _, err := acts.Run(t.Context(), pool, "nothing"); err != nil {
						t.Errorf("an innocent job failed: %v", err)
					}
				})
			}
			_, err := acts.Run(t.Context(), pool, what)
			bundletest.WantError(t, err, c.text)
			death, _ := errors.AsType[*DeathError](err)
			problem, _ := errors.AsType[v1alpha1.Problem](err)
			if !WillRecur(err) || death.Cause != c.cause || problem.File != "dir/"+what || strings.Contains(err.Error(), "MARKER") {
				t.Errorf("got %#v", err)
			}
			if counted(pool.deaths.WithLabelValues(string(c.cause))) == 0 {
				t.Error("the death is not counted")
			}
			mustAct(t, pool, "nothing")
		})
	}
}

func TestAJobThatOutgrowsItsShareGetsAllTheMemory(t *testing.T) {
	pool := newPool(t, Config{Memory: 2 * leastShare})
	waitGone(t, mustAct(t, pool, "large"))
}

func TestEndlessJobsLeaveAWorkerForTheOthers(t *testing.T) {
	pool := newPool(t, Config{Time: time.Hour, Memory: 2 * leastShare})
	ctx, stop := context.WithCancel(t.Context())
	var looping sync.WaitGroup
	defer looping.Wait()
	defer stop()
	started := make(chan struct{}, 8)
	for range 3 {
		looping.Go(func() {
			_, _ = acts.Run(ctx, pool, "tell and loop", ask.AnsweredBy(func(string) (string, error) { started <- struct{}{}; return "", nil }))
		})
	}
	for range 3 {
		<-started
	}
	if pid := mustAct(t, pool, "nothing"); pid == "" {
		t.Error("the job gave nothing")
	}
}

func TestAWorkerIsKeptWarmAndThenReaped(t *testing.T) {
	pool := newPool(t, Config{Idle: time.Hour})
	if first := mustAct(t, pool, "print"); mustAct(t, pool, "nothing") != first || counted(pool.starts) != 1 {
		t.Error("the second job had another worker")
	}
	waitGone(t, mustAct(t, newPool(t, Config{Idle: time.Millisecond}), "nothing"))
}

func TestAWorkerThatWasKilledFailsNoJob(t *testing.T) {
	pool := newPool(t, Config{})
	pid := mustAct(t, pool, "nothing")
	pool.idle[0].kill()
	waitGone(t, pid)
	mustAct(t, pool, "nothing")
	if counted(pool.deaths.WithLabelValues(string(CauseKilled))) != 1 {
		t.Error("the death is not counted")
	}
}

func TestWaitingForAnAnswerCostsAJobNoTime(t *testing.T) {
	const allowed = 200 * time.Millisecond
	slowly := ask.AnsweredBy(func(asked string) (string, error) {
		time.Sleep(3 * allowed)
		return asked + " answered", nil
	})
	if got := mustAct(t, newPool(t, Config{Time: allowed}), "ask", slowly); got != "question answered" {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorKeepsItsMeaningAcrossThePipe(t *testing.T) {
	pool, sentinels := newPool(t, Config{}), []error{fs.ErrNotExist, source.ErrPending, v1alpha1.Problem{File: "a", Line: 2, Message: "bad"}}
	for _, cause := range sentinels {
		sent := fmt.Errorf("reading: %w", cause)
		_, err := acts.Run(t.Context(), pool, "ask", ask.AnsweredBy(func(string) (string, error) { return "", sent }))
		if err == nil || err.Error() != sent.Error() || slices.ContainsFunc(sentinels, func(one error) bool { return errors.Is(err, one) != errors.Is(sent, one) }) {
			t.Errorf("%v became %#v", sent, err)
		}
	}
}

func TestCancellingAJobEndsItsWorker(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pid string
	_, err := acts.Run(ctx, newPool(t, Config{Time: time.Hour}), "tell and loop", ask.AnsweredBy(func(told string) (string, error) {
		pid = told
		cancel()
		return "", nil
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	waitGone(t, pid)
}

func TestAWorkerGetsOnlyTheTimeZone(t *testing.T) {
	t.Setenv("HUBWARD_TOKEN", "secret")
	for want, given := range map[string][]string{"": nil, "TZ=Europe/Berlin": {"HUBWARD_TOKEN=secret", "TZ=Europe/Berlin"}} {
		if got := mustAct(t, newPool(t, Config{Environment: given}), "environment"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWorkerEndsWithItsParent(t *testing.T) {
	self, err := os.ReadFile(os.Args[0])
	binary := filepath.Join(t.TempDir(), "parent")
	if err != nil || os.WriteFile(binary, self, 0o700) != nil {
		t.Fatal("cannot copy the test's binary")
	}
	// The last also shows that a worker starts once an upgrade has taken the binary away.
	for _, what := range []string{"nothing", "tell and loop", "remove binary"} {
		parent := exec.CommandContext(t.Context(), binary, parentArgument, what)
		_, inErr := parent.StdinPipe()
		stdout, outErr := parent.StdoutPipe()
		if err := errors.Join(inErr, outErr, parent.Start()); err != nil {
			t.Fatal(err)
		}
		pid, _ := bufio.NewReader(stdout).ReadString('\n')
		_ = parent.Process.Kill()
		_ = parent.Wait()
		waitGone(t, pid)
	}
}
