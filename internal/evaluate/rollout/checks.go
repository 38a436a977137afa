package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// shownFor is how long the values in a status stand while no outcome changes. Each refresh is a write on the hub.
const shownFor = time.Minute

// FailedCheck is a check that a cluster has failed. Only the first few keep their message, so that a large wave's record stays small.
type FailedCheck struct {
	Cluster string    `json:"cluster"`
	Check   string    `json:"check"`
	Bound   string    `json:"bound"`
	Value   string    `json:"value,omitempty"`
	Message string    `json:"message,omitempty"`
	At      time.Time `json:"at"`
}

func (f FailedCheck) reason() string {
	switch {
	case f.Value != "":
		return fmt.Sprintf("check %s is %s, outside its bound of %s", f.Check, f.Value, f.Bound)
	case f.Message != "":
		return fmt.Sprintf("check %s got %s", f.Check, f.Message)
	default:
		return fmt.Sprintf("check %s got no usable answer", f.Check)
	}
}

func byCluster(failed FailedCheck, cluster string) int { return cmp.Compare(failed.Cluster, cluster) }

// answers reports whether the wave's checks are asked of a member.
func (m Member) answers() bool { return m.Touched && m.State == Healthy }

// soakEnd is when the wave's soak is over, which a person may have brought forward.
func (w *WaveProgress) soakEnd(wave *Wave) time.Time {
	end := w.HealthySince.Add(wave.Soak.Duration)
	if w.SoakCut.Before(end) && !w.SoakCut.Before(w.HealthySince) {
		return w.SoakCut
	}
	return end
}

// final is the earliest time of an answer that lets the wave pass. A resume moves it on, since a pause may have lasted days.
func (w *WaveProgress) final(wave *Wave) time.Time { return later(w.soakEnd(wave), w.ProgressAt) }

// checksPassed reports whether every cluster that counts has passed the wave's checks at the end of the soak.
func (w *WaveProgress) checksPassed(wave *Wave) bool {
	final := w.final(wave)
	return len(wave.Checks) == 0 || !slices.ContainsFunc(wave.Members, func(member Member) bool {
		return member.answers() && wave.Readings[member.Name].PassedAt.Before(final)
	})
}

// withFailedChecks returns the waves with each cluster that has failed a check as failed, whatever it says now.
func (p *Progress) withFailedChecks(waves []Wave) []Wave {
	waves = slices.Clone(waves)
	for i := range waves {
		progress := p.wave(waves[i].Name)
		if progress == nil || len(progress.FailedChecks) == 0 {
			continue
		}
		members := slices.Clone(waves[i].Members)
		for j := range members {
			if at, failed := slices.BinarySearchFunc(progress.FailedChecks, members[j].Name, byCluster); failed {
				members[j].State, members[j].Reason = Failed, progress.FailedChecks[at].reason()
			}
		}
		waves[i].Members = members
	}
	return waves
}

// noteFailedChecks records the failures among the readings of the soaking wave.
func (p *Progress) noteFailedChecks(waves []Wave) {
	if p.InquiryKey().IsZero() {
		return
	}
	index := p.indexOf(p.Wave)
	wave, progress := &waves[index], &p.Waves[index]
	var more []FailedCheck
	for _, member := range wave.Members {
		if _, known := slices.BinarySearchFunc(progress.FailedChecks, member.Name, byCluster); !known {
			more = append(more, progress.failuresOf(wave, member.Name)...)
		}
	}
	if len(more) == 0 {
		return
	}
	all := slices.Concat(progress.FailedChecks, more)
	slices.SortStableFunc(all, func(a, b FailedCheck) int { return byCluster(a, b.Cluster) })
	for i := NamedClusters * len(wave.Checks); i < len(all); i++ {
		all[i].Message = ""
	}
	progress.FailedChecks = all
}

// failuresOf returns the checks that a cluster's reading fails. Silence is timed from one asking to another, so that
// neither a hub that was away nor a new leader counts a time in which nobody asked.
func (w *WaveProgress) failuresOf(wave *Wave, cluster string) (failed []FailedCheck) {
	reading := wave.Readings[cluster]
	silence := reading.At.Sub(reading.SilentSince)
	timedOut := wave.Timeout.Duration > 0 && reading.At.Sub(later(reading.SilentSince, w.soakEnd(wave))) >= wave.Timeout.Duration
	for i, result := range reading.Results {
		check := wave.Checks[i]
		one := FailedCheck{Cluster: cluster, Check: check.Name, Bound: boundOf(check), Value: result.Value, At: reading.At.Truncate(time.Second)}
		if result.Outcome == v1alpha1.CheckFailed {
			failed = append(failed, one)
		} else if result.Outcome == v1alpha1.CheckWaiting && (silence >= limit.CheckSilenceTime || timedOut) {
			one.Message = fmt.Sprintf("no usable answer for %s: %s", silence.Round(time.Second), result.Message)
			failed = append(failed, one)
		}
	}
	return failed
}

// forgetFailedChecks has the waves that have yet to pass ask again, since nothing else could mend a failed check.
func (p *Progress) forgetFailedChecks() {
	for i := range p.Waves {
		if wave := &p.Waves[i]; !wave.Passed {
			wave.FailedChecks = nil
			p.Checks = withoutWave(p.Checks, wave.Name)
		}
	}
}

