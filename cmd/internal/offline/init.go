package offline

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
)

//go:embed starter
var starter embed.FS

type initOutput struct {
	Repo  string   `json:"repo"`
	Files []string `json:"files"`
}

func newInitCommand() *cobra.Command {
	var output initOutput
	var format cli.Format
	command := &cobra.Command{
		Use:   "init [DIRECTORY]",
		Short: "Write a starter control repo",
		Long: `Write a small control repo: a cluster map, an AppSet and a chart. If any of its files is there already,
nothing is written.`,
		Example: `  hubward init
  hubward init fleet`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				if command.Flags().Changed("repo") {
					return cli.Usagef("give the directory as an argument or as --repo, not both")
				}
				output.Repo = args[0]
			}
			if output.Files, err = writeStarter(output.Repo); err != nil {
				return err
			}
			if format != "" {
				return format.Print(command.OutOrStdout(), output)
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), `Wrote a control repo in %s:
  %s

Put your clusters in clusters.yaml. Then, in that directory:
  hubward apps                       # what each cluster would get
  hubward render --cluster staging   # its manifests
  hubward validate                   # every problem
`, output.Repo, strings.Join(output.Files, "\n  "))
			return err
		},
	}
	command.Flags().StringVar(&output.Repo, "repo", ".", "`directory` to write to, made if it is missing")
	cli.AddFormatFlag(command, &format)
	return command
}

func writeStarter(dir string) ([]string, error) {
	files, err := fs.Sub(starter, "starter")
	if err != nil {
		return nil, err
	}
	var names, existing []string
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, name)
		if _, err = os.Lstat(filepath.Join(dir, name)); err == nil {
			existing = append(existing, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(existing) > 0 {
		return nil, fmt.Errorf("nothing was written, since these files already exist in %s: %s", dir, strings.Join(existing, ", "))
	}
	return names, os.CopyFS(dir, files)
}
