package generated

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/render"
)

// distinctLength is that from which random text is not met by chance.
const distinctLength = 8

// Renderer renders one content, each time against the same cluster.
type Renderer func(context.Context, render.Answers) (*render.Result, error)

// Trace knows where each of a chart's draws lands.
type Trace struct {
	render Renderer
	// probe is a render with new values. It has the objects, their views and the calls.
	probe   *render.Result
	objects []Object
	views   []map[string]string
	calls   []*call
}

// call is a draw of the probe.
type call struct {
	render.Draw
	spans []span
	role  role
	// twin is the call that this one repeats for a checksum.
	twin *call
}

func (c *call) isData() bool { return c.role == inSecret || c.role == inConfigMap }

// isKept reports whether the value outlasts its release. The time does only as data.
func (c *call) isKept() bool {
	return c.isData() || c.role == inSpec && !isClock(c.Function)
}

// NewTrace renders once, and once more for each draw that a search of the data does not find.
func NewTrace(ctx context.Context, renderer Renderer) (*Trace, error) {
	probe, err := renderer(ctx, nil)
	if err != nil {
		return nil, err
	}
	t := &Trace{render: renderer, probe: probe}
	if !t.Varies() {
		return t, nil
	}
	t.objects = objectsOf(probe)
	for _, object := range t.objects {
		t.views = append(t.views, object.views())
	}
	var unseen []*call
	for _, draw := range probe.Draws {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c := &call{Draw: draw}
		t.calls = append(t.calls, c)
		if t.add(c, t.search(draw)); !c.isData() {
			unseen = append(unseen, c)
		}
	}
	if err := t.vary(ctx, unseen); err != nil {
		return nil, err
	}
	t.align()
	t.describe()
	t.pairTwins()
	return t, nil
}

// Varies reports whether the chart draws at all.
func (t *Trace) Varies() bool { return len(t.probe.Draws) > 0 }

// Holders returns the objects that have generated data.
func (t *Trace) Holders() map[manifest.Key]bool {
	holders := map[manifest.Key]bool{}
	for _, c := range t.calls {
		t.noteHolders(c, holders)
	}
	return holders
}

func (t *Trace) noteHolders(c *call, holders map[manifest.Key]bool) {
	for _, s := range c.spans {
		if object := t.objects[s.object]; c.isKept() && object.holdsData() {
			holders[object.Key()] = true
		}
	}
}

func (t *Trace) add(c *call, spans []span) {
	for _, s := range spans {
		if slices.ContainsFunc(c.spans, s.overlaps) {
			continue
		}
		if s.role = t.objects[s.object].roleOf(s.path); s.role == inChecksum && s.part != derived {
			s.role = inPassing
		}
		c.spans, c.role = append(c.spans, s), max(c.role, s.role)
	}
	slices.SortFunc(c.spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(b.role, a.role), cmp.Compare(a.object, b.object), cmp.Compare(a.path, b.path), cmp.Compare(a.start, b.start))
	})
}

// search finds where the objects show an answer as it is.
func (t *Trace) search(draw render.Draw) (spans []span) {
	for part, answer := range partsOf(draw) {
		if len(answer) < distinctLength {
			continue
		}
		for i, views := range t.views {
			for path, text := range views {
				for _, at := range occurrences(text, answer) {
					spans = append(spans, span{object: i, path: path, extent: at, part: part})
				}
			}
		}
	}
	return spans
}

// align has a call that went into another's answer land where that one does. What changed with it was partly chance.
func (t *Trace) align() {
	var shown []span
	for _, c := range t.calls {
		shown = append(shown, slices.DeleteFunc(slices.Clone(c.spans), span.mayBeChance)...)
	}
	for _, c := range t.calls {
		for i, s := range c.spans {
			if !s.mayBeChance() {
				continue
			}
			if other := slices.IndexFunc(shown, s.overlaps); other >= 0 {
				c.spans[i].extent, c.spans[i].part = shown[other].extent, derived
			}
		}
		c.spans = slices.Compact(c.spans)
	}
}

// describe gives each span its mark.
func (t *Trace) describe() {
	blanked := make([]map[string][]byte, len(t.objects))
	for _, c := range t.calls {
		for _, s := range c.spans {
			if blanked[s.object] == nil {
				blanked[s.object] = map[string][]byte{}
			}
			if blanked[s.object][s.path] == nil {
				blanked[s.object][s.path] = []byte(t.views[s.object][s.path])
			}
			clear(blanked[s.object][s.path][s.start:s.end])
		}
	}
	for _, c := range t.calls {
		for i := range c.spans {
			s := &c.spans[i]
			key := t.objects[s.object].Key()
			if name := blanked[s.object][namePath]; name != nil {
				key.Name = blanks.ReplaceAllString(string(name), "*")
			}
			s.name, s.mark = key.Name, markAt(string(blanked[s.object][s.path]), s.extent)
			s.mark.Place = Place{fmt.Sprintf("%s %s/%s", key.GroupKind(), key.Namespace, key.Name), s.path}
			if t.objects[s.object].Hook {
				s.mark.Object += " (hook)"
			}
		}
	}
}
