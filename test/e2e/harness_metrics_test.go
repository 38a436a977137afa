package e2e

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/testkit/localfleet"
	"github.com/hubward/hubward/internal/testkit/wait"
)

// metric reads one series, named with its labels as the server prints them.
func (f *fleet) metric(server localfleet.Server, series string) (float64, error) {
	text, err := server.Metrics(f.t.Context())
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, series+" "); found {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("%s does not serve %s", server.Name, series)
}

func (f *fleet) waitMetric(server localfleet.Server, series string, wanted float64) {
	f.t.Helper()
	wait.For(f.t, fmt.Sprintf("%s to be %v", series, wanted), func() error {
		value, err := f.metric(server, series)
		if err == nil && value != wanted {
			return fmt.Errorf("it is %v", value)
		}
		return err
	})
}
