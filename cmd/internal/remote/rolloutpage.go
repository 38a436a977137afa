package remote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const barWidth = 24

func drawRollout(p *page, rollout v1alpha1.RolloutStatus) {
	commits := "commit " + cmp.Or(shortCommit(rollout.Commit), "unknown")
	if rollout.Phase != v1alpha1.RolloutComplete && rollout.CompletedCommit != "" {
		commits += ", from " + shortCommit(rollout.CompletedCommit)
	}
	if rollout.Phase != v1alpha1.RolloutComplete && rollout.State != "" {
		commits += ", state " + oneLine(rollout.State)
	}
	p.line("%s  %s  %s", p.Bold(oneLine(rollout.AppSet)), p.phase(rollout.Phase), p.Dim(commits))

	var rows [][]string
	for _, wave := range rollout.Waves {
		rows = append(rows, []string{
			oneLine(wave.Name), p.bar(wave), fmt.Sprintf("%d/%d healthy", wave.Healthy, wave.Clusters), p.phase(wave.Phase), waveNotes(p, wave),
		})
	}
	p.table("  ", rows)
	drawChecks(p, rollout.Checks)
	if message := messageOf(rollout); message != "" {
		p.line("  %s", message)
	}
	if rollout.Phase == v1alpha1.RolloutHalted {
		drawFailedClusters(p, rollout, len(rollout.Failures))
	}
	drawReturn(p, rollout, len(rollout.NotBack)+len(rollout.Unhealthy))
	drawCause(p, rollout, len(rollout.Failures))
	for _, happened := range rollout.History {
		if happened.By != "" && !happened.At.Before(&rollout.StartedAt) {
			p.line("  %s", p.Dim(fmt.Sprintf("%s  %s, by %s", happened.At.Local().Format(time.TimeOnly), oneLine(happened.Message), oneLine(happened.By))))
		}
	}
}

// drawReturn names, in at most so many lines each, the clusters that an abort has not brought back and those that it left unwell.
func drawReturn(p *page, rollout v1alpha1.RolloutStatus, lines int) {
	if rollout.NotBackCount+rollout.UnhealthyCount == 1 && rollout.Message != "" {
		// The message has it.
		return
	}
	list := func(what string, named []v1alpha1.ClusterFailure, count int) {
		named = named[:min(len(named), lines)]
		for _, one := range named {
			p.line("    %s %s: %s", oneLine(one.Cluster), p.Red("is "+what), oneLine(one.Message))
		}
		if others := count - len(named); others > 0 && len(named) > 0 {
			p.line("    and %s more", cli.Thousands(others))
		} else if others > 0 {
			p.line("    %s", p.Red(cli.Count(others, "cluster")+" "+what))
		}
	}
	list("not back", rollout.NotBack, rollout.NotBackCount)
	list("not healthy", rollout.Unhealthy, rollout.UnhealthyCount)
}

// awaitingWaves returns the rollouts whose next wave waits for a person.
func awaitingWaves(rollouts []v1alpha1.RolloutStatus) []v1alpha1.RolloutStatus {
	return slices.DeleteFunc(slices.Clone(rollouts), func(r v1alpha1.RolloutStatus) bool { return r.Phase != v1alpha1.RolloutAwaitingApproval })
}

// drawAwaitingWaves lists such rollouts, each with the command that approves just what is shown.
func drawAwaitingWaves(p *page, awaiting []v1alpha1.RolloutStatus, lines int) {
	if len(awaiting) == 0 {
		return
	}
	p.heading("Waves that await approval")
	for _, rollout := range awaiting[:min(len(awaiting), lines)] {
		command := "hubward rollout promote " + oneLine(rollout.AppSet)
		if rollout.State != "" {
			command += " --state " + oneLine(rollout.State)
		}
		p.line("  %s, for commit %s: %s", p.Yellow("Wave "+oneLine(rollout.Wave)+" of "+oneLine(rollout.AppSet)), shortCommit(rollout.Commit), command)
	}
	if len(awaiting) > lines {
		p.more(len(awaiting))
	}
}

// bar tells its parts apart by shape as well as colour: healthy, failed, changing, and not yet released.
func (p *page) bar(wave v1alpha1.WaveStatus) string {
	used := 0
	cells := func(clusters int, cell string) string {
		// Rounding up keeps one failure in a thousand visible.
		n := min((clusters*barWidth+wave.Clusters-1)/max(wave.Clusters, 1), barWidth-used)
		used += max(n, 0)
		return strings.Repeat(cell, max(n, 0))
	}
	failed := cells(wave.Failed, "x")
	changing := cells(wave.Released-wave.Healthy-wave.Failed, "-")
	waiting := cells(wave.Clusters-wave.Released, ".")
	return "[" + p.Green(cells(wave.Healthy, "#")) + p.Red(failed) + p.Yellow(changing) + p.Dim(waiting) + strings.Repeat(" ", barWidth-used) + "]"
}

func waveNotes(p *page, wave v1alpha1.WaveStatus) string {
	var notes []string
	if wave.SoakUntil != nil {
		notes = append(notes, "until "+wave.SoakUntil.Local().Format(time.TimeOnly))
	}
	if wave.Failed > 0 {
		notes = append(notes, p.Red(cli.Thousands(wave.Failed)+" failed"))
	}
	if wave.Offline > 0 {
		note := cli.Thousands(wave.Offline) + " offline"
		if len(wave.OfflineClusters) > 0 {
			note += " (" + someOf(wave.OfflineClusters, wave.Offline) + ")"
		}
		notes = append(notes, p.Yellow(note))
	}
	return strings.Join(notes, ", ")
}

func (p *page) phase(phase v1alpha1.RolloutPhase) string {
	switch text := oneLine(string(phase)); phase {
	case v1alpha1.RolloutComplete:
		return p.Green(text)
	case v1alpha1.RolloutHalted, v1alpha1.RolloutAborted:
		return p.Red(text)
	case v1alpha1.RolloutPending:
		return p.Dim(text)
	default:
		return p.Yellow(text)
	}
}
