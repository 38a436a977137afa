package plan

import (
	"fmt"
	"slices"

	"github.com/hubward/hubward/agent/internal/model"
	"github.com/hubward/hubward/agent/internal/state"
)

// keepVolumes retains each PersistentVolume whose claim stays, whoever made that claim.
func (in input) keepVolumes(removals []*removal) (steps []Step) {
	for _, r := range removals {
		var waiting []*candidate
		for _, c := range r.candidates {
			if c.Terminating {
				continue
			}
			claims, finding := in.claimsOn(r.app, &c.object)
			steps = append(steps, finding...)
			for _, claim := range claims {
				switch other, taker := takerOf(claim, removals); other {
				case nil:
					steps = append(steps, note(r.app, fmt.Sprintf("%s stays with its claim", c.object.Ref), func() {
						c.entry.Prune, r.app.Unsaved = state.PruneNever, true
					})...)
				case r:
					c.goesWith = append(c.goesWith, taker)
				default:
					r.stop(wait(r.app, fmt.Sprintf("%s stays until app %s has deleted %s", c.object.Ref, other.app.Name, taker), in.now.Add(recheckAfter)))
					waiting = append(waiting, c)
				}
			}
		}
		r.candidates = slices.DeleteFunc(r.candidates, func(c *candidate) bool { return slices.Contains(waiting, c) })
	}
	return steps
}

// takerOf returns the candidate whose deletion takes a claim away, which is the claim or its namespace, and its removal.
func takerOf(claim state.Ref, removals []*removal) (*removal, state.Ref) {
	for _, taker := range []state.Ref{claim, state.NamespaceRef(claim.Namespace)} {
		for _, r := range removals {
			if slices.ContainsFunc(r.candidates, func(c *candidate) bool { return c.object.Key() == taker.Key() }) {
				return r, taker
			}
		}
	}
	return nil, state.Ref{}
}

// claimsOn returns the claims that use an object, if it is a PersistentVolume.
func (in input) claimsOn(a *model.App, object *state.Object) ([]state.Ref, []Step) {
	if claims, known := in.claims[object.Name]; !object.Is(state.VolumeKind) {
		return nil, nil
	} else if known {
		return claims, nil
	}
	return nil, in.try(Step{Action: FindClaims, App: a, Object: object, Reason: "a claim may use it"})
}

// findVolumes notes which candidates own or hold a PersistentVolumeClaim.
func (in input) findVolumes(removals []*removal) (steps []Step) {
	for _, r := range removals {
		for _, c := range r.candidates {
			if r.policy.Ephemeral || c.Terminating {
				continue
			}
			data, finding := in.ownedVolume(r.app, &c.object, c.Reading, removals)
			if steps = append(steps, finding...); data != "" {
				c.data = fmt.Sprintf("%s %s", c.object.Ref, data)
			}
		}
	}
	return steps
}

// ownedVolume says which PersistentVolumeClaim would go with an object, if any.
func (in input) ownedVolume(a *model.App, object *state.Object, reading Reading, removals []*removal) (string, []Step) {
	volumes, known := in.volumes[object.Namespace]
	if !known {
		return "", in.try(Step{Action: FindVolumes, App: a, Object: object, Reason: "deleting it might delete a volume"})
	}
	switch data := volumes.Of(reading.UID); {
	case data != "":
		return data, nil
	case reading.DeletesClaims:
		return "is set to delete its PersistentVolumeClaims with it", nil
	case object.Is(state.NamespaceKind):
		return heldClaims(volumes.In(object.Name), removals), nil
	case object.Is(state.CRDKind):
		for kind, claim := range volumes.ByKind() {
			if in.Live.Definition(kind) == object.Name {
				return fmt.Sprintf("defines a %s that owns PersistentVolumeClaim %s", kind.Kind, claim), nil
			}
		}
	}
	return "", nil
}

// heldClaims names those of a Namespace's claims that are no candidates themselves, as the end of a sentence about it.
func heldClaims(claims []state.Ref, removals []*removal) string {
	staying := slices.DeleteFunc(slices.Clone(claims), func(claim state.Ref) bool {
		_, taker := takerOf(claim, removals)
		return taker.Key() == claim.Key()
	})
	switch len(staying) {
	case 0:
		return ""
	case 1:
		return "holds " + staying[0].String()
	}
	return fmt.Sprintf("holds %s and %d more", staying[0], len(staying)-1)
}

// dataAtStake says which claim would lose its data with an object that its own app deletes, if any.
func (in input) dataAtStake(a *model.App, object *state.Object, reading Reading) (string, []Step) {
	switch claims, steps := in.claimsOn(a, object); {
	case steps != nil:
		return "", steps
	case len(claims) > 0 && claims[0].Name == "":
		return "might be the volume of a PersistentVolumeClaim, and the agent may not list them", nil
	case len(claims) > 0:
		return "is the volume of " + claims[0].String(), nil
	case a.DeletionPolicy().Ephemeral:
		return "", nil
	}
	return in.ownedVolume(a, object, reading, nil)
}
