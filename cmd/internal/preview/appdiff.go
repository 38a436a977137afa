package preview

import (
	"cmp"
	"context"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/memo"
	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/kube/mask"
	"github.com/hubward/hubward/internal/render"
	"github.com/hubward/hubward/internal/render/appsecrets"
)

// appComparison compares the two sides of apps, and renders those that are alike once. It is safe for concurrent use.
type appComparison struct {
	base, head *evaluate.Result
	options    Options
	waved      bool

	chance       render.Chance
	alike        memo.Cache[[2]digest.Digest, comparison]
	valueSecrets memo.Cache[digest.Digest, *mask.Secrets]
	keySecrets   memo.Cache[*evaluate.Cluster, *mask.Secrets]
}

func (c *appComparison) compare(ctx context.Context, p *pair) error {
	before, baseErr := newJob(c.base, p.base)
	after, err := newJob(c.head, p.head)
	if err = cmp.Or(err, baseErr); err != nil {
		return err
	}
	secrets := sync.OnceValue(func() *mask.Secrets {
		secrets := new(mask.Secrets)
		c.addInputs(secrets, c.base.Clusters[p.cluster], before)
		c.addInputs(secrets, c.head.Clusters[p.cluster], after)
		return secrets
	})
	if after.spec == nil {
		p.stays = staysOnRemoval(before.spec)
	} else if before.spec != nil || p.unknown == "" && c.base.Clusters[p.cluster] != nil {
		// A cluster that joins gets policies that others have had all along.
		if p.specChange, err = compareSpecs(before.spec, after.spec, secrets); err != nil {
			return err
		}
	}
	if before.key == after.key {
		return nil
	}
	held := p.unknown
	p.jobs = [2]digest.Digest{before.key, after.key}
	p.comparison, err = c.alike.Get(p.jobs, func() (comparison, error) {
		return c.render(ctx, before, after, secrets())
	})
	p.unknown = cmp.Or(held, p.unknown)
	return err
}

// addInputs adds the secrets among an app's values and its cluster's keys, which may be put under any name.
func (c *appComparison) addInputs(secrets *mask.Secrets, cluster *evaluate.Cluster, of job) {
	if cluster == nil || of.spec == nil {
		return
	}
	// Neither search can fail.
	inKeys, _ := c.keySecrets.Get(cluster, func() (*mask.Secrets, error) {
		found := new(mask.Secrets)
		found.AddObject(cluster.Keys)
		return found, nil
	})
	inValues, _ := c.valueSecrets.Get(of.key, func() (*mask.Secrets, error) {
		found := new(mask.Secrets)
		appsecrets.Add(found, of.spec, of.bundles)
		return found, nil
	})
	secrets.AddAll(inKeys)
	secrets.AddAll(inValues)
}

func (c *appComparison) render(ctx context.Context, before, after job, secrets *mask.Secrets) (comparison, error) {
	newer, err := after.render(ctx, c.options, &c.chance)
	if err != nil {
		return comparison{}, err
	}
	compared := comparison{problems: problemsOf(newer, nil)}
	// A failure at the base is no error: this may be the very change that mends it.
	if older, failure := before.render(ctx, c.options, &c.chance); failure != nil {
		compared.unknown = "it does not render at the base"
	} else if older.Unchecked || newer.Unchecked {
		compared.unknown = "it does not render without the values on its cluster"
	} else {
		addPlaceholders(secrets, older)
		addPlaceholders(secrets, newer)
		if c.waved {
			compared.edits = fieldEdits(withHooks(older), withHooks(newer))
		}
		compared.objects, err = CompareObjects(withHooks(older), withHooks(newer), secrets)
		if after.spec == nil {
			compared.hooks = hooksNote(older.Hooks, render.PreDelete, render.PostDelete)
		} else if before.spec != nil {
			compared.hooks = hooksNote(newer.Hooks, render.PreUpgrade, render.Sync, render.PostUpgrade)
			compared.encrypted = encryptedNote(older, newer)
		}
	}
	return compared, err
}