func withoutWave(checks []v1alpha1.CheckStatus, wave string) []v1alpha1.CheckStatus {
	if kept := slices.DeleteFunc(slices.Clone(checks), func(check v1alpha1.CheckStatus) bool { return check.Wave == wave }); len(kept) > 0 {
		return kept
	}
	return nil
}

func (p *Progress) checksOf(wave string) []v1alpha1.CheckStatus {
	return slices.DeleteFunc(slices.Clone(p.Checks), func(check v1alpha1.CheckStatus) bool { return check.Wave != wave })
}

// showChecks puts a wave's results on record: always if they are its last, and otherwise when they are news or have grown old.
func (p *Progress) showChecks(wave *Wave, progress *WaveProgress, last bool) {
	var latest []v1alpha1.CheckStatus
	for i := 0; i < len(wave.Checks) && wave.touched(); i++ {
		latest = append(latest, progress.checkStatus(wave, i))
	}
	stands := func(shown, now v1alpha1.CheckStatus) bool {
		return shown.Name == now.Name && shown.Bound == now.Bound && shown.Outcome == now.Outcome && shown.Failed == now.Failed &&
			(shown.Waiting == 0) == (now.Waiting == 0) && (shown.At == nil) == (now.At == nil) && (now.At == nil || now.At.Sub(shown.At.Time) < shownFor)
	}
	if !slices.EqualFunc(p.checksOf(wave.Name), latest, stands) || last && len(latest) > 0 {
		p.Checks = append(withoutWave(p.Checks, wave.Name), latest...)
	}
}

func (w *WaveProgress) checkStatus(wave *Wave, index int) v1alpha1.CheckStatus {
	check := wave.Checks[index]
	status := v1alpha1.CheckStatus{Wave: wave.Name, Name: check.Name, Bound: boundOf(check), Outcome: v1alpha1.CheckWaiting}
	var worst Result
	weigh := func(cluster string, result Result, at time.Time) {
		if status.Cluster != "" && cmp.Or(cmp.Compare(gravity(result), gravity(worst)), cmp.Compare(worst.Margin, result.Margin)) <= 0 {
			return
		}
		worst = result
		status.Cluster, status.Outcome, status.Value, status.Message, status.At = cluster, result.Outcome, result.Value, result.Message, nil
		if !at.IsZero() {
			status.At = new(metav1.NewTime(at.Truncate(time.Second)))
		}
	}
	for _, failed := range w.FailedChecks {
		if failed.Check == check.Name {
			status.Failed++
			weigh(failed.Cluster, Result{Outcome: v1alpha1.CheckFailed, Value: failed.Value, Message: failed.Message}, failed.At)
		}
	}
	for _, member := range wave.Members {
		reading := wave.Readings[member.Name]
		_, failed := slices.BinarySearchFunc(w.FailedChecks, member.Name, byCluster)
		switch {
		case reading.Results != nil && reading.Results[index].Outcome == v1alpha1.CheckPassed:
			status.Passed++
			weigh(member.Name, reading.Results[index], reading.At)
		case failed || !member.answers():
		case reading.Results == nil:
			status.Waiting++
			weigh(member.Name, Result{Outcome: v1alpha1.CheckWaiting}, time.Time{})
		default:
			status.Waiting++
			weigh(member.Name, reading.Results[index], reading.At)
		}
	}
	return status
}

// gravity is higher for a result that a person should sooner see.
func gravity(result Result) int {
	switch {
	case result.Outcome == v1alpha1.CheckFailed:
		return 3
	case result.Message != "":
		return 2
	case result.Outcome == v1alpha1.CheckWaiting:
		return 1
	}
	return 0
}

// unanswered returns a check of a wave that was asked and got no usable answer, or nil.
func (p *Progress) unanswered(wave string) *v1alpha1.CheckStatus {
	for i, check := range p.Checks {
		if check.Wave == wave && check.Waiting > 0 && check.At != nil {
			return &p.Checks[i]
		}
	}
	return nil
}

func (p *Progress) explainSoak(wave *Wave, progress WaveProgress) string {
	if len(wave.Checks) == 0 {
		return fmt.Sprintf("Wave %s is healthy and soaks for %s", wave.Name, wave.Soak.Duration)
	}
	if check := p.unanswered(wave.Name); check != nil {
		example, patience := "", limit.CheckSilenceTime.String()
		if check.Outcome == v1alpha1.CheckWaiting {
			example = fmt.Sprintf(" (%s: %s)", check.Cluster, check.Message)
		}
		if timeout := wave.Timeout.Duration; timeout > 0 && timeout < limit.CheckSilenceTime {
			patience += ", or " + timeout.String() + " past the soak,"
		}
		return fmt.Sprintf("Wave %s waits for an answer to check %s%s; a cluster that gives none for %s has failed", wave.Name, check.Name, example, patience)
	}
	if progress.soakEnd(wave).Before(progress.HealthySince.Add(wave.Soak.Duration)) || wave.Soak.Duration == 0 {
		return fmt.Sprintf("Wave %s is healthy, and passes once its checks have", wave.Name)
	}
	return fmt.Sprintf("Wave %s is healthy and soaks for %s, with its checks asked every %s", wave.Name, wave.Soak.Duration, limit.CheckInterval)
}
