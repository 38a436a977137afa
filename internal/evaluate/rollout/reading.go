package rollout

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Answer is what a cluster said to one check. The zero value says nothing.
type Answer struct {
	// Values has the lowest and the highest of the series, if any has a number.
	Values []float64
	// Problem says why they are not the whole answer.
	Problem string
}

// Reading is how a cluster stands with its wave's checks. Only the leader has it, so that no answer costs a write.
type Reading struct {
	// At is when it was last asked, and Results has an entry for each check.
	At      time.Time
	Results []Result
	// PassedAt is when it was last asked and passed them all.
	PassedAt time.Time
	// SilentSince is the first of the times, up to the last, that it has not.
	SilentSince time.Time
}

// Result is an answer, judged.
type Result struct {
	Outcome v1alpha1.CheckOutcome
	// Value is the one nearest to a bound, or furthest beyond it, and Margin how far within it is.
	Value  string
	Margin float64
	// Message says why there is no value.
	Message string
}

// Next returns the reading once the cluster has been asked again. There must be an answer for each check.
func (r Reading) Next(checks []v1alpha1.Check, answers []Answer, askedAt time.Time) Reading {
	r.At, r.Results = askedAt, make([]Result, len(checks))
	for i, check := range checks {
		r.Results[i] = judge(check, answers[i])
	}
	if !r.has(v1alpha1.CheckWaiting) && !r.Failed() {
		r.PassedAt, r.SilentSince = askedAt, time.Time{}
	} else if r.SilentSince.IsZero() {
		r.SilentSince = askedAt
	}
	return r
}

// Failed reports whether some value is out of bounds. No later answer may replace such a reading.
func (r Reading) Failed() bool { return r.has(v1alpha1.CheckFailed) }

func (r Reading) has(outcome v1alpha1.CheckOutcome) bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Outcome == outcome })
}

// judge fails a value that is out of bounds even if other series have none.
func judge(check v1alpha1.Check, answer Answer) Result {
	result := Result{Outcome: v1alpha1.CheckPassed, Margin: math.Inf(1)}
	for _, value := range answer.Values {
		margin := math.Inf(1)
		if check.Max != nil {
			margin = *check.Max - value
		}
		if check.Min != nil {
			margin = min(margin, value-*check.Min)
		}
		if margin <= result.Margin {
			result.Value, result.Margin = number(value), margin
		}
	}
	switch {
	case result.Margin < 0:
		result.Outcome = v1alpha1.CheckFailed
	case answer.Problem != "":
		return Result{Outcome: v1alpha1.CheckWaiting, Message: limit.Clip(answer.Problem, limit.MessageBytes)}
	case result.Value == "":
		return Result{Outcome: v1alpha1.CheckWaiting, Message: "the answer has no number"}
	}
	return result
}

func number(value float64) string {
	if size := math.Abs(value); size >= 1 && size < 1e15 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

func boundOf(check v1alpha1.Check) string {
	var bounds []string
	if check.Min != nil {
		bounds = append(bounds, "min "+number(*check.Min))
	}
	if check.Max != nil {
		bounds = append(bounds, "max "+number(*check.Max))
	}
	return strings.Join(bounds, ", ")
}

// Inquiry is what the leader is to ask, and of whom, while a wave soaks.
type Inquiry struct {
	// Key changes with the content, the wave and the checks. A reading is of use only under the key that it was taken for.
	Key    digest.Digest
	Checks []v1alpha1.Check
	// Clusters are sorted.
	Clusters []string
	// Began is when the soak did. No answer from before Final lets the wave pass.
	Began, Final time.Time
}

// InquiryKey is the key under which readings count now. It is zero if none would.
func (p *Progress) InquiryKey() digest.Digest {
	index := p.indexOf(p.Wave)
	if p.Phase != v1alpha1.RolloutSoaking || index < 0 || len(p.Spec.Waves[index].Checks) == 0 {
		return digest.Digest{}
	}
	return digest.Of(fmt.Appendln(nil, p.ID, p.Wave, values.JSON(p.Spec.Waves[index].Checks)))
}

// Inquiry returns nil unless a wave that has checks is soaking.
func (p *Progress) Inquiry(waves []Wave) *Inquiry {
	key := p.InquiryKey()
	if key.IsZero() {
		return nil
	}
	index := p.indexOf(p.Wave)
	wave, progress := &p.withFailedChecks(waves)[index], &p.Waves[index]
	if progress.HealthySince.IsZero() || progress.Passed {
		return nil
	}
	inquiry := &Inquiry{Key: key, Checks: wave.Checks, Began: progress.HealthySince, Final: progress.final(wave)}
	for _, member := range wave.Members {
		if member.answers() && p.given(*progress).Has(member.Name) {
			inquiry.Clusters = append(inquiry.Clusters, member.Name)
		}
	}
	return inquiry
}

// Due returns when to ask a cluster next. The first time is an interval into the soak, so that Prometheus has seen the change.
func (i *Inquiry) Due(last Reading) time.Time {
	due := later(last.At, i.Began).Add(limit.CheckInterval)
	if last.At.Before(i.Final) && i.Final.Before(due) {
		return i.Final
	}
	return due
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
