package resourceproxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// optionsBytes is far more than any deletion's options take.
const optionsBytes = 4 << 10

// deleteOptions sees the body of a deletion or an eviction go by, since that is where clients ask for a dry run of one.
type deleteOptions struct {
	io.ReadCloser
	eviction bool

	mu   sync.Mutex
	seen []byte
}

// watchOptions returns nil for any other request.
func watchOptions(r *http.Request, request apiRequest) *deleteOptions {
	eviction := request.Subresource == "eviction"
	if r.ContentLength == 0 || !eviction && r.Method != http.MethodDelete {
		return nil
	}
	options := &deleteOptions{ReadCloser: r.Body, eviction: eviction}
	r.Body = options
	return options
}

func (o *deleteOptions) Read(p []byte) (int, error) {
	n, err := o.ReadCloser.Read(p)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seen = append(o.seen, p[:min(n, optionsBytes-len(o.seen))]...)
	return n, err
}

// isDryRun is false for nil, and for options that cannot be read.
func (o *deleteOptions) isDryRun() bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	eviction := policyv1.Eviction{DeleteOptions: new(metav1.DeleteOptions)}
	var body interface{ Unmarshal([]byte) error } = eviction.DeleteOptions
	if o.eviction {
		body = &eviction
	}
	var err error
	if wrapped, isProtobuf := bytes.CutPrefix(o.seen, []byte("k8s\x00")); isProtobuf {
		var envelope runtime.Unknown
		if err = envelope.Unmarshal(wrapped); err == nil {
			err = body.Unmarshal(envelope.Raw)
		}
	} else {
		err = json.Unmarshal(o.seen, body)
	}
	return err == nil && eviction.DeleteOptions != nil && len(eviction.DeleteOptions.DryRun) > 0
}
