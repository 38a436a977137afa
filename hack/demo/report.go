package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/testkit/child"
	"github.com/hubward/hubward/internal/testkit/devtool"
	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

const (
	// settleTime is how long the fleet may stand still before what is missing is put down to the repo.
	settleTime       = 45 * time.Second
	progressInterval = 2 * time.Second
)

// awaitApplied returns once all is applied or, with what is not, once the fleet has stopped getting anywhere.
func (d *demo) awaitApplied(ctx context.Context, fleet *localfleet.Fleet, names []string, commit string) (trouble string, err error) {
	d.say("Applying commit %.7s", commit)
	mostApplied, progressed, shown := 0, time.Now(), time.Now()
	err = wait.Until(ctx, func() error {
		var pending []string
		applied, total := 0, 0
		for _, name := range names {
			if err := fleet.CheckApplied(ctx, name, commit); err != nil {
				pending = append(pending, err.Error())
			}
			status, _ := fleet.Status(ctx, name) // CheckApplied has reported any error.
			applied, total = applied+status.Apps.Applied, total+status.Apps.Total
		}
		if applied > mostApplied {
			mostApplied, progressed = applied, time.Now()
		}
		if trouble = strings.Join(pending, "\n  "); trouble == "" || time.Since(progressed) > settleTime {
			return nil
		}
		if time.Since(shown) > progressInterval {
			shown = time.Now()
			d.say("%d of %d apps applied", applied, total)
		}
		return errors.New(trouble)
	})
	return trouble, err
}

// signIn returns an address that opens the web page as the operator, for as long as any can.
func (d *demo) signIn(ctx context.Context, fleet *localfleet.Fleet) (string, error) {
	return devtool.Output(exec.CommandContext(ctx, fleet.Binary,
		"ui", "--print", "--valid-for", limit.SignInTime.String(), "--kubeconfig", d.path(proxyKubeconfig)))
}

func (d *demo) announce(names []string, trouble, page string) {
	if trouble == "" {
		fmt.Printf("\nDemo ready: %s follow %s.\n", strings.Join(names, ", "), d.path(repoDir))
	} else {
		fmt.Printf("\nDemo ready, but not all of %s is applied:\n  %s\n", d.path(repoDir), trouble)
	}
	fmt.Printf("\nThe web page, signed in (your browser will warn of the demo's own CA). The address works once; hubward ui makes another:\n\n  %s\n", page)
	fmt.Print(strings.NewReplacer("BIN", d.bin, "DIR", filepath.Clean(d.dir), "CLUSTER", names[len(names)-1]).Replace(`
In another terminal, try:

  BIN/hubward status --kubeconfig DIR/kubeconfig
  BIN/kubectl --kubeconfig DIR/kubeconfig --context CLUSTER get deployments -A -o wide
  BIN/kubectl --kubeconfig DIR/direct.kubeconfig --context hub get clusters

Then edit a file in DIR/repo, commit, and look again:

  git -C DIR/repo commit -am 'Try a change'

There is more in docs/demo.md, and the logs are in DIR/run. Press Ctrl-C to stop.
`))
}

// reportExits blocks until ctx ends. A process that was ended stays so: people do that to see how the rest copes.
func (d *demo) reportExits(ctx context.Context, processes []*child.Process) {
	for _, process := range processes {
		go func() {
			_ = process.Wait(ctx) // The log says more than the exit code.
			if ctx.Err() == nil {
				d.say("%s has exited; see %s", process.Name, process.LogFile)
			}
		}()
	}
	<-ctx.Done()
}
