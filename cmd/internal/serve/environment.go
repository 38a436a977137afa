package serve

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/data/values"
)

// readEnvironment refuses a variable that is nearly a flag's, since HUBWARD_PROXI=off would leave the proxy on.
// Other unknown ones pass: Kubernetes sets some for each Service whose name starts with hubward.
func readEnvironment(command *cobra.Command, args []string) error {
	if err := checkSpelling(command.Flags(), os.Environ()); err != nil {
		return err
	}
	return cli.ReadEnvironment(command, args)
}

func checkSpelling(flags *pflag.FlagSet, environment []string) error {
	const prefix = "HUBWARD_"
	var known []string
	flags.VisitAll(func(flag *pflag.Flag) {
		known = append(known, strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
	})
	for _, variable := range environment {
		name, _, _ := strings.Cut(variable, "=")
		suffix, ours := strings.CutPrefix(name, prefix)
		if !ours || slices.Contains(known, suffix) || strings.Contains(name, "_PORT") || strings.Contains(name, "_SERVICE_") {
			continue
		}
		if nearest, likely := values.Nearest(suffix, slices.Values(known)); likely {
			return cli.Usagef("the variable %s stands for no flag; did you mean %s?", name, prefix+nearest)
		}
	}
	return nil
}
