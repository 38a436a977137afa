package template

import (
	"fmt"
	"strings"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// ErrTooLarge says that a template made more than the limit allows.
var ErrTooLarge = fmt.Errorf("the template's output is over the limit of %d MiB", limit.TemplateOutputBytes>>20)

// emptyMark stands in a path for a value that was empty, until the path is whole. No real path has it.
const emptyMark = "\x00"

// output collects the text of one string, up to the limit.
type output struct {
	text strings.Builder
	use  Use
	// emptyKey is the last expression that gave nothing to a path.
	emptyKey string
}

// format returns the text that stands for the value of an expression.
func (o *output) format(expression string, value any) (string, error) {
	if value == nil {
		return "", fmt.Errorf("%q is null, which has no text; give it a value or a default", expression)
	}
	text := values.Text(value)
	if text == "" && o.use == Path {
		o.emptyKey = expression
		return emptyMark, nil
	}
	return text, nil
}

func (o *output) add(pieces ...string) error {
	for _, piece := range pieces {
		if o.text.Len()+len(piece) > limit.TemplateOutputBytes {
			return ErrTooLarge
		}
		o.text.WriteString(piece)
	}
	return nil
}

func (o *output) Write(piece []byte) (int, error) { return len(piece), o.add(string(piece)) }

func (o *output) finish() (any, error) {
	text := o.text.String()
	if o.emptyKey == "" {
		return text, nil
	}
	path := strings.ReplaceAll(text, emptyMark, "")
	for segment := range strings.SplitSeq(text, "/") {
		if segment != "" && strings.Trim(segment, emptyMark) == "" {
			return nil, fmt.Errorf("%q is empty, which leaves an empty segment in the path %q", o.emptyKey, path)
		}
	}
	return path, nil
}
