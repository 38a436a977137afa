package doctor

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/hubward/hubward/internal/identity/agentidentity"
)

// Agent examines a workload cluster's agent, given its configuration. With no Kube, only the token is
// examined. RBAC is judged for the named service account, if it exists, else for the caller.
func Agent(ctx context.Context, config agentidentity.Config, serviceAccount string) *Report {
	report := new(Report)
	identity := agentidentity.New(config)
	var certificate *agentidentity.Probe
	if config.Kube != nil {
		var err error
		if certificate, err = identity.ProbeCertificate(ctx); err != nil {
			report.add(Certificate, Failed, "%v", err)
		}
	}
	token, tokenErr := identity.ProbeToken(ctx)

	switch {
	case certificate == nil:
		report.examineToken(token, tokenErr)
	case token != nil && token.TokenID != certificate.TokenID:
		// A good new token mends whatever is wrong with the certificate.
		ifBad := Failed
		if token.Err == nil && token.Refusal == "" {
			ifBad = Warning
		}
		report.examineCertificate(certificate, ifBad)
		report.examineToken(token, nil)
	default:
		report.examineCertificate(certificate, Failed)
		if tokenErr != nil && !errors.Is(tokenErr, agentidentity.ErrNoToken) && !errors.Is(tokenErr, fs.ErrNotExist) {
			report.add(Token, Warning, "%v; none is needed while the certificate works", tokenErr)
		} else if certificate.Err == nil && certificate.Refusal == "" {
			report.add(Token, OK, "none is needed, as the cluster has joined")
		}
	}
	if certificate != nil && config.Name != "" && config.Name != certificate.Name {
		report.add(Name, Failed, "this cluster joined as %q, not %q", certificate.Name, config.Name)
	}
	if config.Kube != nil {
		report.examineRBAC(ctx, config.Kube, config.Namespace, serviceAccount, agentPermissions(config.Namespace))
	}
	return report
}

func (r *Report) examineCertificate(probe *agentidentity.Probe, ifBad Verdict) {
	answered := r.reached(probe, ifBad)
	switch {
	case probe.Refusal != "":
		r.add(Certificate, ifBad, "the principal refuses it: %s", probe.Refusal)
	case answered:
		r.add(Certificate, OK, "the principal accepts it; it expires at %s", formatTime(probe.Expires))
		r.examineName(probe)
	case time.Now().After(probe.Expires):
		r.add(Certificate, ifBad, "it expired at %s: join again with a new token", formatTime(probe.Expires))
	}
}

func (r *Report) examineToken(probe *agentidentity.Probe, err error) {
	if err != nil {
		r.add(Token, Failed, "%v", err)
		return
	}
	answered := r.reached(probe, Failed)
	switch {
	case probe.Refusal != "":
		r.add(Token, Failed, "the principal refuses it: %s", probe.Refusal)
	case answered:
		r.add(Token, OK, "the principal would accept it; it expires at %s", formatTime(probe.Expires))
		r.examineName(probe)
	case time.Now().After(probe.Expires):
		r.add(Token, Failed, "it expired at %s", formatTime(probe.Expires))
	case errors.Is(probe.Err, agentidentity.ErrOtherHub):
		r.add(Token, Failed, "it is from another hub than the one at %s", probe.Address)
	}
}

func (r *Report) examineName(probe *agentidentity.Probe) {
	if probe.Concern == "" {
		r.add(Name, OK, "the hub knows cluster %q", probe.Name)
	} else {
		r.add(Name, Warning, "of %q the hub says: %s", probe.Name, probe.Concern)
	}
}
