package state

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hubward/hubward/internal/render"
)

// Helm is what an app has to do with releases that Helm made. Its slices are shared, and never changed in place.
type Helm struct {
	// Revision is that of the app's release which took Helm's over, and Charts has each chart's own at that time.
	Revision int               `json:"revision,omitempty"`
	Charts   []render.Revision `json:"charts,omitempty"`
	// Records are retired before any object is written.
	Records []HelmRecord `json:"records,omitempty"`
	// Dropped has what Helm had and the release lacks, until the release is applied and they enter the inventory.
	Dropped []Entry `json:"dropped,omitempty"`
	// Others are the releases that can still delete some of the app's objects, and Warnings say why.
	Others   []HelmOwner `json:"others,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
	// Surveyed says that each of the release's objects has been read, to see whether it is Helm's.
	Surveyed bool `json:"surveyed,omitempty"`
}

// HelmOwner is a release as its objects name it.
type HelmOwner struct {
	render.ReleaseName
	// Flux is the HelmRelease that made it, if any.
	Flux render.ReleaseName `json:"flux,omitzero"`
}

// HelmRecord is where Helm keeps a release.
type HelmRecord struct {
	HelmOwner
	// Newest is the Secret or ConfigMap of the last revision, which had that UID and status when it was read.
	Newest Ref       `json:"newest"`
	UID    types.UID `json:"uid"`
	Status string    `json:"status"`
	// Taken says that the app goes on from this release, and does not merely have its objects.
	Taken   bool `json:"taken,omitempty"`
	Retired bool `json:"retired,omitempty"`
	// Marked has the objects that keep Helm's annotations until the app's next release.
	Marked []Ref `json:"marked,omitempty"`
}

// RevisionsAt returns how far each chart has got at one of the app's revisions.
func (h *Helm) RevisionsAt(revision int) []render.Revision {
	charts := slices.Clone(h.Charts)
	if later := revision - h.Revision; later > 0 {
		for i := range charts {
			charts[i].Number, charts[i].Upgrade = charts[i].Number+later, true
		}
	}
	return charts
}

// Unretired returns the first record that is still to be retired, or nil.
func (h *Helm) Unretired() *HelmRecord {
	if at := slices.IndexFunc(h.Records, func(record HelmRecord) bool { return !record.Retired }); at >= 0 {
		return new(h.Records[at])
	}
	return nil
}

// NoteRetired notes that Helm no longer sees a record.
func (h *Helm) NoteRetired(uid types.UID) {
	h.Records = slices.Clone(h.Records)
	for i := range h.Records {
		h.Records[i].Retired = h.Records[i].Retired || h.Records[i].UID == uid
	}
}

// Leave notes that a release stays Helm's, and why.
func (h *Helm) Leave(owner HelmOwner, why string) {
	h.Records = slices.DeleteFunc(slices.Clone(h.Records), func(record HelmRecord) bool { return record.HelmOwner == owner && !record.Retired })
	h.Others = append(slices.Clip(h.Others), owner)
	h.Warnings = append(slices.Clip(h.Warnings), "do not run helm uninstall on "+owner.String()+", which may delete objects of this app: "+why+"; hubward sync looks again")
}
