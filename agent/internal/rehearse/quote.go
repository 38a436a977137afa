package rehearse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/agent/internal/kinds"
	"github.com/hubward/hubward/agent/internal/plan"
	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/mask"
)

// shortestLive keeps words such as "Always" and "TCP" in the server's reasons.
const shortestLive = 8

// wholeValue is a structure that the server prints between a field and the reason.
var wholeValue = regexp.MustCompile(`Invalid value: [\w.&]*\{.*?\}: `)

// quoter gives the server's words about a blind manifest. The server merges that with the live object and may quote
// both, but the content has no say in how it spells a live value, so masking those is enough.
type quoter struct {
	// gistOnly says that the values which the words may have are not all known, or are a sensitive app's.
	gistOnly bool
	exists   bool
	live     mask.Secrets
	object   *unstructured.Unstructured
	secrets  []*unstructured.Unstructured
}

// quoter reads the live object. Blind is nil for a deletion.
func (r *rehearsal) quoter(ctx context.Context, a *app, step *plan.Step, blind *state.Object) *quoter {
	live, err := r.get(ctx, step)
	q := r.quoterWith(a, step, blind, live)
	q.gistOnly = q.gistOnly || err != nil
	return q
}

// quoterWith takes the live object apart. That is nil if there is none.
func (r *rehearsal) quoterWith(a *app, step *plan.Step, blind *state.Object, live *unstructured.Unstructured) *quoter {
	q := &quoter{exists: live != nil, object: &unstructured.Unstructured{}}
	q.gistOnly = blind != nil && blind.Manifest == nil && step.Action != plan.CreateNamespace
	var sent []byte
	if blind != nil && blind.Manifest != nil {
		sent = blind.Manifest
		q.object, _ = blind.Decode() // It was encoded here.
		for _, object := range objectsOf(a.candidate) {
			if object = a.candidate.Blind(object); object.Is(state.SecretKind) && object.Manifest != nil {
				secret, _ := object.Decode()
				q.secrets = append(q.secrets, secret)
			}
		}
	}
	if live != nil {
		r.locked(func() {
			q.gistOnly = q.gistOnly || step.Object.Is(state.SecretKind) || r.fork.Withholds(step.Object.Key())
		})
		for _, secret := range mask.Find(live.Object) {
			q.maskIfUnsent(secret, sent)
		}
		annotations, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "annotations")
		live.Object["metadata"] = annotations
		q.maskUnsent(live.Object, sent)
	}
	return q
}

// maskUnsent leaves what the manifest has too, or masking would tell a right guess from a wrong one.
func (q *quoter) maskUnsent(value any, sent []byte) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			q.maskUnsent(member, sent)
		}
	case []any:
		for _, item := range value {
			q.maskUnsent(item, sent)
		}
	case string:
		if len(value) >= shortestLive {
			q.maskIfUnsent(value, sent)
		}
	}
}

func (q *quoter) maskIfUnsent(value string, sent []byte) {
	encoded, _ := json.Marshal(value)
	if inner := encoded[1 : len(encoded)-1]; !bytes.Contains(sent, inner) {
		q.live.Add(value, string(inner))
	}
}

func (q *quoter) refusal(err error) string {
	if errors.Is(err, kinds.ErrUnserved) {
		return strings.TrimSuffix(err.Error(), ": "+kinds.ErrUnserved.Error())
	} else if q.gistOnly {
		return apply.Withhold(err).Error()
	}
	text := err.Error()
	if q.exists && !deniedByAdmission.MatchString(text) {
		// Further lines are a diff from the live object, which may have its values in pieces.
		text, _, _ = strings.Cut(text, "\n")
	}
	return q.masked(text)
}

func (q *quoter) warning(text string) string {
	if q.gistOnly {
		return withheldWarning
	}
	return q.masked(text)
}

const withheldWarning = "the API server warns of it; the text is withheld, as it may quote what is on the cluster"

func (q *quoter) masked(text string) string {
	text = wholeValue.ReplaceAllString(q.live.Text(text), "Invalid value: ")
	return apply.MaskRefusal(errors.New(text), q.object, q.secrets...).Error()
}
