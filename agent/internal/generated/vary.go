package generated

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render"
)

const (
	// redraws is how often a call with a short answer is made again before it counts as unused.
	redraws = 24
	// clockShift changes every part of a date and a time.
	clockShift = ((400*24+1)*60+1)*time.Minute + time.Second + 111111111
)

// vary finds where calls land by what changes with their answers.
func (t *Trace) vary(ctx context.Context, calls []*call) error {
	origins := map[string]bool{}
	for _, c := range t.calls {
		origins[c.Origin] = origins[c.Origin] || c.isData()
	}
	// A chart that looks its passwords up often draws them all the same, as defaults. One render rules those out.
	mayBeUnused := func(c *call) bool { return !origins[c.Origin] && len(c.spans) == 0 && !c.isShort() }
	if unused := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !mayBeUnused(c) }); len(unused) > 1 {
		if other, err := t.redraw(ctx, unused...); err == nil && len(t.changes(other, "")) == 0 {
			calls = slices.DeleteFunc(calls, mayBeUnused)
		}
	}
	if len(calls) > limit.TracedDraws {
		return fmt.Errorf("the chart has more than the limit of %d random values that no Secret or ConfigMap shows as they are", limit.TracedDraws)
	}
	for _, batch := range batches(calls, origins) {
		if err := t.varyBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// batches puts together the calls that one inclusion of a template repeats, as they land in one checksum. Each other
// call is alone. Origins are those of the calls that make data.
func batches(calls []*call, origins map[string]bool) (batches [][]*call) {
	file := func(id string) string { return id[:strings.LastIndex(id, "#")] }
	var last *call
	for _, c := range calls {
		if !origins[c.Origin] {
			last, batches = nil, append(batches, []*call{c})
			continue
		}
		if last == nil || file(last.ID) != file(c.ID) || file(last.Origin) != file(c.Origin) {
			batches = append(batches, nil)
		}
		last, batches[len(batches)-1] = c, append(batches[len(batches)-1], c)
	}
	return batches
}

// varyBatch tries a short answer several times, as another may well come to the same.
func (t *Trace) varyBatch(ctx context.Context, batch []*call) error {
	for range redraws {
		other, err := t.redraw(ctx, batch...)
		if err != nil {
			return err
		}
		changes := t.changes(other, partsOf(batch[0].Draw)[whole])
		for _, c := range batch {
			t.add(c, changes)
		}
		if len(changes) > 0 || !batch[0].isShort() {
			break
		}
	}
	return nil
}

func (c *call) isShort() bool { return !isClock(c.Function) && len(c.Answer) < len(`"1234"`) }

// redraw renders with other answers to some calls.
func (t *Trace) redraw(ctx context.Context, calls ...*call) (*render.Result, error) {
	answers := answersOf(t.probe.Draws)
	for _, c := range calls {
		delete(answers, c.ID)
		if c.Function == "now" {
			var now time.Time
			_ = json.Unmarshal(c.Answer, &now) // The render encoded it.
			answers[c.ID] = []render.Draw{{Function: c.Function, Answer: encode(now.Add(clockShift))}}
		}
	}
	return t.render(ctx, answers)
}

func answersOf(draws []render.Draw) render.Answers {
	answers := make(render.Answers, len(draws))
	for _, draw := range draws {
		answers[draw.ID] = []render.Draw{draw}
	}
	return answers
}

// changes returns where another render differs from the probe, in which a call gave that answer.
func (t *Trace) changes(other *render.Result, answer string) (spans []span) {
	objects := objectsOf(other)
	for i := range min(len(objects), len(t.objects)) {
		if len(objects) != len(t.objects) && objects[i].Key() != t.objects[i].Key() {
			continue
		}
		for path, changed := range objects[i].fields() {
			text, found := t.views[i][path]
			switch {
			case !found || text == changed:
			case t.hasPEM(i, path):
				spans = append(spans, span{object: i, path: path, extent: extent{0, len(text)}})
			default:
				for _, s := range differences(text, changed, answer) {
					s.object, s.path = i, path
					spans = append(spans, s)
				}
			}
		}
	}
	return spans
}

func (t *Trace) hasPEM(object int, path string) bool {
	return strings.Contains(t.views[object][path], pemStart) || strings.Contains(t.views[object][path+decodedView], pemStart)
}
