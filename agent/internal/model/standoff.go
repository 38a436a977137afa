package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/hubward/hubward/agent/internal/state"
	"github.com/hubward/hubward/internal/kube/apply"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// An object that Argo CD may still track is made again freeRemakes times within remakeWindow, since a person may have deleted it.
const (
	freeRemakes  = 2
	remakeWindow = 10 * time.Minute
)

// Argo is what an app knows of Argo CD beyond its record.
type Argo struct {
	// HasLetGo says that a standoff lasts only until the app's present content is ready to be applied.
	HasLetGo bool
	// surveyed is the progress of the release whose objects no Application on this cluster was found to manage.
	surveyed *Progress
	// selectors are those of the release selecting.
	selecting *state.Release
	selectors func() apply.Selectors
	// remade has when each object that Argo CD may still track was lately made again.
	remade map[manifest.Key][]time.Time
}

// StandDown leaves the app's objects to Argo CD.
func (a *App) StandDown(object state.Ref, application string, sign state.Sign) {
	a.Standoff = &state.Standoff{Object: object, Application: application, Sign: sign, Token: max(a.Token, a.SyncToken)}
	a.Argo.HasLetGo = false
	a.Log().Warn(a.StandoffMessage())
	a.Save()
	a.cluster.Wake(a.Name)
	a.cluster.wantsChanged()
}

// StandoffMessage says why the app is left to Argo CD and what to do about it, or is "".
func (a *App) StandoffMessage() string {
	s := a.Standoff
	if s == nil {
		return ""
	}
	who := "Argo CD"
	if s.Application != "" {
		who += "'s Application " + s.Application
	}
	const advice = "so nothing of this app is changed; stop Argo CD from managing it, then run hubward sync "
	switch s.Sign {
	case state.SignExists:
		return fmt.Sprintf("%s still manages %s, so nothing of this app is changed; it goes on once that Application is deleted: remove its finalizers first, or its objects go with it", who, s.Object)
	case state.SignDeleted:
		return fmt.Sprintf("%s keeps being deleted, and has the label by which %s prunes, %s%s", s.Object, who, advice, a.Name)
	}
	return fmt.Sprintf("%s has written %s since Hubward took it, %s%s", who, s.Object, advice, a.Name)
}

// NoticeArgo stands down if the watches have seen that Argo CD has taken one of the app's objects back.
func (a *App) NoticeArgo(time.Time) {
	var first *state.Entry
	for _, entry := range a.Inventory {
		if a.takenBack(entry) != nil && (first == nil || entry.Compare(first.Ref) < 0) {
			first = entry
		}
	}
	a.noticeArgoOn(first)
}

// noticeArgoOn is NoticeArgo for one entry, which may be nil.
func (a *App) noticeArgoOn(entry *state.Entry) {
	if marks := a.takenBack(entry); marks != nil {
		a.StandDown(entry.Ref, marks.Application, state.SignWritten)
	}
}

func (a *App) takenBack(entry *state.Entry) *apply.ArgoMarks {
	if a.Standoff != nil || entry == nil || !entry.IsHubwards() {
		return nil
	}
	if seen := a.cluster.Live.Get(entry.Ref); seen.Exists {
		return seen.Argo
	}
	return nil
}

// EndStandoff has every object applied again, as one that is taken over.
func (a *App) EndStandoff() {
	a.Log().Info("Argo CD has let go, and the app is taken over")
	a.Standoff, a.Argo, a.repairOnce = nil, Argo{}, true
	for _, entry := range a.Inventory {
		if !entry.Hook && !entry.Expired && entry.Leaving == nil && !entry.MetadataOnly && (!entry.Made || entry.Manifest != nil) {
			entry.Retake, entry.Fingerprint = true, 0
		}
	}
	if a.Progress != nil {
		a.Pending.Repair, a.Progress.Excused, a.Progress.Waiting = true, false, ""
		clear(a.Progress.Done)
		a.Progress.Retry.Hurry()
	}
	a.Save()
	a.cluster.wantsChanged()
}

// IsRetaking reports whether some object that was left to Argo CD is still to be taken over by the pending release.
func (a *App) IsRetaking() bool {
	if a.Pending == nil {
		return false
	}
	for _, entry := range a.Inventory {
		if entry.Retake && entry.Leaving == nil {
			return true
		}
	}
	return false
}

// NeedsSurvey reports whether the pending release has yet to be checked against the cluster's Applications.
func (a *App) NeedsSurvey() bool { return a.IsConverging() && a.Argo.surveyed != a.Progress }

// NoteSurveyed lets the pending release go ahead.
func (a *App) NoteSurveyed() { a.Argo.surveyed, a.Progress.Unread = a.Progress, false }

// Encounter says what applying an object is to do about Argo CD's marks.
func (a *App) Encounter(object *state.Object) *apply.Encounter {
	if object.MetadataOnly {
		return nil
	}
	entry := a.Inventory[object.Key()]
	encounter := &apply.Encounter{Had: entry.Manifest != nil, Retakes: entry.Retake}
	if encounter.Had && !encounter.Retakes {
		return encounter
	}
	if a.Argo.selectors == nil || a.Argo.selecting != a.Pending {
		a.Argo.selecting, a.Argo.selectors = a.Pending, selectorsOf(a.manifests())
	}
	encounter.Selectors = a.Argo.selectors
	return encounter
}

// selectorsOf takes the manifests now, since the objects may change while a request is in flight.
func selectorsOf(objects []*state.Object) func() apply.Selectors {
	manifests := make([][]byte, len(objects))
	for i, object := range objects {
		manifests[i] = object.Manifest
	}
	return apply.SelectorsOf(manifests)
}

// NoteRemade counts a repair that has made an object again.
func (a *App) NoteRemade(entry *state.Entry, now time.Time) {
	if entry.TrackedAs == "" || entry.Expires {
		return
	}
	if a.Argo.remade == nil {
		a.Argo.remade = map[manifest.Key][]time.Time{}
	}
	times := a.Argo.remade[entry.Key()]
	a.Argo.remade[entry.Key()] = append(times[max(0, len(times)+1-freeRemakes):], now)
}

// KeptDeleted returns an object that is missing yet again, or nil. Kubernetes does not say who deleted it.
func (a *App) KeptDeleted(now time.Time) *state.Entry {
	var again []*state.Entry
	for key, times := range a.Argo.remade {
		entry := a.Inventory[key]
		if len(times) == freeRemakes && now.Sub(times[0]) < remakeWindow && a.MayRepair(entry) && a.cluster.Live.Get(entry.Ref).IsMissing() {
			again = append(again, entry)
		}
	}
	if again == nil {
		return nil
	}
	return slices.MinFunc(again, func(x, y *state.Entry) int { return x.Compare(y.Ref) })
}
