// Package appspec defines the unit that travels from the principal to an agent: one resolved app, and the
// digests of the files that it needs. Its encoding is part of the protocol and of an agent's stored state.
package appspec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// ErrTooLarge says that an app cannot travel.
var ErrTooLarge = fmt.Errorf("the app, with its values, is over the limit of %d MiB", limit.SpecBytes>>20)

// Spec is all that an agent needs to know of an app. It names no commit, so its digest changes only when
// the app does.
type Spec struct {
	// App has its final values and every default filled in.
	App v1alpha1.App `json:"app"`
	// AppSet is empty for a standalone App.
	AppSet    string `json:"appSet,omitempty"`
	Ephemeral bool   `json:"ephemeral,omitempty"`
	// Permit is nil when everything is permitted.
	Permit *v1alpha1.Permit `json:"permit,omitempty"`
	// KeepOnRemoval leaves the objects in place when the whole app is removed, though it prunes while it exists.
	KeepOnRemoval bool `json:"keepOnRemoval,omitempty"`
	// Exclusive fails the app, before anything is applied, if another app has one of its objects.
	Exclusive bool `json:"exclusive,omitempty" level:"2"`
	// NamespaceMetadata, if set, is put on the destination namespace before the app's objects.
	NamespaceMetadata *NamespaceMetadata `json:"namespaceMetadata,omitempty" level:"2"`
	// ArgoCD has each chart rendered as an install at revision 1, and Helm's hooks run as Argo CD's. It is no part of the
	// content ID, so an app that gains or loses only this keeps its release.
	ArgoCD bool `json:"argoCD,omitempty" level:"2"`
	// ReadsDocuments says that the principal reads those of Argo CD's documents that the app renders, so that none is applied.
	ReadsDocuments bool `json:"readsDocuments,omitempty" level:"2"`
	// Offered stands for the app's document, where a manual app of apps gave it. What comes with a new one waits for a person.
	Offered string `json:"offered,omitempty" level:"2"`
	// KeysOf is the Project or AppProject whose keys open the app's encrypted files. It is empty for an app that has no such
	// project, or no such files.
	KeysOf string `json:"keysOf,omitempty" level:"2"`
	// ServiceAccount, if set, is who reads and writes the cluster for the app, in the agent's place.
	ServiceAccount *v1alpha1.ServiceAccount `json:"serviceAccount,omitempty" level:"2"`
	// Isolated says that a Project binds the app. It then takes no object of another project's app, and is kept out of
	// the agent's namespace whatever its permit.
	Isolated bool `json:"isolated,omitempty" level:"2"`
	// Sources has an entry for each of App.Spec.AllSources.
	Sources []Source `json:"sources"`
}

// NamespaceMetadata is what an app wants of a namespace that may have other labels and annotations too.
type NamespaceMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Encode returns the bytes whose digest names the spec. Equal specs give equal bytes.
func (s *Spec) Encode() ([]byte, error) { return json.Marshal(s) }

// Decode reads what Encode wrote. It refuses a field that this build does not know, which may be a restriction.
func Decode(data []byte) (*Spec, error) {
	spec := new(Spec)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(spec); err != nil {
		return nil, fmt.Errorf("this version cannot read the app's spec (%w): upgrade the agent", err)
	}
	return spec, nil
}

// DifferOnlyInAppSet reports whether two encoded specs are the same but for the name of their AppSet. It does not
// decode them, since a rollout asks it of every cluster again and again.
func DifferOnlyInAppSet(a, b []byte) bool {
	around := func(encoded []byte) (before, after []byte) {
		// Nothing after the field holds users' keys, and a set's name needs no escape.
		const field = `,"appSet":"`
		at := bytes.LastIndex(encoded, []byte(field))
		if at < 0 {
			return encoded, nil
		}
		_, after, _ = bytes.Cut(encoded[at+len(field):], []byte(`"`))
		return encoded[:at], after
	}
	beforeA, afterA := around(a)
	beforeB, afterB := around(b)
	return bytes.Equal(beforeA, beforeB) && bytes.Equal(afterA, afterB)
}

// ContentID names what the app renders from: its sources with their files and values, and its namespace. It leaves out
// the app's policy, project, labels, AppSet and cluster.
func (s *Spec) ContentID() digest.Digest {
	// What has been encoded or decoded as a spec can be encoded again.
	encoded, _ := json.Marshal(struct {
		Namespace string             `json:"namespace"`
		Sources   []v1alpha1.Source  `json:"sources"`
		Files     []Source           `json:"files"`
		Metadata  *NamespaceMetadata `json:"namespaceMetadata,omitempty"`
	}{s.App.Spec.Destination.Namespace, s.App.Spec.AllSources(), s.Sources, s.NamespaceMetadata})
	return digest.Of(encoded)
}

// Bundles returns the digest of every bundle that the app needs, each once.
func (s *Spec) Bundles() []digest.Digest {
	var all []digest.Digest
	add := func(bundles []digest.Digest) {
		for _, bundle := range bundles {
			if !slices.Contains(all, bundle) {
				all = append(all, bundle)
			}
		}
	}
	for _, source := range s.Sources {
		add(source.Bundles)
		for _, chart := range source.Charts {
			add(chart.Bundles())
		}
	}
	return all
}
