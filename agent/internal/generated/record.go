// Package generated keeps what a chart's random functions gave from one release to the next.
//
// A value is known by where it lands, never by which call made it, so a chart may add, reorder and move its calls. A
// Trace finds those places in a render with throwaway values. Settle then answers each call with what its place had:
// from the Record or, lacking one, read out of the earlier objects. As the chart itself is given the value, all that it
// makes from it agrees.
package generated

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render"
)

// Record is what a release generated. It is secret, and its JSON form is a stored format. Release 1 stored none.
type Record struct {
	// Complete says that whatever else the release's objects hold was not generated, but for those in ReadBack, which
	// the chart looked up.
	Complete bool     `json:"complete,omitempty"`
	ReadBack []string `json:"readBack,omitempty"`
	Values   []Value  `json:"values,omitempty"`
	// Checksums has those that were made from values which are lost, and stay while their data does.
	Checksums []Checksum `json:"checksums,omitempty"`
	// RenewAt is when the first certificate nears expiry.
	RenewAt time.Time `json:"renewAt,omitzero"`
}

// IsDue reports whether a certificate is to be remade.
func (r Record) IsDue(now time.Time) bool { return !r.RenewAt.IsZero() && !now.Before(r.RenewAt) }

// Value is the answer to one call, and where it landed.
type Value struct {
	Function string          `json:"function"`
	Args     digest.Digest   `json:"args,omitzero"`
	Answer   json.RawMessage `json:"answer"`
	Marks    []Mark          `json:"marks"`
	// Swaps are for a value that could not be read out of the earlier objects, as when they have only its hash.
	Swaps []Swap `json:"swaps,omitempty"`
	// Passing says that the value is new with each release, and Dormant that the app no longer uses it.
	Passing bool `json:"passing,omitempty"`
	Dormant bool `json:"dormant,omitempty"`
}

// Place is a field of an object. The random part of a name is an asterisk.
type Place struct {
	Object string `json:"object"`
	Path   string `json:"path"`
}

// Mark is a place with the text around a value, which tells apart several in one file.
type Mark struct {
	Place
	Lead  string `json:"lead,omitempty"`
	Trail string `json:"trail,omitempty"`
}

// Swap has the earlier text to apply in place of what the chart renders.
type Swap struct {
	Rendered []byte `json:"rendered"`
	Applied  []byte `json:"applied"`
}

// Checksum is a swap of a whole field.
type Checksum struct {
	Place
	Swap
}

// Secrets returns the texts of a draw's answer.
func Secrets(draw render.Draw) []string {
	var texts []string
	for _, text := range partsOf(draw) {
		if len(text) >= distinctLength {
			texts = append(texts, text)
		}
	}
	return texts
}

// part is a piece of an answer that an object may show.
type part int

const (
	// derived stands for text that was made from an answer, and does not show it.
	derived part = iota
	whole
	certificatePart
	keyPart
)

func partsOf(draw render.Draw) map[part]string {
	var text string
	switch {
	case isCertificate(draw.Function):
		pair := certificateOf(draw.Answer)
		return map[part]string{certificatePart: pair.Cert, keyPart: pair.Key}
	case draw.Function == "now":
		return nil
	case json.Unmarshal(draw.Answer, &text) != nil:
		text = string(draw.Answer)
	}
	return map[part]string{whole: text}
}

func isCertificate(function string) bool {
	return strings.HasPrefix(function, "gen") && function != "genPrivateKey"
}

func isClock(function string) bool { return function == "now" || function == "ago" }

// isText reports whether a function gives random text. A chart may change one such for another, and the value stays.
func isText(function string) bool {
	return slices.Contains([]string{"randAlpha", "randAlphaNum", "randAscii", "randBytes", "randNumeric", "uuidv4"}, function)
}

// encode is for text, numbers, times and certificates, which cannot fail.
func encode(answer any) []byte {
	encoded, _ := json.Marshal(answer)
	return encoded
}

// With returns the record with the values that only another has, as dormant ones.
func (r Record) With(other Record) Record {
	places := map[Place]bool{}
	for _, value := range r.Values {
		for _, mark := range value.Marks {
			places[mark.Place] = true
		}
	}
	r.Values = slices.Clip(r.Values)
	for _, value := range other.Values {
		if !value.Passing && !slices.ContainsFunc(value.Marks, func(mark Mark) bool { return places[mark.Place] }) {
			value.Dormant = true
			r.Values = append(r.Values, value)
		}
	}
	return r
}
