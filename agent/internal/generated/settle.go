package generated

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// Settled is a render with the values that it is to have.
type Settled struct {
	*render.Result
	Record Record
	// Recertified has the Secrets and ConfigMaps that hold a new certificate.
	Recertified map[manifest.Key]bool
}

// settling is the state of one Settle.
type settling struct {
	*Trace
	Past
	// values has what calls are to be answered with, and recovered says which of them were read out of objects.
	values    map[*call]*Value
	recovered map[*call]bool
	// taken has the record's marks that calls have taken the values of.
	taken    map[*Mark]bool
	earliers map[int]earlier
}

// Settle renders with the values of the past. For a chart that does not vary, it gives the same objects each time.
func (t *Trace) Settle(ctx context.Context, past Past, now time.Time) (*Settled, error) {
	s := &settling{
		Trace: t, Past: past,
		values: map[*call]*Value{}, recovered: map[*call]bool{}, taken: map[*Mark]bool{}, earliers: map[int]earlier{},
	}
	settled := &Settled{Result: t.probe, Recertified: map[manifest.Key]bool{}}
	if t.Varies() {
		s.recall(false)
		err := s.recover(ctx)
		if err != nil {
			return nil, err
		}
		s.recall(true)
		if err := s.dropCertificates(ctx, now); err != nil {
			return nil, err
		}
		if settled.Result, err = s.renderWithValues(ctx); err != nil {
			return nil, err
		}
		s.record(settled)
		if err := s.keepChecksums(ctx, settled); err != nil {
			return nil, err
		}
	}
	if err := s.keepReadBackChecksums(ctx, settled); err != nil {
		return nil, err
	}
	settled.Record.Values = append(settled.Record.Values, s.dormant()...)
	settled.Record.Complete = true
	return settled, nil
}

// open returns the calls that are to have an earlier value, and have none yet.
func (s *settling) open() []*call {
	return slices.DeleteFunc(slices.Clone(s.calls), func(c *call) bool {
		return c.twin != nil || s.values[c] != nil || !s.Again && !c.isKept()
	})
}

func (s *settling) renderWithValues(ctx context.Context) (*render.Result, error) {
	result, err := s.render(ctx, s.answers())
	if err != nil {
		if !IsChartsError(err) {
			return nil, err
		}
		// A recovered CA mostly has no key. If it must sign again, it is remade with all that it signed.
		known := len(s.values)
		for c, value := range s.values {
			if pair := certificateOf(value.Answer); strings.HasPrefix(c.Function, "genCA") && (pair.Cert == "" || pair.Key == "") {
				delete(s.values, c)
			}
		}
		if len(s.values) == known {
			return nil, err
		}
		if result, err = s.render(ctx, s.answers()); err != nil {
			return nil, err
		}
	}

	// A call that had to draw anew has left its twins behind.
	answers, behind := answersOf(result.Draws), false
	for _, c := range s.calls {
		if c.twin == nil || answers[c.ID] == nil || answers[c.twin.ID] == nil {
			continue
		}
		behind = behind || !bytes.Equal(answers[c.ID][0].Answer, answers[c.twin.ID][0].Answer)
		answers[c.ID] = slices.Concat(answers[c.twin.ID], answers[c.ID])
	}
	if behind {
		return s.render(ctx, answers)
	}
	return result, nil
}

// answers offers each call its earlier value, and then the probe's.
func (s *settling) answers() render.Answers {
	answers := answersOf(s.probe.Draws)
	for c, value := range s.values {
		earlier := render.Draw{Function: c.Function, Args: value.Args, Answer: value.Answer}
		if isText(c.Function) || c.Function == "randInt" {
			earlier.Args = digest.Digest{}
		}
		answers[c.ID] = []render.Draw{earlier, c.Draw}
	}
	for _, c := range s.calls {
		if c.twin != nil {
			answers[c.ID] = slices.Concat(answers[c.twin.ID], answers[c.ID])
		}
	}
	return answers
}

// record notes the values of the render, and carries out their swaps.
func (s *settling) record(settled *Settled) {
	objects, drawn := objectsOf(settled.Result), answersOf(settled.Draws)
	for _, c := range s.calls {
		if c.twin != nil || len(c.spans) == 0 || drawn[c.ID] == nil {
			continue
		}
		draw := drawn[c.ID][0]
		value := Value{Function: draw.Function, Args: draw.Args, Answer: draw.Answer, Passing: !c.isKept()}
		for _, at := range c.spans {
			value.Marks = append(value.Marks, at.mark)
		}
		if before := s.values[c]; before != nil && bytes.Equal(before.Answer, draw.Answer) {
			value.Swaps = before.Swaps
		} else if delete(s.recovered, c); isCertificate(c.Function) {
			s.noteHolders(c, settled.Recertified)
		}
		if len(objects) == len(s.objects) {
			c.swap(objects, value.Swaps)
		}
		if c.isKept() && isCertificate(c.Function) {
			settled.Record.renewBy(certificateOf(draw.Answer))
		}
		settled.Record.Values = append(settled.Record.Values, value)
	}
}

// swap puts earlier text in the fields where the call lands.
func (c *call) swap(objects []Object, swaps []Swap) {
	for i, at := range c.spans {
		if len(swaps) == 0 || slices.ContainsFunc(c.spans[:i], func(done span) bool { return done.object == at.object && done.path == at.path }) {
			continue
		}
		objects[at.object].edit(func(path, text string) string {
			if path != at.path {
				return text
			}
			for _, swap := range swaps {
				text = swap.in(text)
			}
			return text
		})
	}
}

// in carries out a swap. Short text is replaced only as a word of its own.
func (s Swap) in(text string) string {
	if len(s.Rendered) == 0 {
		return text
	}
	for _, at := range slices.Backward(occurrences(text, string(s.Rendered))) {
		if len(s.Rendered) >= distinctLength || at == at.widened(text) {
			text = text[:at.start] + string(s.Applied) + text[at.end:]
		}
	}
	return text
}
