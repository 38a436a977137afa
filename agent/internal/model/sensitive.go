package model

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/agent/internal/withheld"
	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// withholding is what an app keeps from its status and the log.
type withholding struct {
	// texts are the latest, newest first, one to a subject.
	texts []withheldText
	// cleared says that this process has had the app's entry removed, and has withheld nothing since.
	cleared bool
}

type withheldText struct{ subject, text string }

// IsSensitive reports whether any of the app's objects may have a secret in any field, so that neither they nor what
// others say of them may leave the cluster.
func (a *App) IsSensitive() bool { return a.Policy.Sensitive || a.WasSensitive }

// Public masks what the names in a sensitive app's text give away: a secret that a template has put there, and the hash
// of its content with which Kustomize ends a Secret's name.
func (a *App) Public(text string) string {
	if !a.IsSensitive() {
		return text
	}
	for _, secret := range a.InNames {
		text = strings.ReplaceAll(text, secret, mask.Placeholder)
	}
	return mask.ContentHashes(text)
}

// PublicRef masks each part of a reference to one of the app's objects, as Public does.
func (a *App) PublicRef(object v1alpha1.ObjectRef) v1alpha1.ObjectRef {
	group, version := a.Public(object.Group), a.Public(object.Version)
	if a.Public(object.Group+"/"+object.Version) != group+"/"+version {
		// A secret spans the two.
		group, version = mask.Placeholder, mask.Placeholder
	}
	object.Group, object.Version = group, version
	object.Kind, object.Namespace, object.Name = a.Public(object.Kind), a.Public(object.Namespace), a.Public(object.Name)
	return object
}

func (a *App) noteInNames(secrets []string) {
	a.cluster.LogMask.Add(secrets)
	for _, secret := range secrets {
		if !slices.Contains(a.InNames, secret) {
			a.InNames = append(a.InNames, secret)
		}
	}
}

// Retaining returns the record of one of the app's objects that is left in place.
func (a *App) Retaining(object state.Ref, uid types.UID) state.Retained {
	retained := state.Retained{Ref: object, App: a.Name, UID: uid}
	if a.IsSensitive() {
		retained.Public = a.PublicRef(object.Of(a.Name))
	}
	return retained
}

// Withhold keeps a text on the cluster, and returns its gist with where to find the rest.
func (a *App) Withhold(subject, gist, text string) string {
	w, latest := &a.withholding, withheldText{subject, limit.Clip(text, limit.WithheldTextBytes)}
	if !slices.Contains(w.texts, latest) {
		w.texts = slices.DeleteFunc(w.texts, func(earlier withheldText) bool { return earlier.subject == subject })
		w.texts, w.cleared = slices.Insert(w.texts[:min(len(w.texts), limit.WithheldTexts-1)], 0, latest), false
		var entry strings.Builder
		for _, one := range w.texts {
			fmt.Fprintf(&entry, "%s: %s\n", one.subject, one.text)
		}
		a.cluster.PostWithheld(a.Name, entry.String())
	}
	return fmt.Sprintf("%s (the full text is on the cluster, in Secret %s/%s)", gist, a.cluster.Agent, withheld.SecretName)
}

// keepWithheld keeps the text that an error withholds, if any, and has the error say where.
func (a *App) keepWithheld(subject string, err error) error {
	kept, withholds := errors.AsType[*mask.WithheldError](err)
	if !withholds || kept.Text == "" {
		return err
	}
	return &mask.WithheldError{Gist: a.Withhold(subject, err.Error(), kept.Text), Cause: err}
}

// withheldHealth leaves alone what the agent says by itself of an object that it does not see.
func (a *App) withheldHealth(object state.Ref, seen Observed) health.Verdict {
	verdict := seen.Judgement()
	if verdict != seen.Verdict || verdict.Message == Unseen+runAgain {
		return verdict
	}
	if gist := verdict.Gist(); gist != verdict.Message {
		verdict.Message = a.Withhold("the health of "+object.String(), gist, verdict.Message)
	}
	return verdict
}

// settleSensitive drops the withheld texts of an app that is well, and ends its sensitivity once no such object is left.
func (a *App) settleSensitive() {
	if !a.IsSensitive() {
		return
	}
	if a.Pending == nil && a.Proposal == nil && a.RenderFailure == "" && a.Job == nil && !a.IsBehind() && a.Drifted == "" && !a.Removed &&
		a.Removal.Failure == "" && a.Verdict.Health == v1alpha1.HealthHealthy {
		a.clearWithheld()
	}
	if a.Pending != nil || a.Applied == nil || a.Applied.Sensitive || a.Policy.Sensitive || a.Removed {
		return
	}
	for _, entry := range a.Inventory {
		if entry.Leaving != nil {
			return
		}
	}
	a.clearWithheld()
	a.WasSensitive, a.InNames, a.Unsaved = false, nil, true
}

func (a *App) clearWithheld() {
	if !a.withholding.cleared {
		a.withholding = withholding{cleared: true}
		a.cluster.PostWithheld(a.Name, "")
	}
}

// Salted returns the terms of one of the app's plans. Those of a sensitive app gain one that only this cluster knows, or
// the hub could try passwords against the plan's ID.
func (a *App) Salted(terms []string) []string {
	c := a.cluster
	if !a.IsSensitive() {
		return terms
	} else if c.Position.Salt == "" {
		c.Position.Salt = rand.Text()
		c.Store.SetPosition(c.Position)
	}
	return append(terms, "salt "+c.Position.Salt)
}

// Withholds reports whether an object may have a sensitive app's secrets. One that no app has may be made from such an
// app's object in the same namespace, as a pod is.
func (c *Cluster) Withholds(object manifest.Key) bool {
	var owned, beside bool
	for _, a := range c.Apps {
		if !a.IsSensitive() {
			continue
		}
		for key := range a.keys {
			if key == object {
				return true
			}
			beside = beside || object.Namespace != "" && key.Namespace == object.Namespace
		}
	}
	for key, retained := range c.Retained {
		if retained.Public.Name != "" && key == object {
			return true
		}
		beside = beside || retained.Public.Name != "" && object.Namespace != "" && key.Namespace == object.Namespace
	}
	if !beside {
		return false
	}
	for _, a := range c.Apps {
		for key := range a.keys {
			owned = owned || key == object
		}
	}
	return !owned
}

// keys yields the objects that the app has, is getting or proposes.
func (a *App) keys(yield func(manifest.Key) bool) {
	for key := range a.Inventory {
		if !yield(key) {
			return
		}
	}
	var coming []state.Object
	if a.Proposal != nil {
		coming = a.Proposal.Result.Objects
	} else if a.Pending != nil {
		coming = a.Pending.Objects
	}
	for i := range coming {
		if !yield(coming[i].Key()) {
			return
		}
	}
}

// KeysChanged notes a new keyring, and has the apps try again at once that failed with the Secrets that have changed.
func (c *Cluster) KeysChanged(keyring *v1alpha1.Keyring, secrets []string) {
	c.Keyring = keyring
	for name, a := range c.Apps {
		if a.Job != nil {
			// It may have read the keys just before.
			a.Job.KeysChanged = true
		} else if a.RenderFailure != "" && a.Policy.Sensitive && slices.Contains(secrets, v1alpha1.KeySecretName(a.Policy.KeysOf)) {
			a.RenderRetry.Hurry()
			c.Wake(name)
		}
	}
}
