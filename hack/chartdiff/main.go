// Command chartdiff renders every chart under a folder with Hubward and with the real helm, and compares the objects.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
)

var errUnexplained = errors.New("some differences are unexplained")

type options struct {
	dir, only string
	list      bool
}

func main() {
	render.ServeWorker()
	var given options
	flag.BoolVar(&given.list, "list", false, "also list each difference that is explained")
	flag.StringVar(&given.only, "only", "", "take only the charts whose path matches this regular expression")
	flag.Parse()
	given.dir = flag.Arg(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, given)
	stop()
	if errors.Is(err, errUnexplained) {
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, out io.Writer, given options) error {
	if given.dir == "" {
		return errors.New("name a folder, as in: make test-charts DIR=helm-charts")
	}
	only, err := regexp.Compile(given.only)
	if err != nil {
		return err
	}
	names, err := findCharts(given.dir, only)
	if err != nil {
		return err
	}
	workers := worker.NewPool(worker.Config{})
	defer workers.StopIdle()
	found := &report{out: out, list: given.list}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range names {
		group.Go(func() error {
			outcomes, err := compareChart(ctx, workers, given.dir, name)
			if err = errors.Join(ctx.Err(), err); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			found.add(name, outcomes)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return found.finish()
}

// compareChart gives an outcome for each way to render a chart, or one if it cannot be rendered here.
func compareChart(ctx context.Context, workers *worker.Pool, dir, name string) ([]outcome, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	repo, err := os.MkdirTemp("", "chartdiff")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(repo)
	chart, err := copyChart(dir, name, repo)
	if err != nil {
		return nil, err
	} else if absent := chart.absentDependencies(); len(absent) > 0 {
		return []outcome{{kinds: []kind{lacksDependencies}, details: []string{strings.Join(absent, ", ")}}}, nil
	}
	ours := newHubward(chart, workers)
	var outcomes []outcome
	for _, file := range chart.valueFiles() {
		theirs := &helm{chart: chart, file: file}
		for _, way := range waysFor(file) {
			one, err := judge(ctx, ours, theirs, way)
			if err != nil {
				return nil, err
			}
			one.values = strings.TrimSpace(file + " " + string(way))
			outcomes = append(outcomes, one)
		}
	}
	return outcomes, nil
}
