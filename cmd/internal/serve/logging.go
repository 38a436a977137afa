package serve

import (
	stdlog "log"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/hubward/hubward/cmd/internal/cli"
)

type logFlags struct{ level, format string }

func (f *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&f.format, "log-format", "text", "text or json")
}

func (f *logFlags) logger(command *cobra.Command) (*logrus.Logger, error) {
	log := logrus.New()
	log.SetOutput(command.ErrOrStderr())
	level, err := logrus.ParseLevel(f.level)
	if err != nil {
		return nil, cli.Usagef("--log-level must be debug, info, warn or error, not %q", f.level)
	}
	log.SetLevel(level)
	switch f.format {
	case "text":
		log.SetFormatter(&logrus.TextFormatter{FullTimestamp: true, TimestampFormat: "2006-01-02T15:04:05.000Z07:00"})
	case "json":
		log.SetFormatter(&logrus.JSONFormatter{TimestampFormat: time.RFC3339Nano})
	default:
		return nil, cli.Usagef("--log-format must be text or json, not %q", f.format)
	}

	// client-go logs through klog, in a format of its own. What matters in it, our own code reports.
	klog.SetLogger(funcr.New(func(_, line string) { log.WithField("library", "client-go").Debug(line) }, funcr.Options{}))
	stdlog.SetFlags(0)
	stdlog.SetOutput(libraryLog{log})
	return log, nil
}

// libraryLog takes what libraries write to the standard log.
type libraryLog struct{ logrus.FieldLogger }

func (l libraryLog) Write(line []byte) (int, error) {
	l.Warn(strings.TrimSpace(string(line)))
	return len(line), nil
}
