package evaluate

import (
	"sync"

	"github.com/hubward/hubward/internal/controlrepo"
	"github.com/hubward/hubward/internal/generator"
)

// observer keeps what an evaluation learns about one app on one cluster. A nil observer keeps nothing.
type observer struct {
	wanted identity

	mu    sync.Mutex
	notes map[*controlrepo.AppSet][]generator.Note
	// job and made are of the row that gave the app.
	job  *job
	made rendering
	// elsewhere has, for each set that gives an app of that name to other clusters, one such cluster.
	elsewhere map[*controlrepo.AppSet]string
}

func (o *observer) notesOf(set *controlrepo.AppSet) func(generator.Note) {
	if o == nil {
		return nil
	}
	return func(note generator.Note) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.notes[set] = append(o.notes[set], note)
	}
}

func (o *observer) sawJob(j *job, made rendering) {
	if o == nil || j.id.app != o.wanted.app {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if j.id.cluster == o.wanted.cluster {
		o.job, o.made = new(*j), made
	} else if other, seen := o.elsewhere[j.set]; !seen || j.id.cluster < other {
		o.elsewhere[j.set] = j.id.cluster
	}
}
