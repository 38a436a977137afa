package principal

import (
	"net/url"

	"github.com/hubward/hubward/internal/kube/secretstore"
	"github.com/hubward/hubward/principal/internal/notify"
)

func (p *parts) newNotifier(address string) *notify.Notifier {
	page := url.URL{Scheme: "https", Host: address, Path: "/ui/"}
	// Where browsers come back to after a sign-in is where they reach the page.
	if redirect, err := url.Parse(p.config.OIDC.RedirectURL); err == nil && redirect.Host != "" {
		page.Host = redirect.Host
	}
	return notify.New(notify.Config{
		Store: secretstore.New(p.hub.Kube.CoreV1().Secrets(p.hub.Namespace), storeName), Caches: p.caches, Feed: p.feed, Roster: p.roster,
		Inputs: p.inputs, History: p.history, Records: &p.records, PageURL: page.String(), Heartbeat: p.config.Heartbeat,
		Log: p.config.Log, Metrics: p.config.Metrics,
	})
}
