package generated

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/render"
)

var (
	// harmless is text that a template can put anywhere that it could put its own random text.
	harmless = regexp.MustCompile(`^[A-Za-z0-9+/][A-Za-z0-9+/=_.-]*$`)
	number   = regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`)
)

// finding is earlier text that may be what a span had.
type finding struct {
	call *call
	span span
	extent
	text     string
	nearness int
}

// recover reads out of the earlier objects the values of the calls that the record does not have.
func (s *settling) recover(ctx context.Context) error {
	var findings []finding
	for _, c := range s.open() {
		for _, at := range c.spans {
			// A value that lasts is never taken from a place where values do not.
			if c.isKept() && at.role < inSpec {
				continue
			}
			before, err := s.earlierText(ctx, at, c.isKept())
			if err != nil {
				return err
			}
			findings = append(findings, s.find(c, at, before)...)
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.span.role, a.span.role), cmp.Compare(b.nearness, a.nearness))
	})

	chosen := map[*call][]finding{}
	taken := map[Place][]finding{}
	for _, f := range findings {
		place := f.span.mark.Place
		if slices.ContainsFunc(chosen[f.call], func(other finding) bool { return other.span == f.span }) ||
			slices.ContainsFunc(taken[place], func(other finding) bool {
				// One call's answer may be made from another's, and then both are in the same text.
				return other.span.object == f.span.object && other.meets(f.extent) && !other.span.overlaps(f.span)
			}) {
			continue
		}
		chosen[f.call], taken[place] = append(chosen[f.call], f), append(taken[place], f)
	}
	for c, found := range chosen {
		s.values[c], s.recovered[c] = s.valueOf(c, found), true
	}
	return nil
}

// valueOf makes a call's value of what was found for it, the best first.
func (s *settling) valueOf(c *call, found []finding) *Value {
	value := &Value{Function: c.Function}
	shown := map[part]string{}
	for _, f := range slices.Backward(found) {
		shown[f.span.part] = f.text
	}
	switch text := shown[whole]; {
	case isCertificate(c.Function):
		value.Answer = encode(render.Certificate{Cert: shown[certificatePart], Key: shown[keyPart]})
	case c.Function == "randInt" && number.MatchString(text):
		value.Answer = []byte(text)
	case text != "" && c.Function != "randInt" && (!isText(c.Function) || c.Function == "randAscii" || harmless.MatchString(text)):
		value.Answer = encode(text)
	default:
		value.Args, value.Answer = c.Args, c.Answer
		for _, f := range found {
			if !s.hasPEM(f.span.object, f.span.path) || f.span.part != derived {
				value.Swaps = append(value.Swaps, Swap{[]byte(s.textOf(f.span)), []byte(f.text)})
			}
		}
	}
	return value
}

func (t *Trace) textOf(at span) string { return t.views[at.object][at.path][at.start:at.end] }

// find returns the pieces of a field's earlier text that may be what a span had.
func (t *Trace) find(c *call, at span, before string) (findings []finding) {
	rendered, now := t.textOf(at), t.views[at.object][at.path]
	add := func(piece extent, text string) {
		// What the chart still renders was not random.
		if text != "" && (len(text) < distinctLength || !strings.Contains(now, before[piece.start:piece.end])) {
			findings = append(findings, finding{c, at, piece, text, at.mark.nearness(markAt(before, piece))})
		}
	}
	switch {
	case strings.HasPrefix(rendered, pemStart):
		for _, block := range pemBlocks(before) {
			if text := plainPEM(before[block.start:block.end]); isCertificatePEM(text) == isCertificatePEM(rendered) {
				add(block, text)
			}
		}
	case len(rendered) == len(now):
		add(extent{0, len(before)}, before)
	default:
		for start := range len(before) {
			if piece, found := pieceAt(before, start, at.mark, rendered); found {
				add(piece, before[piece.start:piece.end])
			}
		}
	}
	return findings
}

func isCertificatePEM(block string) bool { return strings.HasPrefix(block, pemStart+"CERTIFICATE") }

// pieceAt returns the value that begins at an offset, if the text there looks like a mark's: it has the same length
// between the same delimiters, or it is on a line that begins alike.
func pieceAt(text string, start int, mark Mark, rendered string) (extent, bool) {
	piece := extent{start, min(start+len(rendered), len(text))}
	around := markAt(text, piece)
	opens, closes := sharedSuffix(mark.Lead, around.Lead) > 0, sharedPrefix(mark.Trail, around.Trail) > 0
	value := text[piece.start:piece.end]
	sameLine := mark.nearness(around) >= sameLineStart
	if len(value) == len(rendered) && !strings.Contains(value, "\n") {
		alike := len(value) >= distinctLength && !strings.Contains(value, " ") && harmless.MatchString(value) == harmless.MatchString(rendered)
		if sameLine && closes || alike && (opens && closes || piece == piece.widened(text) && harmless.MatchString(value)) {
			return piece, true
		}
	}
	if !sameLine || strings.HasSuffix(mark.Lead, "\n") && start > 0 {
		return piece, false
	}
	line, _, _ := strings.Cut(text[start:], "\n")
	length := strings.IndexByte(line+"\n", mark.Trail[0])
	return extent{start, start + length}, length > 0
}
