package importer

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/offline"
	"github.com/hubward/hubward/internal/render"
)

func TestMain(m *testing.M) {
	render.ServeWorker()
	testscript.Main(m, map[string]func(){"hubward": func() {
		root := &cobra.Command{Use: "hubward"}
		root.AddCommand(append(offline.Commands(), Command())...)
		os.Exit(cli.Execute(root))
	}})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true})
}
