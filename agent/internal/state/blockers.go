package state

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// Blockers are the names of the admission webhook, or of the policy and its binding, that refuse the state's Secrets.
type Blockers []string

// The API server gives these names only in its message.
var admissionRefusal = regexp.MustCompile(`failed calling webhook "([^"]+)"|admission webhook "([^"]+)" denied|[pP]olicy ['"]([^'"]+)['"](?: with binding '([^']+)')? denied request`)

// BlockersIn returns those that an error, which may be nil, names.
func BlockersIn(err error) Blockers {
	if err == nil {
		return nil
	}
	match := admissionRefusal.FindStringSubmatch(err.Error())
	if match == nil {
		return nil
	}
	return slices.DeleteFunc(match[1:], func(name string) bool { return name == "" })
}

// Blockers returns what has refused the last write, or nil if that was not admission.
func (s *Store) Blockers() Blockers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blockers
}

// ConfiguresAdmission reports whether the object is of a kind that can block writes. No webhook or policy can block those.
func (r Ref) ConfiguresAdmission() bool { return r.Group == admissionv1.GroupName }

// MayInclude reports whether an object configures one of the blockers, or might, as its manifest is no longer known.
func (b Blockers) MayInclude(object *Object) bool {
	if b == nil || !object.ConfiguresAdmission() {
		return false
	} else if !strings.HasSuffix(object.Kind, "WebhookConfiguration") {
		return slices.Contains(b, object.Name)
	}
	var configuration admissionv1.ValidatingWebhookConfiguration
	return json.Unmarshal(object.Manifest, &configuration) != nil ||
		slices.ContainsFunc(configuration.Webhooks, func(webhook admissionv1.ValidatingWebhook) bool { return slices.Contains(b, webhook.Name) })
}
