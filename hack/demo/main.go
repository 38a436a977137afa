// Command demo runs a hub, workload clusters, a principal and agents on this machine until it is interrupted.
// `make demo` builds it beside the hubward binary.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func main() {
	d := &demo{started: time.Now()}
	flag.StringVar(&d.source, "repo", "examples/waves", "control repo to start from a copy of")
	flag.StringVar(&d.plugins, "plugins", "", "file of ExecPlugin, ConfigMap and Secret documents to start with")
	flag.StringVar(&d.dir, "dir", ".demo", "where the repo, the kubeconfigs and the logs go")
	flag.StringVar(&d.bin, "bin", "bin", "where hubward is, and where kubectl goes")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go stopWhenOrphaned(ctx, stop)
	if err := d.run(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println("\nDemo stopped.")
}

// stopWhenOrphaned covers a make that was killed, and so could not pass a signal on.
func stopWhenOrphaned(ctx context.Context, stop func()) {
	parent := os.Getppid()
	wait.UntilWithContext(ctx, func(context.Context) {
		if os.Getppid() != parent {
			stop()
		}
	}, 500*time.Millisecond)
}
