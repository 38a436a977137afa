package generated

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/worker"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	pemStart = "-----BEGIN "
	// A certificate is remade once this share of its life has passed, as cert-manager does.
	renewalAge = 2.0 / 3
	// A release made a little earlier remakes it too, so that certificates made together are renewed together.
	earlyRenewalAge = 0.65
)

var (
	pemBlock = regexp.MustCompile(`-----BEGIN [A-Z ]+-----[^-]+-----END [A-Z ]+-----`)
	pemBreak = regexp.MustCompile(`\s*(\\n|\n)\s*`)
)

func pemBlocks(text string) (blocks []extent) {
	if !strings.Contains(text, pemStart) {
		return nil
	}
	for _, at := range pemBlock.FindAllStringIndex(text, -1) {
		blocks = append(blocks, extent{at[0], at[1]})
	}
	return blocks
}

// plainPEM undoes the indenting or quoting of a block.
func plainPEM(block string) string { return pemBreak.ReplaceAllString(block, "\n") + "\n" }

func certificateOf(answer []byte) (pair render.Certificate) {
	_ = json.Unmarshal(answer, &pair) // Any other answer has neither part.
	return pair
}

// atAge returns when a share of a certificate's life has passed. It is zero for one that was never valid, which no
// renewal would help.
func atAge(pair render.Certificate, share float64) time.Time {
	parsed, err := pair.Parse()
	if err != nil || parsed.NotAfter.Sub(parsed.NotBefore) <= time.Second {
		return time.Time{}
	}
	return parsed.NotBefore.Add(time.Duration(share * float64(parsed.NotAfter.Sub(parsed.NotBefore))))
}

func nearsExpiry(answer []byte, now time.Time) bool {
	pair := certificateOf(answer)
	return pair.Cert != "" && !now.Before(atAge(pair, earlyRenewalAge))
}

// dropCertificates has those remade that near expiry, or of which too little was recovered.
func (s *settling) dropCertificates(ctx context.Context, now time.Time) error {
	for c, value := range s.values {
		if !isCertificate(c.Function) {
			continue
		}
		misses, err := s.missesPart(ctx, c, certificateOf(value.Answer))
		if err != nil {
			return err
		} else if misses || !s.Again && nearsExpiry(value.Answer, now) {
			delete(s.values, c)
		}
	}
	return nil
}

// missesPart reports whether the objects need the certificate or the key that a recovered pair lacks.
func (t *Trace) missesPart(ctx context.Context, c *call, recovered render.Certificate) (bool, error) {
	if recovered.Cert != "" && recovered.Key != "" {
		return false, nil
	}
	pair := certificateOf(c.Answer)
	if recovered.Cert == "" {
		pair.Cert = ""
	}
	if recovered.Key == "" {
		pair.Key = ""
	}
	answers := render.Answers{}
	for _, draw := range t.probe.Draws {
		if draw.ID == c.ID {
			draw.Answer = encode(pair)
		} else if isCertificate(draw.Function) {
			// What the pair signed must stay, though it is an argument of that call.
			draw.Args = digest.Digest{}
		}
		answers[draw.ID] = []render.Draw{draw}
	}
	other, err := t.render(ctx, answers)
	if IsChartsError(err) {
		return true, nil
	}
	return err == nil && len(t.changes(other, "")) > 0, err
}

// IsChartsError tells a template's refusal from trouble that may pass, which is no reason to remake anything.
func IsChartsError(err error) bool {
	return errors.As(err, new(v1alpha1.Problem)) && !errors.As(err, new(*worker.DeathError))
}

func (r *Record) renewBy(pair render.Certificate) {
	if at := atAge(pair, renewalAge); !at.IsZero() && (r.RenewAt.IsZero() || at.Before(r.RenewAt)) {
		r.RenewAt = at
	}
}

// Guess returns a record for a release that has none. It is due with the first certificate in the objects' data, and a
// render then tells whether that was generated.
func Guess(objects []Object) (record Record) {
	for _, object := range objects {
		if !object.holdsData() {
			continue
		}
		for _, text := range object.views() {
			for _, block := range pemBlocks(text) {
				record.renewBy(render.Certificate{Cert: plainPEM(text[block.start:block.end])})
			}
		}
	}
	return record
}
