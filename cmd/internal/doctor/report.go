// Package doctor finds out why an agent cannot join or connect, from its cluster's side or from the hub's.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/identity/agentidentity"
)

// clockTolerance is far above any delay in the network, and far below a token's lifetime.
const clockTolerance = time.Minute

// Verdict is how one check came out.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
)

// Check is what a finding is about.
type Check string

// The checks.
const (
	Name        Check = "name"
	Address     Check = "address"
	Certificate Check = "certificate"
	Token       Check = "token"
	Clock       Check = "clock"
	RBAC        Check = "rbac"
	Connection  Check = "connection"
	Repos       Check = "repos"
	SSO         Check = "sso"
)

// Finding is the outcome of one check.
type Finding struct {
	Check   Check   `json:"check"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
}

// Report is findings, in the order they were made.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Failed reports whether any check failed.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(finding Finding) bool { return finding.Verdict == Failed })
}

func (r *Report) add(check Check, verdict Verdict, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{check, verdict, fmt.Sprintf(format, args...)})
}

// reached notes what a probe says of the address and the clocks, and reports whether the principal answered.
func (r *Report) reached(probe *agentidentity.Probe, ifNot Verdict) bool {
	switch {
	case errors.Is(probe.Err, agentidentity.ErrOtherHub):
		r.add(Address, OK, "%s answers", probe.Address)
		r.add(Certificate, ifNot, "%v", probe.Err)
	case errors.Is(probe.Err, agentidentity.ErrClock):
		r.add(Address, OK, "%s answers", probe.Address)
		r.add(Clock, ifNot, "%v", probe.Err)
	case probe.Err != nil:
		r.add(Address, ifNot, "%v; check the principal's --address, DNS, firewalls and HTTPS_PROXY, and that load balancers pass TLS through", probe.Err)
	default:
		r.add(Address, OK, "the principal answers at %s, with a certificate from the pinned CA", probe.Address)
		if probe.ClockAhead.Abs() <= clockTolerance {
			r.add(Clock, OK, "this machine's clock agrees with the principal's")
		} else {
			r.add(Clock, Warning, "this machine's clock and the principal's differ by %s, and the principal's decides when tokens expire", probe.ClockAhead.Abs().Round(time.Second))
		}
	}
	return probe.Err == nil
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
