package doctor

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/identity/agentidentity"
)

func TestTroubleIsBlamedOnTheRightCheck(t *testing.T) {
	future := time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		probe agentidentity.Probe
		want  []string
	}{
		"all is well":       {agentidentity.Probe{ClockAhead: time.Second}, nil},
		"a clock that lags": {agentidentity.Probe{ClockAhead: -10 * time.Minute}, []string{"clock warning"}},
		"a clock days off":  {agentidentity.Probe{Err: agentidentity.ErrClock, Expires: future}, []string{"clock failed"}},
		"another hub":       {agentidentity.Probe{Err: agentidentity.ErrOtherHub, Expires: future}, []string{"certificate failed"}},
		"no answer":         {agentidentity.Probe{Err: errors.New("refused"), Expires: future}, []string{"address failed"}},
		"away and expired":  {agentidentity.Probe{Err: errors.New("refused")}, []string{"address failed", "certificate failed"}},
		"revoked":           {agentidentity.Probe{Refusal: "revoked"}, []string{"certificate failed"}},
		"not in the map":    {agentidentity.Probe{Concern: "not in the cluster map"}, []string{"name warning"}},
	} {
		var report Report
		report.examineCertificate(&c.probe, Failed)
		var got []string
		for _, finding := range report.Findings {
			if finding.Verdict != OK {
				got = append(got, fmt.Sprint(finding.Check, " ", finding.Verdict))
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
