package rollback

import (
	"context"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render/appsecrets"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/principal/internal/orders"
)

// secretsPatience is what a repo that does not answer may cost a diff.
const secretsPatience = 3 * time.Second

// addSecrets adds those among the values of a content, which may be nil. A chart may put them under any name.
func (c *Content) addSecrets(secrets *mask.Secrets) {
	if c == nil {
		return
	}
	if spec, err := appspec.Decode(c.Spec); err == nil {
		appsecrets.Add(secrets, spec, c.bundles)
	}
}

// AddSecrets adds the secret values of an app's pinned content on a cluster or, with no app, of all its pinned contents.
func (p *Pins) AddSecrets(secrets *mask.Secrets, cluster, app string) {
	ctx, cancel := context.WithTimeout(context.Background(), secretsPatience)
	defer cancel()
	for _, order := range p.on(cluster) {
		if cover := order.Clusters[cluster]; (app == "" || app == order.App) && !cover.Pin.Content.IsZero() {
			content, _ := p.pinned(ctx, order, cluster) // The status tells of content that cannot be made.
			content.addSecrets(secrets)
		}
	}
}

// maskEarlier masks the secrets of the contents that some sites go to, which git may no longer have.
func (r *Request) maskEarlier(ctx context.Context, sites []*Site) {
	ctx, cancel := context.WithTimeout(ctx, secretsPatience)
	defer cancel()
	wants := map[string]sought{}
	for _, s := range sites {
		if s.content == nil && len(s.Changes) > 0 {
			wants[s.Cluster] = sought{parse(s.To.ID), s.To.Change, s.appSet()}
		}
	}
	made := r.search(ctx, r.State, orders.Pinning{}, r.App, wants)
	for _, s := range sites {
		var secrets mask.Secrets
		s.content.addSecrets(&secrets)
		made[s.Cluster].addSecrets(&secrets)
		s.Refusal = secrets.Text(s.Refusal)
		unknown := s.content == nil && made[s.Cluster].Content == nil && mayHaveValues(s.Target.Wanted)
		for i := range s.Changes {
			change := &s.Changes[i]
			if change.Diff = secrets.Text(change.Diff); unknown && change.Diff != "" {
				change.Diff, change.Withheld = "", "the hub cannot read the earlier content, to tell which of its values are secret"
			}
		}
	}
}

// mayHaveValues reports whether an app has a chart, or is not known.
func mayHaveValues(app *evaluate.App) bool {
	if app == nil {
		return true
	}
	spec, err := appspec.Decode(app.Spec)
	return err != nil || slices.ContainsFunc(spec.Sources, func(source appspec.Source) bool { return source.Kind == appspec.KindHelm || len(source.Charts) > 0 })
}
