package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/event"
	"github.com/hubward/hubward/internal/ops"
)

type buildInfo struct {
	Version  string `json:"version"`
	Protocol int    `json:"protocol"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersionCommand() *cobra.Command {
	var format cli.Format
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this binary and of its agent protocol",
		Example: "  hubward version -o json",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			info := buildInfo{ops.Version(), event.Protocol, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if format != "" {
				return format.Print(command.OutOrStdout(), info)
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "hubward %s (protocol %d, %s, %s)\n", info.Version, info.Protocol, info.Go, info.Platform)
			return err
		},
	}
	cli.AddFormatFlag(command, &format)
	return command
}
